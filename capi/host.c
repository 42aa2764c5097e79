//go:build unix

// What keeps Go's runtime and the host's signals out of each other's way.
#include <fenv.h>
#include <pthread.h>
#include <signal.h>

#include "_cgo_export.h"

// settings are what a thread passes on to those that it starts.
typedef struct {
  sigset_t mask;
  fenv_t floats;
} settings;

static settings shield(void) {
  settings host;
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &host.mask);
  fegetenv(&host.floats);
  fesetenv(FE_DFL_ENV);
  return host;
}

static void restore(const settings *host) {
  fesetenv(&host->floats);
  pthread_sigmask(SIG_SETMASK, &host->mask, NULL);
}

static settings at_load;
static struct sigaction broken_pipe;

// Go's runtime starts between these two, and all its threads keep the settings that it starts with. So the
// host's signals go to the host's own threads, and its handlers never run on the small stack of a goroutine.
__attribute__((constructor(101))) static void before_go(void) {
  at_load = shield();
  sigaction(SIGPIPE, NULL, &broken_pipe);
}

__attribute__((constructor)) static void after_go(void) {
  sigaction(SIGPIPE, &broken_pipe, NULL);
  restore(&at_load);
}

// Go unblocks these two on all its threads, whatever it starts with.
void kiln_move_handlers(void) {
  const int signals[] = {SIGCHLD, SIGPROF};
  for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
    struct sigaction action;
    sigaction(signals[i], NULL, &action);
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN || action.sa_flags & SA_ONSTACK) continue;
    action.sa_flags |= SA_ONSTACK;
    sigaction(signals[i], &action, NULL);
  }
}

// Go ends the process if standard output or error is a broken pipe, unless it has been told to ignore SIGPIPE.
static void leave_pipes_to_host(void) {
  struct sigaction host;
  sigaction(SIGPIPE, NULL, &host);
  kiln_go_ignore_pipes();
  sigaction(SIGPIPE, &host, NULL);
}

// The goroutine of a thread has no room for a handler until this call is over. Go also unblocks more than it needs here.
void kiln_first_call(kiln_thread *thread) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  const int needed[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGURG};
  settings host = shield();
  kiln_move_handlers();
  kiln_go_first_call(thread);
  pthread_once(&once, leave_pipes_to_host);
  for (size_t i = 0; i < sizeof needed / sizeof *needed; i++) sigdelset(&host.mask, needed[i]);
  restore(&host);
}

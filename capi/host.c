//go:build unix

// What keeps Go's runtime and the host's signals out of each other's way.
#define _GNU_SOURCE
#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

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

#ifdef __linux__
// hand_back stands in for the default action of a signal that the host holds, as for sigwait. One of Go's threads, which block
// nearly all others, blocks it from now on, and leaves it to the process. If any other thread takes it, it is no longer held.
static void hand_back(int number, siginfo_t *info, void *context) {
  int error = errno;
  sigset_t *mask = &((ucontext_t *)context)->uc_sigmask;
  if (sigismember(mask, SIGRTMAX) && !sigismember(mask, number)) {
    sigaddset(mask, number);
    // This is for the whole process. Only with the caller's own id may the signal keep its sender.
    syscall(SYS_rt_sigqueueinfo, syscall(SYS_gettid), number, info);
  } else {
    signal(number, SIG_DFL);
    raise(number);
  }
  errno = error;
}
#endif

// Go unblocks these two on all its threads, whatever it starts with.
void kiln_follow_signals(void) {
  const int signals[] = {SIGCHLD, SIGPROF};
  sigset_t held;
  pthread_sigmask(SIG_BLOCK, NULL, &held);
  for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
    struct sigaction action;
    sigaction(signals[i], NULL, &action);
#ifdef __linux__
    if (action.sa_handler == SIG_DFL && sigismember(&held, signals[i])) {
      action.sa_sigaction = hand_back;
      action.sa_flags = (action.sa_flags & (SA_NOCLDSTOP | SA_NOCLDWAIT)) | SA_SIGINFO | SA_RESTART;
    }
#endif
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
  kiln_follow_signals();
  settings host = shield();
  kiln_go_first_call(thread);
  pthread_once(&once, leave_pipes_to_host);
  for (size_t i = 0; i < sizeof needed / sizeof *needed; i++) sigdelset(&host.mask, needed[i]);
  restore(&host);
}

// A host that has its habits before it loads the library, as an interpreter does. It does not link with it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fenv.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "check.h"

static void *library;
#define LOADED(name) ((__typeof__(name) *)dlsym(library, #name))
#define kiln_message() LOADED(kiln_message)()

static kiln_device device;
static volatile sig_atomic_t children;

static void note_child(int signal) {
  volatile char frame[16000];
  for (size_t i = 0; i < sizeof frame; i++) frame[i] = signal;
  children = 1;
}

static kiln_kernel kernel_of(const char *name) {
  kiln_program program;
  kiln_kernel kernel;
  OK(LOADED(kiln_build)(device, "testdata/kernels.go", "-DStep=4", &program));
  OK(LOADED(kiln_get_kernel)(program, name, &kernel));
  return kernel;
}

static void mask(void) {
  sigset_t set;
  int rank;
  sigemptyset(&set);
  sigaddset(&set, SIGCHLD);
  sigprocmask(SIG_BLOCK, &set, NULL);
  OK(LOADED(kiln_local_rank)(&rank));
  sigprocmask(SIG_UNBLOCK, &set, &set);
  TRUE(sigismember(&set, SIGCHLD));
}

static void variables(void) {
  kiln_device_info info;
  int rank, count;
  setenv("OMPI_COMM_WORLD_LOCAL_RANK", "5", 1);
  OK(LOADED(kiln_local_rank)(&rank));
  TRUE(rank == 5);
  unsetenv("KILN_DEVICE");
  OK(LOADED(kiln_device_count)(NULL, &count));
  setenv("GOMAXPROCS", "7", 1);
  OK(LOADED(kiln_open)("cpu", 0, 0, &device));
  OK(LOADED(kiln_describe)(device, &info));
  TRUE(info.multiprocessors == 7);
}

// The compiler's end is signalled to one of Go's threads.
static void child(void) {
  signal(SIGCHLD, note_child);
  kernel_of("Count");
  TRUE(children && signal(SIGCHLD, SIG_DFL) == note_child);
}

static void traps(void) {
  kiln_buffer x;
  kiln_kernel count = kernel_of("Count");
  OK(LOADED(kiln_alloc)(device, KILN_INT32, 4, 0, &x));
  OK(LOADED(kiln_arg_buffer)(count, 0, x));
  OK(LOADED(kiln_arg_real)(count, 1, 3e38));
  OK(LOADED(kiln_launch)(count, one, one, 0));
  OK(LOADED(kiln_wait)(device, 0));
}

static void closed_output(void) {
  int ends[2], output = dup(1);
  kiln_kernel greet = kernel_of("Greet");
  signal(SIGPIPE, SIG_IGN);
  TRUE(pipe(ends) == 0 && close(ends[0]) == 0 && dup2(ends[1], 1) == 1);
  OK(LOADED(kiln_launch)(greet, one, one, 0));
  OK(LOADED(kiln_wait)(device, 0));
  dup2(output, 1);
}

static void limited(void) {
  struct rlimit before, limit;
  void *host;
  FILE *sizes = fopen("/proc/self/statm", "r");
  getrlimit(RLIMIT_AS, &before);
  TRUE(fscanf(sizes, "%lu", &limit.rlim_cur) == 1);
  limit = (struct rlimit){limit.rlim_cur * getpagesize() + (1 << 29), before.rlim_max};
  setrlimit(RLIMIT_AS, &limit);
  FAILS(LOADED(kiln_alloc_host)(device, 1 << 30, &host), KILN_OUT_OF_MEMORY, "1073741824 bytes");
  OK(LOADED(kiln_alloc_host)(device, 1 << 20, &host));
  setrlimit(RLIMIT_AS, &before);
}

int main(int argc, char **argv) {
  feenableexcept(FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO);
  int trapped = fegetexcept();
  if (argc != 2 || !(library = dlopen(argv[1], RTLD_NOW))) return puts(dlerror()), 1;
  TRUE(fegetexcept() == trapped);
  mask();
  variables();
  child();
  traps();
  closed_output();
  limited();
  dlclose(library);
  puts("done"); // It leaves no files, though it does not shut down.
  return 0;
}

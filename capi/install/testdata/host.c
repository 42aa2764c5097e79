// A host with signal handlers, OpenMP, children and trapped floating-point exceptions of its own.
#define _GNU_SOURCE
#include <dirent.h>
#include <fenv.h>
#include <omp.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static kiln_device device;
static kiln_kernel count;
static volatile sig_atomic_t ticks, terms, cramped;

// It does not ask for another stack, and uses much of the one that it gets.
static void tick(int signal, siginfo_t *info, void *context) {
  volatile char frame[100000];
  for (size_t i = 0; i < sizeof frame; i += 1024) frame[i] = signal;
#ifdef __x86_64__
  // Go keeps its goroutine in R14, which starts with the bounds of its stack, and is in the same heap.
  const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs, sp = registers[REG_RSP], *bounds = (greg_t *)registers[REG_R14];
  if (sp >> 40 != 0x7f && sp >> 32 == (greg_t)bounds >> 32 && bounds[0] <= sp && sp < bounds[1] && sp - bounds[0] < 400 << 10) cramped = 1;
#endif
  ticks = 1;
}

static void term(int signal) { terms = signal; }

static void add(kiln_buffer x, double amount) {
  OK(kiln_arg_buffer(count, 0, x));
  OK(kiln_arg_real(count, 1, amount));
  OK(kiln_launch(count, one, one, 0));
}

static int value_of(kiln_buffer x) {
  int value;
  OK(kiln_download(&value, x, 0, 4, KILN_BLOCKING));
  return value;
}

// threads_open counts the process's threads, and those that would take a signal.
static int threads_open(int signal, int *all) {
  int open = *all = 0;
  DIR *tasks = opendir("/proc/self/task");
  for (struct dirent *task; (task = readdir(tasks));) {
    char line[300];
    unsigned long long blocked;
    snprintf(line, sizeof line, "/proc/self/task/%s/status", task->d_name);
    FILE *status = task->d_name[0] == '.' ? NULL : fopen(line, "r");
    while (status && fgets(line, sizeof line, status))
      if (sscanf(line, "SigBlk: %llx", &blocked) == 1) ++*all, open += !(blocked >> (signal - 1) & 1);
    if (status) fclose(status);
  }
  closedir(tasks);
  return open;
}

static void signals(void) {
  kiln_program program;
  kiln_buffer x;
  kiln_device_info info;
  int all;
  struct sigaction action = {.sa_sigaction = tick, .sa_flags = SA_SIGINFO | SA_RESTART};
  sigaction(SIGALRM, &action, NULL);
  signal(SIGTERM, term);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 250}, {0, 250}}, NULL);
  setenv("KILN_DEVICE", getenv("LATE_DEVICE"), 1);
  OK(kiln_open(NULL, 0, 0, &device));
  OK(kiln_build(device, "testdata/kernels.cu", "'-Itestdata/with space' -DBASE=1.5 -DNAME=0", &program));
  OK(kiln_build(device, "testdata/kernels.go", NULL, &program));
  OK(kiln_get_kernel(program, "Count", &count));
  OK(kiln_alloc(device, KILN_INT32, 4, 0, &x));
  for (int i = 0; i < 100000; i++) {
    kiln_buffer view;
    OK(kiln_view(x, KILN_INT32, 0, 4, &view));
    add(view, 1);
    OK(kiln_free(view));
  }
  TRUE(value_of(x) == 100000 && ticks && !cramped);
  setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
  kill(getpid(), SIGTERM);
  TRUE(terms == SIGTERM && signal(SIGTERM, SIG_DFL) == term && !sigaction(SIGALRM, NULL, &action) && action.sa_sigaction == tick);
  OK(kiln_describe(device, &info));
  TRUE(info.is_gpu || (threads_open(SIGUSR1, &all) == 1 && all > 1 && info.multiprocessors == 1));
}

static void floats(void) {
  kiln_buffer x;
  OK(kiln_alloc(device, KILN_INT32, 4, 0, &x));
  feclearexcept(FE_ALL_EXCEPT);
  int traps = FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO, trapping = feenableexcept(traps) != -1;
  OK(kiln_arg_buffer(count, 0, x));
  OK(kiln_arg_real(count, 1, 1e300));
  FAILS(kiln_launch(count, one, one, 0), KILN_FAILED, "does not fit");
  add(x, 3e38);
  TRUE(value_of(x) == INT32_MAX && !fetestexcept(FE_ALL_EXCEPT) && (!trapping || fegetexcept() == traps));
  fedisableexcept(traps);
}

// Each thread has its own stream, arguments and message.
static void openmp(void) {
  kiln_buffer total;
  OK(kiln_alloc(device, KILN_INT32, 4, 0, &total));
#pragma omp parallel num_threads(8)
  {
    int me = omp_get_thread_num(), stream;
    char mine[20];
    kiln_program program;
    kiln_buffer own;
    snprintf(mine, sizeof mine, "no %d", 100 + me);
    OK(kiln_set_stream(me));
    OK(kiln_build(device, "testdata/kernels.go", NULL, &program));
    OK(kiln_alloc(device, KILN_INT32, 4, 0, &own));
    TRUE(kiln_set_stream(100 + me) == KILN_FAILED);
#pragma omp barrier
    for (int i = 0; i < 200; i++) add(own, me), add(total, 1);
    OK(kiln_get_stream(&stream));
    TRUE(value_of(own) == 200 * me && stream == me && strstr(kiln_message(), mine));
    OK(kiln_release_program(program));
  }
  TRUE(value_of(total) == 1600);
}

static void children(void) {
  kiln_buffer x;
  int status;
  OK(kiln_alloc(device, KILN_INT32, 4, 0, &x));
  add(x, 1);
  TRUE(WEXITSTATUS(system("exit 3")) == 3);
  pid_t child = fork();
  if (child == 0) {
    FAILS(kiln_wait(device, 0), KILN_FORKED, "fork");
    FAILS(kiln_arg_int(count, 0, 0), KILN_FORKED, "fork");
    exit(7);
  }
  TRUE(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 7);
  add(x, 1);
  TRUE(value_of(x) == 2);

  kiln_program program;
  signal(SIGCHLD, SIG_IGN);
  OK(kiln_build(device, "testdata/kernels.go", "-DStep=2", &program));
  FAILS(kiln_build(device, "testdata/kernels.cu", "'-Itestdata/with space' -DBASE=unknown -DNAME=0", &program), KILN_COMPILE_FAILED, "unknown");
}

int main(void) {
  signals();
  floats();
  openmp();
  children();
  OK(kiln_shutdown());
  puts("done");
  return 0;
}

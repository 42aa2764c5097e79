// A host that holds SIGCHLD and SIGPROF, and takes them when it wants to.
#include <signal.h>
#include <unistd.h>

#include "check.h"

int main(void) {
  kiln_device device;
  kiln_program program;
  sigset_t held;
  siginfo_t info;
  sigemptyset(&held);
  sigaddset(&held, SIGCHLD);
  sigaddset(&held, SIGPROF);
  sigprocmask(SIG_BLOCK, &held, NULL);
  OK(kiln_open(NULL, 0, 0, &device));
  OK(kiln_build(device, "testdata/kernels.go", NULL, &program));
  TRUE(sigtimedwait(&held, &info, &(struct timespec){60}) == SIGCHLD); // The compilers have ended.
  while (sigtimedwait(&held, &info, &(struct timespec){0, 10000000}) > 0) {}
  for (int round = 0; round < 10; round++) {
    pid_t child = 0;
    int number = round % 2 ? SIGPROF : SIGCHLD;
    if (number == SIGPROF) kill(getpid(), SIGPROF); else if (!(child = fork())) _exit(round);
    usleep(2000); // Any thread that would take it has the time to.
    TRUE(sigtimedwait(&held, &info, &(struct timespec){60}) == number);
    TRUE(info.si_pid == (child ? child : getpid()));
  }
  puts("done");
  return 0;
}

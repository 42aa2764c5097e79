// GCC, after a note of which signals are blocked. A shell might clear them.
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
  sigset_t mask;
  FILE *notes = fopen(MASKS, "a");
  sigprocmask(SIG_BLOCK, NULL, &mask);
  fprintf(notes, "SIGTERM=%d,SIGCHLD=%d\n", sigismember(&mask, SIGTERM), sigismember(&mask, SIGCHLD));
  fclose(notes);
  argv[0] = "gcc";
  return execvp(argv[0], argv);
}

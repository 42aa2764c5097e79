// A rank opens the device, and when told to, builds the files and kernels that its arguments name.
// It reports each of these with a line, the second with the processor time that the builds took.
#include <time.h>

#ifdef BARE
#include "bare.h"
#define OPEN bare_open
#define BUILD bare_build
#else
#include "with_kiln.h"
#define OPEN our_open
#define BUILD our_build
#endif

int main(int argc, char **argv) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  OPEN();
  puts("0");
  getchar();
  clock_t start = clock();
  for (int i = 1; i < argc; i += 2) BUILD(argv[i], argv[i + 1]);
  printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
  getchar(); // To exit now would disturb the others.
}

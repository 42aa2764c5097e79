// Launches through the bare driver, from C and from Fortran, in turns. Each round prints their seconds for one launch.
#include <time.h>

#include "bare.h"
#include "with_kiln.h"

enum { N = 256, LAUNCHES = 2000, ROUNDS = 101 };

void launch_from_fortran(kiln_kernel kernel, kiln_buffer x, kiln_buffer y, int n, int count);

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + 1e-9 * t.tv_nsec;
}

int main(void) {
  bare_open();
  our_open();
  CUfunction function = bare_build("saxpy.cu", "saxpy");
  kiln_kernel kernel = our_build("saxpy.cu", "saxpy");
  CUstream stream;
  CUdeviceptr bare_x, bare_y;
  kiln_buffer x, y;
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) || cuMemAlloc(&bare_x, 4 * N) || cuMemAlloc(&bare_y, 4 * N));
  OK(kiln_alloc(device, KILN_FLOAT32, 4 * N, 0, &x) || kiln_alloc(device, KILN_FLOAT32, 4 * N, 0, &y));
  const int64_t grid[3] = {1, 1, 1}, block[3] = {N, 1, 1};

  for (int round = 0; round <= ROUNDS; round++) {
    double start = now();
    for (int i = 0, n = N; i < LAUNCHES; i++) {
      float a = i;
      CHECK(cuLaunchKernel(function, 1, 1, 1, N, 1, 1, 0, stream, (void *[]){&a, &bare_x, &bare_y, &n}, NULL));
    }
    CHECK(cuStreamSynchronize(stream));
    double after_bare = now();
    for (int i = 0; i < LAUNCHES; i++) {
      OK(kiln_arg_real(kernel, 0, i) || kiln_arg_buffer(kernel, 1, x) || kiln_arg_buffer(kernel, 2, y) || kiln_arg_int(kernel, 3, N));
      OK(kiln_launch(kernel, grid, block, 0));
    }
    OK(kiln_wait(device, KILN_CURRENT_STREAM));
    double after_c = now();
    launch_from_fortran(kernel, x, y, N, LAUNCHES);
    OK(kiln_wait(device, KILN_CURRENT_STREAM));
    if (round > 0) printf("%g %g %g\n", (after_bare - start) / LAUNCHES, (after_c - after_bare) / LAUNCHES, (now() - after_c) / LAUNCHES);
  }
}

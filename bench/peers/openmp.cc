// The kernels that are bound by memory, as loops in C with OpenMP. The arguments are a length and a grid's side.
#include <algorithm>

#include "cpu.h"

static void saxpy(float* __restrict out, float a, const float* x, const float* y, long n) {
#pragma omp parallel for simd schedule(static)
  for (long i = 0; i < n; i++) out[i] = a * x[i] + y[i];
}

static void stencil(float* __restrict out, const float* in, long n) {
#pragma omp parallel for schedule(static)
  for (long y = 1; y < n - 1; y++) {
#pragma omp simd
    for (long i = y * n + 1; i < y * n + n - 1; i++) out[i] = 0.2f * in[i] + 0.2f * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
  }
}

// 64 sums at once fill several vectors, so no addition waits for the last. Short runs keep floats exact enough.
static float sum(const float* x, long n) {
  const long run = 1 << 14;
  double total = 0;
#pragma omp parallel for schedule(static) reduction(+ : total)
  for (long start = 0; start < n; start += run) {
    float sums[64] = {};
    long i = start, end = std::min(start + run, n);
    for (; i + 64 <= end; i += 64)
      for (int j = 0; j < 64; j++) sums[j] += x[i + j];
    for (; i < end; i++) total += x[i];
    for (float each : sums) total += each;
  }
  return total;
}

int main(int, char** argv) {
  const size_t n = atol(argv[1]), side = atol(argv[2]);
  const float *x = pattern(std::max(n, side * side), 0), *y = pattern(n, 1);
  float *line = allocate(n), *grid = allocate(side * side), total;
  serve("OpenMP", {
      {"saxpy", [&] { return Work{[&] { saxpy(line, 2, x, y, n); }, 1, line, n}; }},
      {"stencil", [&] { return Work{[&] { stencil(grid, x, side); }, 1, grid, side * side}; }},
      {"reduction", [&] { return Work{[&] { total = sum(x, n); }, 1, &total, 1}; }},
  });
}

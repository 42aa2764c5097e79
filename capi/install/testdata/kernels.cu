#include "factor.h"

struct Span {
  char tag;
  double low, high;
};

__constant__ int offsets[2];

extern "C" __global__ void axpy(double a, const double* x, double* y, int n) {
  long long i = 1LL * blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += FACTOR * a * x[i];
}

__global__ void mixed(double2* out, double2 z, Span span, long long big) {
  extern __shared__ double scratch[];
  scratch[0] = span.high - span.low + span.tag;
  out[0] = z;
  out[1] = make_double2(scratch[0], big + offsets[1] + sizeof(NAME));
}

template <class T>
__global__ void twice(T* x) { *x *= 2; }

#warning this is in the log

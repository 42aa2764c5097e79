#include <cassert>
#include <cstdio>

struct __attribute__((packed)) Packed { char tag; double value; };
struct alignas(32) Wide { char restrict; float4 v; long long n; };
union Either { int i; float f; };
struct Node { const Node* next; int value; };

extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

namespace ops {
template <class T, int N> __global__ void fill(T* x) { x[threadIdx.x] = N; }
}

__global__ void twice(float* x) { *x *= 2; }
__global__ void twice(int* x) { *x *= 2; }

// The header has a function of this name too.
__global__ void lookup(double* out, Packed p, Wide w, Either e, const Node* node) {
  *out = p.tag + p.value + w.restrict + w.v.w + w.n + e.i + node->next->value;
}

__global__ void reverse(int* x) {
  extern __shared__ int tile[];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  tile[threadIdx.x] = x[i];
  __syncthreads();
  x[i] = tile[blockDim.x - 1 - threadIdx.x];
}

__global__ void hello(int n) {
  assert(n > 0 || threadIdx.x != 3);
  if (n > 0) printf("hello %d\n", n);
}

// What C promises no program, but nvcc gives.
__global__ void loose(float* f, int* alias, char* c) {
  *f = 1;
  *alias = 0;
  c[0] = *f == 0 && c[0] < 0;
}

namespace ops {
__constant__ float weights[2] = {1, 2};
__device__ int calls;
}
__global__ void weigh(float* x) { *x = ops::weights[0] + ops::weights[1] + ops::calls++; }

#define size 3
#define error 4

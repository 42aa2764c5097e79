// Threads contend for global and shared memory, and wait for each other.
#include <cuda_fp16.h>

#include "check.h"

struct Totals {
  int count, least, most, lock, guarded;
  unsigned wrapped, bits;
  float real;
  double wide;
  float4 vector;
  half2 halves;
  half neighbours[2];
};

__global__ void work(unsigned long long* memory, int* outcome) {
  Totals* t = (Totals*)memory;
  const int thread = (threadIdx.z * 4 + threadIdx.y) * 16 + threadIdx.x, block = blockIdx.y * 8 + blockIdx.x, i = block * 128 + thread;
  for (int k = 0; k < 50; k++) {
    atomicAdd(&t->count, 2), atomicSub_system(&t->count, 1);
    atomicAdd(&t->real, 1.0f), atomicAdd(&t->wide, 0.5), atomicInc(&t->wrapped, 999998);
  }
  atomicMin(&t->least, -i), atomicMax(&t->most, i), atomicXor(&t->bits, 1u << i % 31);
  atomicAdd(&t->vector, make_float4(1, 2, 3, 4));
  if (thread < 32) atomicAdd(&t->halves, make_half2(1, -1)), atomicAdd(t->neighbours + thread % 2, half(1));

  __shared__ int bins[4], turn;
  if (thread < 4) bins[thread] = turn = 0;
  __syncthreads();
  atomicAdd_block(bins + thread % 4, thread);
  // The warps go on from the last to the first.
  if (thread % 32 == 0) {
    while (atomicAdd(&turn, 0) != 3 - thread / 32) __nanosleep(10);
    while (atomicCAS(&t->lock, 0, 1) != 0) {}
    __threadfence();
    __stcg(&t->guarded, __ldcg(&t->guarded) + 1);
    __threadfence();
    atomicExch(&t->lock, 0);
    atomicAdd(&turn, 1);
  }
  __syncthreads();
  CHECK(bins[thread % 4] == 1984 + 32 * (thread % 4));
}

__global__ void verify(unsigned long long* memory, int* outcome) {
  const Totals* t = (Totals*)memory;
  const int n = 40 * 128;
  CHECK(t->count == 50 * n && t->real == 50 * n && t->wide == 25 * n && t->wrapped == 50 * n);
  CHECK(t->least == 1 - n && t->most == n - 1 && t->bits == 0x7fffffe0);
  CHECK(t->vector.x == n && t->vector.w == 4 * n && t->guarded == 40 * 4);
  CHECK(int(t->halves.x) == 1280 && int(t->halves.y) == -1280 && int(t->neighbours[0]) == 640 && int(t->neighbours[1]) == 640);
}

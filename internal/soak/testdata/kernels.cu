#ifndef Salt
#define Salt 0
#endif

// A variable gives each module a load of its own.
__device__ unsigned launches = 0;

extern "C" __global__ void step(unsigned* x, unsigned times, unsigned plus, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = x[i] * times + plus + Salt;
  if (i == 0) atomicAdd(&launches, 1);
}

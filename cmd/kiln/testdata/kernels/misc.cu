#include <stdio.h>

__constant__ float weights[4];
__device__ int counter;

__global__ void weigh(float* y) { y[threadIdx.x] *= weights[threadIdx.x]; }

__global__ void count(int* seen) { seen[counter++] += 1; }

template <class T, int N>
__global__ void scale(T* y) { y[threadIdx.x] *= N; }

__global__ void dims(int* out) {
  extern __shared__ int scratch[];
  scratch[3] = gridDim.x;
  out[0] = scratch[3], out[1] = gridDim.y, out[2] = gridDim.z, out[3] = blockDim.x, out[4] = blockDim.y;
}

__global__ void hello() { printf("hello from the device\n"); }

__global__ void forever(volatile int* stop) {
  printf("started\n");
  while (!*stop) __nanosleep(1000000);
}

__global__ void saxpy(float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] += a * x[i];
}

__global__ void copy(const float* x, float* y) { y[threadIdx.x] = x[threadIdx.x]; }

struct Pair {
  char* rows[2];
};
__global__ void poke(Pair pair, int at) { pair.rows[1][at] = 0; }

template <class T> struct Once { static __device__ T& get() { static T value; return value; } };
__device__ int launches;
__global__ void count(int* out) { *out = ++launches + ++Once<int>::get(); }

__global__ void hold(int* flag) {
  while (!atomicAdd(flag, 0)) {}
}

__global__ void shape(unsigned* out) { out[0] = blockDim.x, out[1] = blockDim.y, out[2] = blockDim.z; }

__device__ int counter = 40;
__constant__ int step = 1;

struct alignas(16) Wide {
  int values[256];
};

extern "C" {

__global__ void nothing() {}

__global__ void shape(int *out) {
  out[0] = gridDim.x, out[1] = gridDim.y, out[2] = gridDim.z;
  out[3] = blockDim.x, out[4] = blockDim.y, out[5] = blockDim.z;
  atomicAdd(&out[6], 1);
}

__global__ void mixed(signed char a, int *out, short b, int4 c, double d) {
  out[0] = a, out[1] = b, out[2] = c.x, out[3] = c.w, out[4] = d;
}

__global__ void wide(int *out, Wide w) { out[0] = w.values[0], out[1] = w.values[255]; }

// reverse has 4 bytes of static shared memory, and uses the end of n dynamic ones.
__global__ void reverse(int *data, int n) {
  __shared__ volatile int last;
  extern __shared__ int dynamic[];
  int *tail = dynamic + n / 4 - blockDim.x;
  if (threadIdx.x == 0) last = blockDim.x - 1;
  tail[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = tail[last - threadIdx.x];
}

__global__ void __launch_bounds__(128) bounded() {}

__global__ void count() { atomicAdd(&counter, step); }

__global__ void pause_for(long long ticks) {
  for (long long start = clock64(); clock64() - start < ticks;) __nanosleep(100000);
}

__global__ void store(int *out, int value) { *out = value; }

__global__ void trap() { __trap(); }
}

// Kernels for the cases on memory, streams and shapes.

#define INDEX ((long long)blockIdx.x * blockDim.x + threadIdx.x)

extern "C" {

__global__ void nothing() {}

__global__ void saxpy(float a, const float* x, float* y, int n) {
  if (INDEX < n) y[INDEX] += a * x[INDEX];
}

// It is not atomic, so launches that overlap lose counts.
__global__ void add(int* x, int amount, int n) {
  if (INDEX < n) x[INDEX] += amount;
}

// One thread copies n values, after the clock has advanced by ticks.
__global__ void copy_late(int* to, const int* from, int n, long long ticks) {
  for (long long start = clock64(); clock64() - start < ticks;) {
  }
  for (int i = 0; i < n; i++) to[i] = from[i];
}

__global__ void sum_quads(const float4* quads, float* sums, int n) {
  if (INDEX >= n) return;
  float4 q = quads[INDEX];
  sums[INDEX] = q.x + q.y + q.z + q.w;
}

// Each element gets its own position, counted from 1.
__global__ void number(int* out, int width, int height, int depth) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  int z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x >= width || y >= height || z >= depth) return;
  int i = (z * height + y) * width + x;
  atomicAdd(&out[i], i + 1);
}

__global__ void __launch_bounds__(96) report_shape(unsigned* out) {
  if (blockIdx.x + blockIdx.y + blockIdx.z + threadIdx.x + threadIdx.y + threadIdx.z > 0) return;
  out[0] = gridDim.x, out[1] = gridDim.y, out[2] = gridDim.z;
  out[3] = blockDim.x, out[4] = blockDim.y, out[5] = blockDim.z;
  out[6] = warpSize;
}

__global__ void mark(unsigned char* out, long long n) {
  if (INDEX < n) out[INDEX] = INDEX % 251;
}

__global__ void gather(const unsigned char* const* rows, unsigned char* out, int n) {
  if (INDEX < n) out[INDEX] = *rows[INDEX];
}
}

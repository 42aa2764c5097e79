// The CUDA C++ that is timed on the CPU, written as for a GPU. barriers.cl has the last two in OpenCL.

__global__ void Saxpy(float* out, float a, const float* x, const float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = a * x[i] + y[i];
}

__global__ void Stencil(float* out, const float* in, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1) {
    int i = y * n + x;
    out[i] = 0.2f * in[i] + 0.2f * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
  }
}

// The first pass of a reduction without barriers. Each thread sums 64 values.
__global__ void Partials(float* out, const float* x, int n) {
  float sum = 0;
  for (int j = 0; j < 64; j++) {
    int i = (blockIdx.x * 64 + j) * blockDim.x + threadIdx.x;
    if (i < n) sum += x[i];
  }
  out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

// 8 barriers.
__global__ void Tree(float* out, const float* x, int n) {
  __shared__ float partial[256];
  int me = threadIdx.x, i = blockIdx.x * 256 + me;
  partial[me] = i < n ? x[i] : 0;
  for (int step = 128; step > 0; step /= 2) {
    __syncthreads();
    if (me < step) partial[me] += partial[me + step];
  }
  if (me == 0) out[blockIdx.x] = partial[0];
}

// 2 barriers for each 16 columns.
__global__ void Product(float* out, const float* a, const float* b, int n) {
  __shared__ float tileA[16][16], tileB[16][16];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    tileA[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0;
    tileB[y][x] = column < n && start + y < n ? b[(start + y) * n + column] : 0;
    __syncthreads();
    for (int k = 0; k < 16; k++) sum += tileA[y][k] * tileB[k][x];
    __syncthreads();
  }
  if (row < n && column < n) out[row * n + column] = sum;
}

// The algorithms of package kernels, as CUDA C++ is usually written: int indices, no checks, float4 where it fits.

extern "C" {

__global__ void Saxpy(float* out, int n, float a, const float* x, const float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = a * x[i] + y[i];
}

__global__ void __launch_bounds__(256) Reduce(float* out, const float* x, int n) {
  __shared__ float partial[256];
  int me = threadIdx.x;
  float sum = 0;
  for (int i = blockIdx.x * 256 + me; i < n; i += gridDim.x * 256) sum += x[i];
  partial[me] = sum;
  for (int step = 128; step > 0; step /= 2) {
    __syncthreads();
    if (me < step) partial[me] += partial[me + step];
  }
  if (me == 0) out[blockIdx.x] = partial[0];
}

__global__ void __launch_bounds__(256) Transpose(float* out, const float* in, int n) {
  __shared__ float tile[32][33];
  int x = threadIdx.x, y = threadIdx.y, bx = blockIdx.x, by = blockIdx.y;
  for (int j = 0; j < 32; j += 8) tile[y + j][x] = in[(by * 32 + y + j) * n + bx * 32 + x];
  __syncthreads();
  for (int j = 0; j < 32; j += 8) out[(bx * 32 + y + j) * n + by * 32 + x] = tile[x][y + j];
}

__global__ void Stencil(float* out, const float* in, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1) {
    int i = y * n + x;
    out[i] = 0.2f * in[i] + 0.2f * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
  }
}

__global__ void __launch_bounds__(256) Histogram(float* out, const unsigned* words, int n) {
  __shared__ unsigned counts[256];
  int me = threadIdx.x;
  counts[me] = 0;
  __syncthreads();
  for (int i = blockIdx.x * 256 + me; i < n; i += gridDim.x * 256) {
    unsigned word = words[i];
    for (int shift = 0; shift < 32; shift += 8) atomicAdd(&counts[word >> shift & 255], 1);
  }
  __syncthreads();
  out[blockIdx.x * 256 + me] = counts[me];
}

__global__ void __launch_bounds__(256) NBody(float* out, const float4* bodies, int n) {
  __shared__ float4 tile[256];
  int me = threadIdx.x, i = blockIdx.x * 256 + me;
  float4 self = bodies[i];
  float ax = 0, ay = 0, az = 0;
  for (int start = 0; start < n; start += 256) {
    tile[me] = bodies[start + me];
    __syncthreads();
    for (int j = 0; j < 256; j++) {
      float4 other = tile[j];
      float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
      float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
      float pull = other.w * inverse * inverse * inverse;
      ax += dx * pull, ay += dy * pull, az += dz * pull;
    }
    __syncthreads();
  }
  out[3 * i] = ax, out[3 * i + 1] = ay, out[3 * i + 2] = az;
}

__global__ void __launch_bounds__(256) MatMul(float* out, const float* a, const float* b, int n) {
  __shared__ float tileA[64][16], tileB[16][64];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 64, column = blockIdx.x * 64;
  float sums[4][4] = {};
  for (int start = 0; start < n; start += 16) {
    for (int i = 0; i < 4; i++) {
      tileA[y + 16 * i][x] = a[(row + y + 16 * i) * n + start + x];
      tileB[y][x + 16 * i] = b[(start + y) * n + column + x + 16 * i];
    }
    __syncthreads();
    for (int k = 0; k < 16; k++)
      for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) sums[i][j] += tileA[y * 4 + i][k] * tileB[k][x * 4 + j];
    __syncthreads();
  }
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++) out[(row + y * 4 + i) * n + column + x * 4 + j] = sums[i][j];
}

__global__ void __launch_bounds__(256) MatVec4(float* out, const unsigned* weights, const float* scales, const float4* x, int n) {
  int row = blockIdx.y * 8 + threadIdx.y, words = n / 8;
  float sum = 0;
  for (int w = threadIdx.x; w < words; w += 32) {
    unsigned packed = weights[row * words + w];
    float4 low = x[2 * w], high = x[2 * w + 1];
    float values[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}, part = 0;
    for (int j = 0; j < 8; j++) part += float(int(packed >> (4 * j) & 15) - 8) * values[j];
    sum += part * scales[(row * words + w) / 4];
  }
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
  if (threadIdx.x == 0) out[row] = sum;
}

__device__ inline float normal(float x) { return 0.5f * erfcf(-0.70710678f * x); }

__global__ void BlackScholes(float* out, int n, const float* price, const float* strike, const float* years, float rate,
                             float volatility) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    float spread = volatility * sqrtf(years[i]);
    float d = (logf(price[i] / strike[i]) + (rate + 0.5f * volatility * volatility) * years[i]) / spread;
    out[i] = price[i] * normal(d) - strike[i] * expf(-rate * years[i]) * normal(d - spread);
  }
}
}

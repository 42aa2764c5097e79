// The kernels of with_cupy.py. A macro chooses the program. Blocks have 256 threads.
#define KERNEL extern "C" __global__ void
#define RESTRICT __restrict__

// Gives every thread the result.
template <class T, class F> __device__ T block_reduce(T x, F f) {
  __shared__ T warps[8];
  for (int mask = 16; mask; mask /= 2) x = f(x, __shfl_xor_sync(~0u, x, mask));
  __syncthreads();
  warps[threadIdx.x / 32] = x;
  __syncthreads();
  x = warps[0];
  for (int i = 1; i < 8; i++) x = f(x, warps[i]);
  return x;
}

__device__ inline float block_sum(float x) { return block_reduce(x, [](float a, float b) { return a + b; }); }
__device__ inline int thread_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int thread_y() { return blockIdx.y * blockDim.y + threadIdx.y; }

#if defined(SEARCH)

// A key sorts as its distance, and then its index.
typedef unsigned long long Key;

__device__ Key block_min(Key x) { return block_reduce(x, [](Key a, Key b) { return min(a, b); }); }

// The least key above a floor among a chunk's 4096.
__device__ Key least_above(const float *RESTRICT dots, const float *RESTRICT norms, int n, int chunk, Key floor) {
  Key best = ~0ull;
#pragma unroll
  for (int j = 0; j < 16; j++) {
    int i = chunk * 4096 + j * 256 + threadIdx.x, at = min(i, n - 1);
    int bits = __float_as_int(norms[at] - 2 * dots[at]);
    Key key = (Key)(unsigned)(bits ^ (bits >> 31 | 0x80000000)) << 32 | at;
    if (key > floor) best = min(best, key);
  }
  return block_min(best);
}

KERNEL measure(const float *RESTRICT vectors, float *norms, int n, int dimensions) {
  int row = thread_x() / 32;
  if (row >= n) return;
  float sum = 0;
  for (int i = threadIdx.x % 32; i < dimensions; i += 32) {
    float x = vectors[(size_t)row * dimensions + i];
    sum += x * x;
  }
  for (int mask = 16; mask; mask /= 2) sum += __shfl_xor_sync(~0u, sum, mask);
  norms[row] = sum;
}

KERNEL least(const float *dots, const float *norms, int n, Key *keys) {
  Key best = least_above(dots + (size_t)blockIdx.y * n, norms, n, blockIdx.x, 0);
  if (threadIdx.x == 0) keys[blockIdx.y * gridDim.x + blockIdx.x] = best;
}

// Takes the least of the chunks' keys k times, and each time puts that chunk's next in its place.
KERNEL pick(const float *dots, const float *norms, int n, Key *keys, int chunks, int k, float *partial, int *indices) {
  dots += (size_t)blockIdx.x * n, keys += blockIdx.x * chunks;
  for (int rank = 0; rank < k; rank++) {
    Key best = ~0ull;
    for (int c = threadIdx.x; c < chunks; c += 256) best = min(best, keys[c]);
    best = block_min(best);
    int i = (int)best;
    keys[i / 4096] = least_above(dots, norms, n, i / 4096, best);
    partial[blockIdx.x * k + rank] = norms[i] - 2 * dots[i];
    indices[blockIdx.x * k + rank] = i;
  }
}

#elif defined(EDGES)

struct Tent {
  int first, end;
  float centre, slope;
  __device__ Tent(int i, int from, int to) {
    float scale = (float)from / to, radius = fmaxf(scale, 1);
    centre = (i + 0.5f) * scale - 0.5f, slope = 1 / radius;
    first = max((int)(centre - radius + 1), 0), end = min((int)(centre + radius + 1), from);
  }
  __device__ float weight(int i) const { return fmaxf(1 - fabsf(i - centre) * slope, 0); }
};

__device__ float at(const float *RESTRICT in, int x, int y, int w, int h) { return in[min(max(y, 0), h - 1) * w + min(max(x, 0), w - 1)]; }

KERNEL resize(const unsigned char *RESTRICT in, int from_w, int from_h, float *out, int w, int h) {
  int x = thread_x(), y = thread_y();
  if (x >= w || y >= h) return;
  Tent across(x, from_w, w), down(y, from_h, h);
  float sum = 0, weights = 0;
  for (int j = down.first; j < down.end; j++)
    for (int i = across.first; i < across.end; i++) {
      float weight = across.weight(i) * down.weight(j);
      sum += weight * in[j * from_w + i], weights += weight;
    }
  out[y * w + x] = sum / weights;
}

KERNEL blur(const float *RESTRICT in, float *out, int w, int h, const float *RESTRICT weights, int taps, int dx, int dy) {
  int x = thread_x(), y = thread_y();
  if (x >= w || y >= h) return;
  float sum = 0;
  for (int i = 0; i < taps; i++) sum += weights[i] * at(in, x + (i - taps / 2) * dx, y + (i - taps / 2) * dy, w, h);
  out[y * w + x] = sum;
}

KERNEL sobel(const float *RESTRICT in, unsigned char *out, int w, int h) {
  int x = thread_x(), y = thread_y();
  if (x >= w || y >= h) return;
  auto p = [&](int dx, int dy) { return at(in, x + dx, y + dy, w, h); };
  float across = p(1, -1) - p(-1, -1) + 2 * (p(1, 0) - p(-1, 0)) + p(1, 1) - p(-1, 1);
  float down = p(-1, 1) - p(-1, -1) + 2 * (p(0, 1) - p(0, -1)) + p(1, 1) - p(1, -1);
  out[y * w + x] = fminf(sqrtf(across * across + down * down) + 0.5f, 255);
}

#elif defined(MONTECARLO)

// Philox4x32-10 and Box and Muller's method, written out, since cuRAND's header is slow to compile.
__device__ uint4 philox(uint4 c, unsigned key0, unsigned key1) {
#pragma unroll
  for (int round = 0; round < 10; round++, key0 += 0x9e3779b9, key1 += 0xbb67ae85) {
    unsigned long long x = c.x * 0xd2511f53ull, y = c.z * 0xcd9e8d57ull;
    c = make_uint4((y >> 32) ^ c.y ^ key0, y, (x >> 32) ^ c.w ^ key1, x);
  }
  return c;
}

__device__ void normals(unsigned a, unsigned b, float *z) {
  float radius = sqrtf(-2 * logf(a * 0x1p-32f + 0x1p-33f)), sin, cos;
  __sincosf((int)b * (3.14159265f * 0x1p-31f), &sin, &cos);
  z[0] = radius * cos, z[1] = radius * sin;
}

KERNEL asian(float spot, float mean, float deviation, float strike, int seed, int paths, double *sums) {
  const int dates = 252;
  float x = 0, prices = 0, logs = 0, z[4];
  for (int i = 0; i < dates / 4; i++) {
    uint4 bits = philox(make_uint4(i, 0, thread_x(), 0), seed, 0);
    normals(bits.x, bits.y, z), normals(bits.z, bits.w, z + 2);
    for (int j = 0; j < 4; j++) x += mean + deviation * z[j], prices += expf(x), logs += x;
  }
  float means[] = {prices / dates, expf(logs / dates)};
  for (int i = 0; i < 2; i++) {
    float payoff = thread_x() < paths ? fmaxf(spot * means[i] - strike, 0) : 0;
    float sum = block_sum(payoff), square = block_sum(payoff * payoff);
    if (threadIdx.x == 0) atomicAdd(sums + 2 * i, (double)sum), atomicAdd(sums + 2 * i + 1, (double)square);
  }
}

#elif defined(WAVE)

KERNEL step(const float *RESTRICT now, float *RESTRICT before, const float *RESTRICT stiffness, int size) {
  int i = thread_x();
  if (i >= size && i < size * size - size)
    before[i] = 2 * now[i] - before[i] + stiffness[i] * (now[i - 1] + now[i + 1] + now[i - size] + now[i + size] - 4 * now[i]);
}

KERNEL shade(const float *heights, const float *stiffness, unsigned char *frame, int n) {
  int i = thread_x();
  if (i < n) frame[i] = stiffness[i] == 0 ? 0 : 128.5f + 127 * fminf(fmaxf(heights[i], -1), 1);
}

#elif defined(TRAIN)

KERNEL gather(const int *picks, const float2 *x, const float *y, float2 *inputs, float *wanted, int classes) {
  int i = threadIdx.x;
  inputs[i] = x[picks[i]];
  for (int c = 0; c < classes; c++) wanted[i * classes + c] = y[picks[i] * classes + c];
}

KERNEL activate(float *h, const float *bias, int n, int width, int relu) {
  int i = thread_x();
  if (i >= n) return;
  float x = h[i] + bias[i % width];
  h[i] = relu ? fmaxf(x, 0) : x;
}

// Adds the batch's loss to the total, and replaces the scores by its gradient.
KERNEL entropy(float *scores, const float *wanted, int classes, float *total) {
  scores += threadIdx.x * classes, wanted += threadIdx.x * classes;
  float top = scores[0], sum = 0, loss = 0;
  for (int c = 1; c < classes; c++) top = fmaxf(top, scores[c]);
  for (int c = 0; c < classes; c++) sum += expf(scores[c] - top);
  for (int c = 0; c < classes; c++) {
    float log_chance = scores[c] - top - logf(sum);
    loss -= wanted[c] * log_chance;
    scores[c] = (expf(log_chance) - wanted[c]) / blockDim.x;
  }
  loss = block_sum(loss);
  if (threadIdx.x == 0) *total += loss / blockDim.x;
}

// Takes a slope back through the ReLU that gave h, if there is one, and sums its columns. A block has a column.
KERNEL back(float *slope, const float *h, float *bias) {
  int i = threadIdx.x * gridDim.x + blockIdx.x;
  if (h && h[i] <= 0) slope[i] = 0;
  bias[blockIdx.x] = block_sum(slope[i]);
}

KERNEL adam(float *weights, const float *gradient, float *means, float *squares, int n, float rate, float beta1, float beta2, float epsilon) {
  int i = thread_x();
  if (i >= n) return;
  float g = gradient[i], m = means[i] += (1 - beta1) * (g - means[i]), v = squares[i] += (1 - beta2) * (g * g - squares[i]);
  weights[i] -= rate * m / (sqrtf(v) + epsilon);
}

#endif

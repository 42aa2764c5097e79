// A 5×5 binomial blur of a square image. A block has BX×BY threads, and each makes TX×TY pixels.
#ifndef SIZE
#define SIZE 4096
#endif
constexpr int size = SIZE, radius = 2;

__device__ constexpr float weight(int offset) { return offset == 0 ? 0.375f : offset * offset == 1 ? 0.25f : 0.0625f; }

__global__ void smooth(float* __restrict__ out, const float* __restrict__ in) {
  const int left = (blockIdx.x * BX + threadIdx.x) * TX, top = (blockIdx.y * BY + threadIdx.y) * TY;
  float sums[TY][TX] = {};
#pragma unroll
  for (int row = -radius; row < TY + radius; row++) {
    const float* line = in + min(max(top + row, 0), size - 1) * size;
#pragma unroll
    for (int x = 0; x < TX; x++) {
      float across = 0;
#pragma unroll
      for (int dx = -radius; dx <= radius; dx++) across += weight(dx) * line[min(max(left + x + dx, 0), size - 1)];
#pragma unroll
      for (int y = 0; y < TY; y++)
        if (abs(row - y) <= radius) sums[y][x] += weight(row - y) * across;
    }
  }
#pragma unroll
  for (int y = 0; y < TY; y++)
#pragma unroll
    for (int x = 0; x < TX; x++)
      if (top + y < size && left + x < size) out[(top + y) * size + left + x] = sums[y][x];
}

#include <kiln/math.cuh>

// Composing maps x -> a x + b is associative, but does not commute.
struct Map {
  unsigned a, b;
  char count;
};

struct Then {
  __device__ Map operator()(Map f, Map g) const { return {g.a * f.a, g.a * f.b + g.b, char(f.count ^ g.count)}; }
};

// Each thread has a row of ten. A negative value there makes it return at once.
extern "C" __global__ void reduce(double *rows) {
  unsigned rank = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  double *row = rows + 10 * (blockIdx.x * blockDim.x * blockDim.y * blockDim.z + rank);
  double x = row[0];
  if (x < 0) return;
  Map map = {2 * unsigned(x) + 1, unsigned(x), char(int(x))};
  row[0] = kiln::warp_sum(x);
  row[1] = kiln::warp_min(float(x));
  row[2] = kiln::warp_max(short(x));
  Map all = kiln::warp_reduce(map, Then());
  row[3] = all.b + 0.5 * (all.count & 1);
  // The second round uses the first one's shared memory.
  for (int round = 1; round >= 0; round--) row[4] = kiln::block_sum((long long)x + round);
  row[5] = kiln::block_min(x);
  row[6] = kiln::block_max(int(x));
  all = kiln::block_reduce(map, [](Map f, Map g) { return Then()(f, g); });
  row[7] = all.b + 0.5 * (all.count & 1);
  row[8] = kiln::block_sum(1 / (float(x) + 1));
  float poisoned = x == 77 ? __int_as_float(0x7fc00000) : 0;
  row[9] = kiln::isnan(kiln::block_max(poisoned)) + kiln::isnan(kiln::block_min(poisoned));
}

static_assert(alignof(kiln::pack<float, 4>) == 16 && alignof(kiln::pack<double, 4>) == 16 && alignof(kiln::pack<char, 2>) == 2, "");
static_assert(sizeof(kiln::pack<float, 3>) == 12 && alignof(kiln::pack<float, 6>) == 8, "");

extern "C" __global__ void reverse(float *x) {
  auto four = kiln::load<4>(x + 4 * threadIdx.x);
  kiln::store(x + 4 * threadIdx.x, kiln::pack<float, 4>{{four[3], four[2], four[1], four[0]}});
}

// Each element from first to end gets the last of its four added to it.
extern "C" __global__ void ragged(float *x, int first, int end) {
  int i = first + 4 * threadIdx.x;
  auto four = kiln::load<4>(x + i, end - i, 100);
  for (int j = 0; j < 4; j++) four[j] += four[3];
  kiln::store(x + i, four, end - i);
}

// Kernels as their owners write them. Each gives every thread of one block of 200 the result 1.
#include <alloca.h>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
namespace cg = cooperative_groups;
#define T int(threadIdx.x)
#define N int(blockDim.x)

struct alignas(64) Cursor { int values[37], *at; };
__device__ __attribute__((noinline)) void advance(Cursor* c) { __syncthreads(), *c->at++ += T; }
__global__ void own_address(int* out) {
  Cursor c = {};
  c.at = c.values + T % 30;
  for (int i = 0; i < 3; i++) advance(&c);
  int* more = (int*)alloca(4 + T * 4);
  more[T] = c.values[T % 30 + 2];
  __syncthreads();
  out[T] = more[T] == T && c.at == c.values + T % 30 + 3 && size_t(&c) % 64 == 0;
}

template <int Tag> __device__ int mirrored(int x, int times) {
  __shared__ alignas(int4) int tile[256];
  tile[T] = x + Tag;
  __syncthreads();
  x = tile[N - 1 - T];
  __syncthreads();
  return times > 1 ? mirrored<Tag>(x, times - 1) : x;
}
__device__ int (*const mirrors[])(int, int) = {mirrored<1>, mirrored<10>};
__global__ void shared_in_functions(int* out) {
  auto both = [&](int times) { return mirrors[out[T] + 1](mirrors[out[T]](T, times), 1); };
  out[T] = both(3) == T + 13;
}

__global__ void partial_warp(int* out) {
  const unsigned mask = __ballot_sync(~0u, T % 32 < 5);
  out[T] = 1;
  if (T % 32 >= 5) return;
  int x = T % 32;
  for (int by = 4; by; by /= 2) {
    const int other = __shfl_down_sync(mask, x, by);
    if (T % 32 + by < 5) x += other;
  }
  out[T] = __shfl_sync(mask, x, 0) == 10;
}

// An index runs on into the next rows.
__global__ void flat_rows(int* out) {
  __shared__ int tile[25][8];
  if (T == 0)
    for (int i = 0; i < N; i++) tile[0][i] = i;
  __syncthreads();
  out[T] = tile[T / 8][T % 8] == T;
}

__global__ void large_tiles(int* out) {
  auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  out[T] = 1;
  if (T >= 192) return;
  out[T] = cg::reduce(tile, T, cg::plus<int>()) == T / 64 * 4096 + 2016;
  if (T / 32 == 1 || T == 64) return;
  __shared__ int cells[256];
  cells[T] = T;
  tile.sync();
  out[T] &= T < 128 || cells[T ^ 32] == (T ^ 32);
}

// Lanes of one warp wait at different barriers, in frames of different sizes, with gaps between them.
__device__ __attribute__((noinline)) int deeper(int x) {
  int kept[9] = {};
  kept[x % 9] = x;
  __syncthreads();
  return kept[T % 9];
}
__global__ void uneven(int* out) {
  __shared__ int cells[256];
  out[T] = 1;
  if (T % 37 == 9) return;
  for (int turn = 0; turn < 4; turn++) {
    cells[T] = turn;
    if (T / 3 % 4 == turn) out[T] &= deeper(T) == T;
    else __syncthreads();
    out[T] &= cells[0] == turn && cells[N - 1] == turn;
    __syncthreads();
  }
}

__device__ int store(int* out) { for (int i = 0; i <= T % 3; i++) out[T] += i == 0; }
__global__ void no_return(int* out) { store(out); }

__global__ void wide_loads(int* out) {
  __shared__ alignas(2 * 2) char odd[3];
  __shared__ int words[801], more[801];
  odd[T % 3] = 1, ((int4*)words)[T] = {T, 0, 0, 1}, ((int4*)more)[T] = {0, T, 0, 0};
  __syncthreads();
  const int4 a = ((int4*)words)[T], b = ((int4*)more)[T];
  out[T] = a.x == b.y && a.w == odd[0] && (size_t(words) | size_t(more)) % 16 == 0;
}

// The first thread waits for the last.
#define POLL(name, wait)                                   \
  __global__ void name(int* out) {                         \
    __shared__ int flag;                                   \
    if (T == 0) flag = 0;                                  \
    __syncthreads();                                       \
    if (T == 0) wait;                                      \
    if (T == N - 1) atomicAdd(&flag, 1);                   \
    out[T] = 1;                                            \
  }
POLL(poll_maximum, while (!atomicMax(&flag, 0)))
POLL(poll_fence, while (!flag) __threadfence_block())
POLL(poll_load, while (!__ldcv(&flag)))
POLL(poll_semaphore, while (atomicSub(&flag, 1) <= 0) atomicAdd(&flag, 1))

// These have other results.
__global__ void overflows(int* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = i * 1103515245;
}
__global__ void saturates(int* out) { out[T] = (T - 1) * 1e20f; }
__global__ void torn_tile() { T < 32 ? cg::tiled_partition<64>(cg::this_thread_block()).sync() : __syncthreads(); }

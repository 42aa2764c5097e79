// Code that counts on the lanes of a warp to run together. Blocks are one-dimensional.
#define T threadIdx.x
#define OUT out[blockIdx.x * blockDim.x + T]

__device__ void fold(volatile int* v, int t) {
  v[t] += v[t + 32]; v[t] += v[t + 16]; v[t] += v[t + 8];
  v[t] += v[t + 4]; v[t] += v[t + 2]; v[t] += v[t + 1];
}

__global__ void reduce(int* out) {
  __shared__ int tile[64];
  tile[T] = T + blockIdx.x;
  __syncthreads();
  if (T < 32) fold(tile, T);
  __syncthreads();
  OUT = tile[0];
}

__global__ void scan(int* out) {
  __shared__ volatile int v[64];
  v[T] = T;
  for (int by = 1; by < 32; by *= 2)
    if (T % 32 >= by) v[T] = v[T - by] + v[T];
  OUT = v[T];
}

// Lanes skip some turns of the loop, and take part in later ones.
__global__ void sklansky(int* out) {
  __shared__ volatile int v[64];
  v[T] = T;
  int by = 1;
  while (by < 32) {
    if (T & by) v[T] += v[(T & ~(by - 1)) - 1];
    by *= 2;
  }
  OUT = v[T];
}

__device__ int slowly(int n) { return n ? 1 + slowly(n - 1) : 0; }

__global__ void rotate(int* out) {
  __shared__ volatile int v[64];
  v[T] = slowly(T);
  v[T] = v[T / 32 * 32 + (T + 1) % 32];
  OUT = v[T];
}

__global__ void active(int* out) {
  int inside = 0;
  if (T % 4 == 0) inside = __popc(__activemask());
  OUT = 100 * inside + __popc(__activemask());
}

// The last thread goes first, and each hands over to the one before it.
__global__ void relay(int* out) {
  __shared__ volatile int turn, order;
  if (T == 0) turn = blockDim.x - 1, order = 0;
  __syncthreads();
  while (turn != T) {}
  OUT = order;
  order = order + 1;
  turn = T - 1;
}

__global__ void locked(int* out) {
  __shared__ int lock;
  __shared__ volatile int count;
  if (T == 0) lock = 0, count = 0;
  __syncthreads();
  while (atomicCAS(&lock, 0, 1)) {}
  count = count + 1;
  atomicExch(&lock, 0);
  __syncthreads();
  OUT = count + __shfl_sync(~0u, T, 5);
}

__global__ void plain(int* out) { OUT = T + __syncthreads_count(1); }
extern "C" const int in_both_objects = 1;
__device__ int variable;

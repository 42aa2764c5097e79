// Threads that wait for each other. Each kernel writes one result a thread.
#define T ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x)
#define N (blockDim.x * blockDim.y * blockDim.z)
#define B ((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x)
#define OUT out[B * N + T]

__global__ void reverse(int* __restrict__ out) {
  __shared__ int tile[1024];
  tile[T] = B * N + T;
  __syncthreads();
  OUT = tile[N - 1 - T];
}

__global__ void through_global(int* __restrict__ out) {
  OUT = T;
  __syncthreads();
  const int next = out[B * N + (T + 1) % N];
  __syncthreads();
  OUT = next;
}

// A third of the threads leave before each barrier.
__global__ void after_returns(int* out) {
  OUT = -1;
  if (T % 3 == 0) return;
  const int first = __syncthreads_count(1);
  if (T % 3 == 1) return;
  OUT = first * 10000 + __syncthreads_count(T % 2) * 4 + __syncthreads_and(T % 3 == 2) * 2 + __syncthreads_or(T % 3 == 1);
}

template <class E> __device__ E* dynamic() {
  extern __shared__ __align__(16) unsigned char bytes[];
  return (E*)bytes;
}

__global__ void two_externs(int* out) {
  extern __shared__ int words[];
  words[T] = 3 * T;
  __syncthreads();
  OUT = dynamic<int>()[N - 1 - T];
}

// Its frames outgrow their room more than once.
__device__ int descend(int depth) {
  int local[100];
  for (int i = 0; i < 100; i++) local[i] = T + i * depth;
  __syncthreads();
  const int below = depth ? descend(depth - 1) : 0;
  return below + local[(below + T) % 100];
}
__global__ void deep(int* out) { OUT = descend(5); }

// The halves of a warp meet apart, for different numbers of rounds.
__global__ void halves(int* out) {
  int x = T;
  const bool high = T % 32 >= 16;
  for (int round = 0; round < (high ? 3 : 1); round++) x = __shfl_xor_sync(high ? 0xffff0000 : 0xffff, x, 1 << round);
  OUT = x;
}

// The last thread goes first, and each hands over to the one before it.
__global__ void relay(int* out) {
  __shared__ int turn, order;
  if (T == 0) turn = N - 1, order = 0;
  __syncthreads();
  while (atomicCAS(&turn, T, -1) != T) {}
  OUT = order++;
  atomicExch(&turn, T - 1);
}

struct Waiter { virtual int wait() { return __syncthreads_count(1); } virtual ~Waiter() {} };
struct Doubler : Waiter { int wait() override { return 2 * __syncthreads_count(1); } };
__global__ void virtuals(int* out) {
  Waiter* w = T % 2 ? new Doubler : new Waiter;
  OUT = w->wait();
  delete w;
}

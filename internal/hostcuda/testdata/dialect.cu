// Spellings that NVRTC takes and plain C++ may not. Each kernel gives thread t the result t + 1.
#define T threadIdx.x

__device__ __forceinline__ int one() { return 1; }
__device__ __noinline__ int same(int x) { return x; }
__device__ int sloppy(int x) { if (x >= 0) return x; }

struct Cell { int x; __device__ Cell() {} };
__shared__ Cell cells[64];
namespace ns { extern __shared__ int words[]; }

template <int N> struct Tuning { static const size_t threads = N; };
template <class E, int N> __global__ void __launch_bounds__(Tuning<N>::threads + 8, 2) bounded(E* out) {
  static __shared__ E tile[N];
  extern __shared__ E more[];
  tile[T] = T, more[T] = one();
  __syncthreads();
  out[T] = tile[T] + more[T ^ 1];
}
template <> __global__ void bounded<int, 99>(int* out) { out[T] = T + 1; }

struct Friendly {
  friend __global__ void befriended(int*);
private:
  static __device__ int next() { return T + 1; }
};
__global__ void befriended(int* out) { out[T] = Friendly::next(); }

extern "C" __global__ void declared(int*);
extern "C" __launch_bounds__(64) __global__ void declared(int* out) {
  cells[T].x = T, ns::words[T] = 1;
  __syncthreads();
  const float narrowed[] = {T};
  auto add = [&](int x) { return x + ns::words[63 - T]; };
#pragma unroll 2
  for (int i = 0; i < 2; i++) out[T] = add(sloppy(same(cells[int(narrowed[0])].x)));
}

// These are names of C's library, and of Kiln's own code.
extern "C" __global__ void fwrite(int* out) { out[T] = T + 1 + printf(""); }
__device__ int (*through)(int) = same;
extern "C" __global__ void run(int* out) { out[T] = through(T) + 1; }
#define grid
#define first
#define args
#define block

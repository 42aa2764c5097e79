// Kernels that fail in thread 5 of block 1, and some that must not.
#define CULPRIT (blockIdx.x == 1 && threadIdx.x == 5)

__global__ void asserts(int* out) { assert(!CULPRIT); }
__global__ void traps(int* out) { __syncthreads(); if (CULPRIT) __trap(); __syncthreads(); }
__global__ void null_straight(int* out) { if (CULPRIT) *(int*)(long)out[0] = 1; }
__global__ void wild(int* out) { __syncthreads(); if (CULPRIT) out[1] = *(int*)(256L + out[0]); }
__global__ void bad_text(int* out) { __syncthreads(); if (CULPRIT) printf("%s", (char*)(256L + out[0])); }
__global__ void bad_mask(int* out) { __syncwarp(CULPRIT ? 1 : ~0u); }
__global__ void deadlock(int* out) { if (CULPRIT) __syncwarp(); else __syncthreads(); }
__global__ void past_dynamic(int* out) { extern __shared__ int words[]; if (CULPRIT) words[0] = 1; __syncthreads(); out[1] = words[0]; }

__device__ int endless(int* above, int n) {
  int local[64];
  local[n % 64] = above[0];
  return n < 0 ? 0 : endless(local, n + 1) + local[above[1] & 63];
}
__global__ void overflows(int* out) { __syncthreads(); if (CULPRIT) out[1] = endless(out, 0); }

// The others spin for ever, unless they see the failure.
__global__ void abandons(int* out) {
  if (blockIdx.x == 0 && threadIdx.x == 5) __trap();
  while (atomicAdd(out, 0) == 0) {}
}

template <class I> __device__ void divide(long long* out, const long long* in) {
  const I x = in[0], zero = in[1], least = I(1ull << (8 * sizeof(I) - 1)) + zero, minus = in[2];
  out[0] = x / zero, out[1] = x % I(in[3]), out[2] = I(least / minus), out[3] = least % minus, out[4] = x;
}
__global__ void divides(long long* out, const long long* in) {
  divide<int>(out, in), divide<long long>(out + 5, in), divide<unsigned>(out + 10, in);
  divide<unsigned char>(out + 15, in), divide<unsigned short>(out + 20, in), divide<unsigned long long>(out + 25, in);
}

__global__ void works(int* out) { out[2] = __syncthreads_count(1); }

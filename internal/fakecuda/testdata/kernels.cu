#include <assert.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

namespace ns {

// sum adds up the global indices, through every way that threads can meet.
template <class T, int warps>
__global__ void sum(T *out) {
  __shared__ T partial[warps];
  extern __shared__ __align__(16) unsigned char raw[];
  T *mirror = (T *)raw;
  mirror[threadIdx.x] = blockIdx.x * blockDim.x + threadIdx.x;
  __syncthreads();
  T value = mirror[blockDim.x - 1 - threadIdx.x];
  for (int delta = warpSize / 2; delta > 0; delta /= 2) value += __shfl_down_sync(~0u, value, delta);
  if (threadIdx.x % warpSize == 0) partial[threadIdx.x / warpSize] = value;
  int odd = __syncthreads_count(threadIdx.x % 2);
  if (threadIdx.x < warps && odd == blockDim.x / 2) atomicAdd(out, partial[threadIdx.x]);
}
template __global__ void sum<int, 4>(int *);

}  // namespace ns

__global__ void narrow(int *out, __half h, __nv_bfloat16 b, __nv_fp8_e4m3 f) {
  float3 all = make_float3(__half2float(h), __bfloat162float(b), float(f));
  *out = all.x * 100 + all.y * 10 + all.z;
}

extern "C" __global__ void misbehave(char *memory, int how) {
  extern __shared__ int none[];
  switch (how) {
    case 0: memory[16] = 1; break;
    case 1: *(int4 *)(memory + 8) = make_int4(how, 0, 0, 0); break;
    case 2: assert(how == 0); break;
    case 3: none[0] = 1; break;
    case 4: memset(memory, 0, how + 13); break;
    case 5: memory[0] = how / (how - 5 + threadIdx.x); break;
    default: memory[15] = 1;
  }
}

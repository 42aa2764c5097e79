#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

__global__ void widen(float* out, __half a, __nv_bfloat16 b, __nv_fp8_e4m3 c, __nv_fp8_e5m2 d, __half2 e) {
  out[0] = __half2float(a), out[1] = __bfloat162float(b), out[2] = float(c), out[3] = float(d);
  out[4] = __half2float(e.x), out[5] = __half2float(e.y);
}

__global__ void convert(const __half* from, __nv_bfloat16* to, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) to[i] = __float2bfloat16(__half2float(from[i]));
}

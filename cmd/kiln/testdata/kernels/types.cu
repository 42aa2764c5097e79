#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

__global__ void integers(bool b, signed char c, unsigned short s, long long l, unsigned long long u, long long* out,
                         unsigned long long* big) {
  out[0] = b, out[1] = c, out[2] = s, out[3] = l, *big = u;
}

__global__ void narrow(__half h, __nv_bfloat16 b, __nv_fp8_e4m3 e, __half* halves, __nv_bfloat16* brains, float* out) {
  out[0] = float(h), out[1] = float(b), out[2] = float(e);
  halves[0] = h, brains[0] = b;
}

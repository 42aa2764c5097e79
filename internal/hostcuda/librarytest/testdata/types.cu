// Layouts, overloads and constants.
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>
#include <device_launch_parameters.h>
#include <math_constants.h>
#include <vector_types.h>

#include "check.h"

#define LAYOUT(T, size, alignment) static_assert(sizeof(T) == size && alignof(T) == alignment, #T);
#define VECTORS(stem, n, widest) \
  LAYOUT(stem##1, n, n) LAYOUT(stem##2, 2 * n, 2 * n) LAYOUT(stem##3, 3 * n, n) LAYOUT(stem##4, 4 * n, widest)
VECTORS(char, 1, 4) VECTORS(uchar, 1, 4) VECTORS(short, 2, 8) VECTORS(ushort, 2, 8) VECTORS(int, 4, 16) VECTORS(uint, 4, 16)
VECTORS(long, 8, 16) VECTORS(ulong, 8, 16) VECTORS(longlong, 8, 16) VECTORS(ulonglong, 8, 16) VECTORS(float, 4, 16) VECTORS(double, 8, 16)
LAYOUT(dim3, 12, 4) LAYOUT(double4_32a, 32, 32) LAYOUT(half, 2, 2) LAYOUT(half2, 4, 4) LAYOUT(nv_bfloat162, 4, 4) LAYOUT(__half2_raw, 4, 4)
LAYOUT(__nv_fp8_e4m3, 1, 1) LAYOUT(__nv_fp8x2_e5m2, 2, 2) LAYOUT(__nv_fp8x4_e4m3, 4, 4) LAYOUT(cuDoubleComplex, 16, 16)

__global__ void verify(unsigned long long*, int* outcome) {
  HAS_TYPE(signed char, char2::x);
  HAS_TYPE(float, sqrt(1.0f) + exp(1.0f) + rsqrt(1.0f) + erfinv(1.0f) + sinpi(1.0f) + abs(1.0f) + atan2(1.0f, 1.0f) + jn(1, 1.0f));
  HAS_TYPE(float, pow(1.0f, 2));
  HAS_TYPE(double, min(1.0f, 1.0));
  HAS_TYPE(int, max('a', short(1)));
  HAS_TYPE(unsigned long, min(sizeof 1, 1l));
  HAS_TYPE(int, __shfl_sync(1, true, 0));
  HAS_TYPE(float4, __ldg((float4*)nullptr));
  HAS_TYPE(half, half(1) * half(2));

  dim3 d(4, 5);
  uint3 u = d;
  CHECK(u.x == 4 && u.y == 5 && u.z == 1 && make_short4(1, 2, 3, 4).z == 3);

  __shared__ half shared[2];
  shared[0] = 1.5, shared[1] = 2;
  shared[0] += shared[1];
  float widened = shared[0];
  CHECK(widened == 3.5f && __half_raw(shared[1]).x == 0x4000);
#ifdef CUDART_INF_FP16  // NVRTC lacks these.
  CHECK(__hisinf(-CUDART_INF_FP16) == -1 && float(CUDART_ONE_BF16) == 1);
  CHECK(float(CUDART_MAX_NORMAL_FP16) == 65504 && float(CUDART_MIN_DENORM_BF16) == ldexpf(1, -133));
#endif

  CHECK(CUDART_PI == 884279719003555 / 281474976710656.0 && CUDART_PI_F == float(CUDART_PI) && fabs(sin(CUDART_PI_HI) - CUDART_PI_LO) < 1e-31);
  CHECK(fabs(exp(CUDART_LN2) - 2) < 1e-15 && fabs(exp2(CUDART_L2T) - 10) < 1e-14 && CUDART_SQRT_HALF == sqrt(0.5));
  CHECK(isinf(CUDART_INF_F) && isnan(CUDART_NAN) && signbit(CUDART_NEG_ZERO_F) && CUDART_TWO_TO_126_F == ldexpf(1, 126));
}

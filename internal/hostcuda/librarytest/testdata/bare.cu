// A source turns off what narrow floats have implicitly, defines its own, and includes the standard headers first.
#define __CUDA_NO_HALF_OPERATORS__
#define __CUDA_NO_HALF2_OPERATORS__
#define __CUDA_NO_HALF_CONVERSIONS__
#define __CUDA_NO_BFLOAT16_CONVERSIONS__
#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>
using namespace std;
#include <cuda_fp8.h>

#include "check.h"

static_assert(!is_convertible<float, half>::value && !is_convertible<nv_bfloat16, int>::value, "the conversions are off");

__device__ half operator+(const half& p, const half& q) { return __hsub(p, q); }
__device__ half2 operator*(const half2& p, const half2& q) { return __hadd2(p, q); }

__global__ void verify(unsigned long long*, int* outcome) {
  CHECK(__half2float(__float2half(5) + __float2half(2)) == 3);
  CHECK(__high2float(__floats2half2_rn(1, 2) * __floats2half2_rn(3, 4)) == 6);
  CHECK(__hisinf(__float2bfloat16(-numeric_limits<float>::infinity())) == -1 && float(__nv_fp8_e4m3(1e9)) == 448);
}

// IEEE half precision.
#pragma once
#define __CUDA_FP16_H__
#define __CUDA_FP16_TYPES_EXIST__

#define __KILN_H __half
#define __KILN_H2 __half2
#define __KILN_RAW __half_raw
#define __KILN_RAW2 __half2_raw
#define __KILN_FORMAT __kiln::__format<5, 10>
#define __KILN_OTHER __nv_bfloat16
#define __KILN_NAME(before, after) before##half##after
#ifndef __CUDA_NO_HALF_CONVERSIONS__
#define __KILN_CONVERTS
#endif
#ifndef __CUDA_NO_HALF_OPERATORS__
#define __KILN_OPERATES
#endif
#ifndef __CUDA_NO_HALF2_OPERATORS__
#define __KILN_OPERATES2
#endif
#include <kiln/narrow16.h>

inline __half2 __half2half2(__half __a) { return {__a, __a}; }

#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(1)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_ZERO_FP16 __ushort_as_half(0)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)

#ifndef CUDA_NO_HALF
typedef __half half, nv_half, __nv_half;
typedef __half2 half2, nv_half2, __nv_half2;
typedef __half_raw __nv_half_raw;
typedef __half2_raw __nv_half2_raw;
#endif

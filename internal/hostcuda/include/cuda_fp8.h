// The 8-bit floating-point types E4M3 and E5M2.
#pragma once
#define __CUDA_FP8_H__
#define __CUDA_FP8_TYPES_EXIST__
#include <cuda_bf16.h>

typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned __nv_fp8x4_storage_t;
enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };

namespace __kiln {
// E4M3 has no infinity. In both formats, the code after the largest number is what overflows give.
template <class _F> unsigned __to_fp8(_F __v, __nv_saturation_t __s, __nv_fp8_interpretation_t __kind) {
  return __kind == __NV_E4M3 ? __format<4, 3>::__from(__v, __rn, 0x7e, 0x7e + (__s == __NV_NOSAT))
                             : __format<5, 2>::__from(__v, __rn, 0x7b, 0x7b + (__s == __NV_NOSAT));
}
inline float __from_fp8(unsigned char __code, __nv_fp8_interpretation_t __kind) {
  return __kind == __NV_E4M3 ? __format<4, 3>::__value(__code, 0x7f) : __format<5, 2>::__value(__code);
}
}  // namespace __kiln

#define __KILN_CVT(name, _T, _Pair, value)                                                                              \
  inline __nv_fp8_storage_t __nv_cvt_##name##_to_fp8(_T __v, __nv_saturation_t __s, __nv_fp8_interpretation_t __kind) { \
    return __kiln::__to_fp8(value(__v), __s, __kind);                                                                   \
  }                                                                                                                     \
  inline __nv_fp8x2_storage_t __nv_cvt_##name##2_to_fp8x2(_Pair __v, __nv_saturation_t __s, __nv_fp8_interpretation_t __kind) { \
    return __nv_cvt_##name##_to_fp8(_T{__v.x}, __s, __kind) | __nv_cvt_##name##_to_fp8(_T{__v.y}, __s, __kind) << 8;    \
  }
__KILN_CVT(float, float, float2, )
__KILN_CVT(double, double, double2, )
__KILN_CVT(halfraw, __half_raw, __half2_raw, __half2float)
__KILN_CVT(bfloat16raw, __nv_bfloat16_raw, __nv_bfloat162_raw, __bfloat162float)

inline __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t __code, __nv_fp8_interpretation_t __kind) {
  return __float2half(__kiln::__from_fp8(__code, __kind));
}
inline __half2_raw __nv_cvt_fp8x2_to_halfraw2(__nv_fp8x2_storage_t __codes, __nv_fp8_interpretation_t __kind) {
  return {__nv_cvt_fp8_to_halfraw(__codes, __kind).x, __nv_cvt_fp8_to_halfraw(__codes >> 8, __kind).x};
}

// The types saturate.
#define __KILN_FP8_FROM(_One, _T, kind, value) explicit _One(_T __v) : __x(__kiln::__to_fp8(value(__v), __NV_SATFINITE, kind)) {}
#define __KILN_FP8_TO(_T) explicit operator _T() const { return __kiln::__saturate<_T>(float(*this)); }
#define __KILN_FP8_BOTH(_One, _T, kind)                                                        \
  __KILN_FP8_FROM(_One, _T, kind, float) __KILN_FP8_FROM(_One, unsigned _T, kind, float) __KILN_FP8_TO(_T) __KILN_FP8_TO(unsigned _T)
#define __KILN_FP8_TWO(_One, _Two, _T) explicit _Two(_T __v) : __x(_One(__v.x).__x | _One(__v.y).__x << 8) {}
#define __KILN_FP8_PAIRS(_Two, _Four, _T) explicit _Four(_T __a, _T __b) : __x(_Two(__a).__x | unsigned(_Two(__b).__x) << 16) {}
#define __KILN_FP8_FOUR(_Four, _T) explicit _Four(_T __v) : _Four(double2{__v.x, __v.y}, double2{__v.z, __v.w}) {}
#define __KILN_FP8(_One, _Two, _Four, kind)                                                    \
  struct _One {                                                                                \
    __nv_fp8_storage_t __x;                                                                    \
    _One() = default;                                                                          \
    __KILN_FP8_FROM(_One, float, kind, ) __KILN_FP8_FROM(_One, double, kind, )                 \
    __KILN_FP8_FROM(_One, __half, kind, __half2float) __KILN_FP8_FROM(_One, __nv_bfloat16, kind, __bfloat162float) \
    __KILN_FP8_BOTH(_One, short, kind) __KILN_FP8_BOTH(_One, int, kind)                        \
    __KILN_FP8_BOTH(_One, long, kind) __KILN_FP8_BOTH(_One, long long, kind)                   \
    __KILN_FP8_TO(char) __KILN_FP8_TO(signed char) __KILN_FP8_TO(unsigned char)                \
    explicit operator float() const { return __kiln::__from_fp8(__x, kind); }                  \
    explicit operator double() const { return float(*this); }                                  \
    explicit operator __half() const { return __float2half(float(*this)); }                    \
    explicit operator __nv_bfloat16() const { return __float2bfloat16(float(*this)); }         \
    explicit operator bool() const { return __x & 0x7f; }                                      \
  };                                                                                           \
  struct _Two {                                                                                \
    __nv_fp8x2_storage_t __x;                                                                  \
    _Two() = default;                                                                          \
    __KILN_FP8_TWO(_One, _Two, float2) __KILN_FP8_TWO(_One, _Two, double2)                     \
    __KILN_FP8_TWO(_One, _Two, __half2) __KILN_FP8_TWO(_One, _Two, __nv_bfloat162)             \
    explicit operator __half2() const { return __nv_cvt_fp8x2_to_halfraw2(__x, kind); }        \
    explicit operator float2() const { return {__kiln::__from_fp8(__x, kind), __kiln::__from_fp8(__x >> 8, kind)}; } \
  };                                                                                           \
  struct _Four {                                                                               \
    __nv_fp8x4_storage_t __x;                                                                  \
    _Four() = default;                                                                         \
    __KILN_FP8_PAIRS(_Two, _Four, __half2) __KILN_FP8_PAIRS(_Two, _Four, __nv_bfloat162) __KILN_FP8_PAIRS(_Two, _Four, double2) \
    __KILN_FP8_FOUR(_Four, float4) __KILN_FP8_FOUR(_Four, double4)                             \
    __KILN_FP8_FOUR(_Four, double4_16a) __KILN_FP8_FOUR(_Four, double4_32a)                    \
    explicit operator float4() const {                                                         \
      return {__kiln::__from_fp8(__x, kind), __kiln::__from_fp8(__x >> 8, kind),               \
              __kiln::__from_fp8(__x >> 16, kind), __kiln::__from_fp8(__x >> 24, kind)};       \
    }                                                                                          \
  };
__KILN_FP8(__nv_fp8_e4m3, __nv_fp8x2_e4m3, __nv_fp8x4_e4m3, __NV_E4M3)
__KILN_FP8(__nv_fp8_e5m2, __nv_fp8x2_e5m2, __nv_fp8x4_e5m2, __NV_E5M2)

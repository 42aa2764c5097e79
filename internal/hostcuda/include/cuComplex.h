// Complex numbers as pairs, with x the real part.
#pragma once
#define CU_COMPLEX_H_

typedef float2 cuFloatComplex, cuComplex;
typedef double2 cuDoubleComplex;

// Division scales both operands first, so that the divisor's square is in range.
#define __KILN_COMPLEX(_C, _T, f)                                                              \
  inline _C make_##_C(_T __re, _T __im) { return {__re, __im}; }                               \
  inline _T cuCreal##f(_C __a) { return __a.x; }                                               \
  inline _T cuCimag##f(_C __a) { return __a.y; }                                               \
  inline _T cuCabs##f(_C __a) { return hypot(__a.x, __a.y); }                                  \
  inline _C cuConj##f(_C __a) { return {__a.x, -__a.y}; }                                      \
  inline _C cuCadd##f(_C __a, _C __b) { return {__a.x + __b.x, __a.y + __b.y}; }               \
  inline _C cuCsub##f(_C __a, _C __b) { return {__a.x - __b.x, __a.y - __b.y}; }               \
  inline _C cuCmul##f(_C __a, _C __b) { return {__a.x * __b.x - __a.y * __b.y, __a.x * __b.y + __a.y * __b.x}; } \
  inline _C cuCfma##f(_C __a, _C __b, _C __c) { return {__c.x + __a.x * __b.x - __a.y * __b.y, __c.y + __a.x * __b.y + __a.y * __b.x}; } \
  inline _C cuCdiv##f(_C __a, _C __b) {                                                        \
    const _T __scale = 1 / (fabs(__b.x) + fabs(__b.y));                                        \
    const _C __over = {__b.x * __scale, -__b.y * __scale}, __top = cuCmul##f({__a.x * __scale, __a.y * __scale}, __over); \
    const _T __square = __over.x * __over.x + __over.y * __over.y;                             \
    return {__top.x / __square, __top.y / __square};                                           \
  }
__KILN_COMPLEX(cuFloatComplex, float, f)
__KILN_COMPLEX(cuDoubleComplex, double, )

inline cuComplex make_cuComplex(float __re, float __im) { return {__re, __im}; }
inline cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex __a) { return {__a.x, __a.y}; }
inline cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex __a) { return {float(__a.x), float(__a.y)}; }

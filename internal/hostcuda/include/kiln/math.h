// CUDA's math API, with the overloads that NVRTC has built in. The host's libm does what it can.
#pragma once
#include <kiln/number.h>

// Declares libm's function for double, and float's overload of it.
#define KILN_OVERLOAD(name, params, args)                                                      \
  extern "C" double name params(double) noexcept;                                              \
  __KILN_INLINE float name params(float) { return name##f args; }
#define KILN_LIBM(name, params, args)                                                          \
  extern "C" float name##f params(float) noexcept;                                             \
  KILN_OVERLOAD(name, params, args)
#define KILN_X(T) (T x)
#define KILN_XY(T) (T x, T y)
#define KILN_XYZ(T) (T x, T y, T z)
#define KILN_XN(T) (T x, int n)
#define KILN_XL(T) (T x, long n)
#define KILN_XP(T) (T x, T* p)
#define KILN_XE(T) (T x, int* e)
#define KILN_XYQ(T) (T x, T y, int* q)
#define KILN_1(name) KILN_LIBM(name, KILN_X, (x))
#define KILN_2(name) KILN_LIBM(name, KILN_XY, (x, y))
// For a function whose double in libm is less accurate than CUDA's.
#define KILN_LONG(name)                                                                        \
  namespace __kiln { extern "C" long double name##l(long double) noexcept; }                   \
  __KILN_INLINE float name(float x) { return name##f(x); }                                     \
  inline double name(double x) { return double(__kiln::name##l(x)); }
#define KILN_WIDE(name) extern "C" float name##f(float) noexcept; KILN_LONG(name)

KILN_1(tan) KILN_1(asin) KILN_1(acos) KILN_1(atan) KILN_2(atan2)
KILN_1(sinh) KILN_1(cosh) KILN_1(asinh) KILN_1(acosh) KILN_1(atanh)
KILN_1(expm1) KILN_WIDE(exp10) KILN_1(log2) KILN_WIDE(log10) KILN_1(log1p) KILN_1(logb)
KILN_1(sqrt) KILN_2(hypot) KILN_1(erf) KILN_1(erfc) KILN_1(j0) KILN_1(j1) KILN_1(y0) KILN_1(y1)
KILN_1(floor) KILN_1(ceil) KILN_1(trunc) KILN_1(round) KILN_1(rint) KILN_1(nearbyint)
KILN_1(fabs) KILN_2(copysign) KILN_2(fdim) KILN_2(fmod) KILN_2(remainder) KILN_2(nextafter)
KILN_LIBM(fma, KILN_XYZ, (x, y, z)) KILN_LIBM(remquo, KILN_XYQ, (x, y, q))
KILN_LIBM(ldexp, KILN_XN, (x, n)) KILN_LIBM(scalbn, KILN_XN, (x, n)) KILN_LIBM(scalbln, KILN_XL, (x, n))
KILN_LIBM(frexp, KILN_XE, (x, e)) KILN_LIBM(modf, KILN_XP, (x, p))

// These functions of a float have no branch and no call, so that loops vectorise.
namespace __kiln {
// nearest rounds a small float to an integer: adding 1.5 * 2^23 leaves it in the low bits.
__KILN_INLINE int nearest(float x) { return int(__bits<unsigned>(x + 12582912.0f) - 0x4b400000u); }

// exp_scaled is e^r * 2^n, for |r| <= ln(2)/2. Two factors reach subnormals and infinity.
__KILN_INLINE float exp_scaled(float r, int n) {
  float p = 1 / 2.0f + r * (1 / 6.0f + r * (1 / 24.0f + r * (1 / 120.0f + r * (1 / 720.0f + r * (1 / 5040.0f)))));
  unsigned half = n >> 1;
  return (1 + (r + r * r * p)) * __bits<float>((half + 127) << 23) * __bits<float>((n - half + 127) << 23);
}

// sin_turns is sin(2 pi t), for |t| <= 1/4.
__KILN_INLINE float sin_turns(float t) {
  float r = t * 6.28318531f, z = r * r;
  return r - r * z * (1 / 6.0f - z * (1 / 120.0f - z * (1 / 5040.0f - z * (1 / 362880.0f - z * (1 / 39916800.0f)))));
}
__KILN_INLINE float turns(float x) { return x * 0.159154943f - rintf(x * 0.159154943f); }

// ln(2) in two parts. The first is short, so that its small multiples are exact.
constexpr float ln2_high = 0.693359375f, ln2_low = -2.12194440e-4f;
}  // namespace __kiln

__KILN_INLINE float expf(float x) {
  float t = x < -104 ? 0 : x > 89 ? 89 : x;
  int n = __kiln::nearest(t * 1.44269504f);
  float y = __kiln::exp_scaled(t - n * __kiln::ln2_high - n * __kiln::ln2_low, n);
  return x < -104 ? 0 : y;
}

__KILN_INLINE float exp2f(float x) {
  float t = x < -151 ? 0 : x > 129 ? 129 : x;
  int n = __kiln::nearest(t);
  float y = __kiln::exp_scaled((t - n) * 0.693147181f, n);
  return x < -151 ? 0 : y;
}

__KILN_INLINE float logf(float x) {
  // x = 2^k (1 + f) with 1 + f in [sqrt(1/2), sqrt(2)), and log(1 + f) = 2 atanh(s).
  bool tiny = x < 1.17549435e-38f;
  unsigned b = __kiln::__bits<unsigned>(x * (tiny ? 8388608.0f : 1.0f));
  int e = int(b - 0x3f3504f3u) >> 23;
  float k = e - (tiny ? 23 : 0), f = __kiln::__bits<float>(b - (unsigned(e) << 23)) - 1;
  float s = f / (2 + f), z = s * s, h = f * f / 2;
  float rest = z * (2 / 3.0f + z * (2 / 5.0f + z * (2 / 7.0f + z * (2 / 9.0f))));
  float y = k * __kiln::ln2_high + (f - (h - (s * (h + rest) + k * __kiln::ln2_low)));
  y = x < __builtin_inff() ? y : x;
  y = x < 0 ? __builtin_nanf("") : y;
  return x == 0 ? -__builtin_inff() : y;
}

__KILN_INLINE float tanhf(float x) {
  float a = fabsf(x), z = a * a, pade = a - a * z * (315 + 14 * z) / (945 + z * (420 + 15 * z));
  return copysignf(a < 0.7f ? pade : 1 - 2 / (expf(2 * a) + 1), x);
}

// These fast functions have a GPU's domains, and its bounds on error.
__KILN_INLINE float __log2f(float x) { return logf(x) * 1.44269504f; }
__KILN_INLINE float __powf(float x, float y) { return exp2f(y * __log2f(x)); }
__KILN_INLINE float __cosf(float x) { return __kiln::sin_turns(0.25f - fabsf(__kiln::turns(x))); }
__KILN_INLINE float __sinf(float x) {
  float t = __kiln::turns(x);
  return __kiln::sin_turns(fabsf(t) > 0.25f ? copysignf(0.5f, t) - t : t);
}

#ifdef __KILN_FAST_MATH__
__KILN_INLINE float sinf(float x) { return __sinf(x); }
__KILN_INLINE float cosf(float x) { return __cosf(x); }
__KILN_INLINE float powf(float x, float y) { return __powf(x, y); }
#else
extern "C" float sinf(float) noexcept, cosf(float) noexcept, powf(float, float) noexcept;
#endif
KILN_OVERLOAD(exp, KILN_X, (x)) KILN_OVERLOAD(exp2, KILN_X, (x)) KILN_OVERLOAD(log, KILN_X, (x)) KILN_LONG(tanh)
KILN_OVERLOAD(sin, KILN_X, (x)) KILN_OVERLOAD(cos, KILN_X, (x)) KILN_OVERLOAD(pow, KILN_XY, (x, y))

// A whole power keeps the type of its base.
inline float pow(float x, int n) { return float(pow(double(x), double(n))); }
inline double pow(double x, int n) { return pow(x, double(n)); }
__KILN_INLINE double copysign(double x, float y) { return copysign(x, double(y)); }
__KILN_INLINE double copysign(float x, double y) { return copysign(double(x), y); }
__KILN_INLINE double nan(const char*) { return __builtin_nan(""); }
__KILN_INLINE float nanf(const char*) { return __builtin_nanf(""); }

// What libm has otherwise than a GPU, or as a macro, or not at all. f is the suffix of the C name.
// A minimum or maximum passes over a NaN, and takes -0 to be less than +0.
#define KILN_REAL(T, f, Bits)                                                                  \
  __KILN_INLINE T fmin##f(T x, T y) {                                                           \
    T both = __kiln::__bits<T>(__kiln::__bits<Bits>(x) | __kiln::__bits<Bits>(y));                   \
    return x == y ? both : x < y || y != y ? x : y;                                         \
  }                                                                                            \
  __KILN_INLINE T fmax##f(T x, T y) {                                                           \
    T both = __kiln::__bits<T>(__kiln::__bits<Bits>(x) & __kiln::__bits<Bits>(y));                   \
    return x == y ? both : x > y || y != y ? x : y;                                         \
  }                                                                                            \
  __KILN_INLINE T rsqrt##f(T x) { return 1 / sqrt(x); }                                         \
  __KILN_INLINE T fdivide##f(T x, T y) { return x / y; }                                        \
  __KILN_INLINE T abs(T x) { return fabs(x); }                                                  \
  __KILN_INLINE T min(T x, T y) { return fmin##f(x, y); }                                       \
  __KILN_INLINE T max(T x, T y) { return fmax##f(x, y); }                                       \
  __KILN_INLINE int isnan(T x) { return x != x; }                                               \
  __KILN_INLINE int isinf(T x) { return fabs(x) == T(__builtin_inf()); }                        \
  __KILN_INLINE int isfinite(T x) { return fabs(x) < T(__builtin_inf()); }                      \
  __KILN_INLINE int signbit(T x) { return int(__kiln::__bits<Bits>(x) >> (8 * sizeof x - 1)); }   \
  __KILN_INLINE int __isnan##f(T x) { return isnan(x); }                                        \
  __KILN_INLINE int __isinf##f(T x) { return isinf(x); }                                        \
  __KILN_INLINE int __finite##f(T x) { return isfinite(x); }                                    \
  __KILN_INLINE int __signbit##f(T x) { return signbit(x); }                                    \
  inline long lrint##f(T x) { return __kiln::__saturate<long>(rint(x)); }                        \
  inline long lround##f(T x) { return __kiln::__saturate<long>(round(x)); }                      \
  inline long long llrint##f(T x) { return lrint##f(x); }                                      \
  inline long long llround##f(T x) { return lround##f(x); }                                    \
  inline int ilogb##f(T x) { return x == 0 || x != x ? -__INT_MAX__ - 1 : __builtin_ilogb##f(x); } \
  inline void sincos##f(T x, T* s, T* c) { *s = sin(x), *c = cos(x); }
KILN_REAL(float, f, unsigned)
KILN_REAL(double, , __kiln::u64)

__KILN_INLINE float fmin(float x, float y) { return fminf(x, y); }
__KILN_INLINE float fmax(float x, float y) { return fmaxf(x, y); }
__KILN_INLINE float rsqrt(float x) { return rsqrtf(x); }
inline long lrint(float x) { return lrintf(x); }
inline long lround(float x) { return lroundf(x); }
inline long long llrint(float x) { return llrintf(x); }
inline long long llround(float x) { return llroundf(x); }
inline int ilogb(float x) { return ilogbf(x); }
inline void sincos(float x, float* s, float* c) { sincosf(x, s, c); }

// A signed and an unsigned argument are compared as unsigned.
#define KILN_MIXED(R, A, B)                                                                    \
  __KILN_INLINE R min(A x, B y) { return min((R)x, (R)y); }                                     \
  __KILN_INLINE R max(A x, B y) { return max((R)x, (R)y); }
#define KILN_ORDERED(prefix, T)                                                                \
  __KILN_INLINE T prefix##min(T x, T y) { return x < y ? x : y; }                               \
  __KILN_INLINE T prefix##max(T x, T y) { return x > y ? x : y; }
#define KILN_INTEGER(T)                                                                        \
  KILN_ORDERED(, T) KILN_ORDERED(, unsigned T)                                                 \
  KILN_MIXED(unsigned T, T, unsigned T) KILN_MIXED(unsigned T, unsigned T, T)                  \
  __KILN_INLINE T abs(T x) { return x < 0 ? 0 - (unsigned T)x : x; }
KILN_INTEGER(int) KILN_INTEGER(long) KILN_INTEGER(long long)
KILN_ORDERED(u, unsigned) KILN_ORDERED(ll, long long) KILN_ORDERED(ull, unsigned long long)
KILN_MIXED(double, float, double) KILN_MIXED(double, double, float)
__KILN_INLINE long labs(long x) { return abs(x); }
__KILN_INLINE long long llabs(long long x) { return abs(x); }

#undef KILN_OVERLOAD
#undef KILN_LIBM
#undef KILN_X
#undef KILN_XY
#undef KILN_XYZ
#undef KILN_XN
#undef KILN_XL
#undef KILN_XP
#undef KILN_XE
#undef KILN_XYQ
#undef KILN_1
#undef KILN_2
#undef KILN_LONG
#undef KILN_WIDE
#undef KILN_REAL
#undef KILN_MIXED
#undef KILN_ORDERED
#undef KILN_INTEGER

#include <kiln/special.h>

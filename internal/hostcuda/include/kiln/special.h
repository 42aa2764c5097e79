// The math functions that libm lacks, or has less accurately than CUDA promises. It is part of math.h.
#pragma once

namespace __kiln {
constexpr double pi = 3.141592653589793, pi_low = 1.2246467991473532e-16, half_root_pi = 0.886226925452758;
constexpr long double long_pi = 3.14159265358979323846264338327950288L;

// length is that of a vector. The squares of doubles neither overflow nor vanish in a long double.
template <class Wide, class T> Wide length(int n, const T* p) {
  Wide sum = 0;
  for (int i = 0; i < n; i++) {
    if (isinf(p[i])) return fabs(p[i]);
    sum += Wide(p[i]) * p[i];
  }
  return sizeof sum > sizeof(double) ? __builtin_sqrtl(sum) : sqrt(double(sum));
}

// bessel_i is the modified Bessel function of order 0 or 1, for x >= 0: by its power series, or
// by its asymptotic series where that converges far enough.
inline double bessel_i(int order, long double x) {
  if (!(x < 720)) return double(x * __builtin_inf());
  long double term = 1, sum = 1;
  for (int k = 1; __builtin_fabsl(term) > sum * 1e-19L; k++, sum += term)
    term *= x < 25 ? x * x / (4 * k * (k + order)) : ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * x);
  return double(sum * (x >= 25 ? __builtin_expl(x) / __builtin_sqrtl(2 * long_pi * x) : order ? x / 2 : 1));
}
}  // namespace __kiln

inline void sincospi(double x, double* sine, double* cosine) {
  // The reduction to |r| <= 1/4 is exact, and low is what rounding takes from pi * r.
  double turn = fabs(x) - 2 * floor(fabs(x) / 2), quarter = rint(2 * turn), r = turn - quarter / 2;
  double high = __kiln::opaque(r * __kiln::pi), low = fma(r, __kiln::pi, -high) + r * __kiln::pi_low;
  double s = sin(high) + low * cos(high), c = cos(high) - low * sin(high);
  *sine = copysign(1.0, x) * (quarter == 1 ? c : quarter == 2 ? 0 - s : quarter == 3 ? -c : s);
  *cosine = quarter == 1 ? 0 - s : quarter == 2 ? -c : quarter == 3 ? s : c;
}
inline double sinpi(double x) { double s, c; return sincospi(x, &s, &c), s; }
inline double cospi(double x) { double s, c; return sincospi(x, &s, &c), c; }
inline void sincospif(float x, float* sine, float* cosine) {
  double s, c;
  sincospi(double(x), &s, &c);
  *sine = float(s), *cosine = float(c);
}
inline void sincospi(float x, float* sine, float* cosine) { sincospif(x, sine, cosine); }

namespace __kiln {
// cube_root improves libm's by a step of Newton's method.
inline long double cube_root(double x) {
  long double y = __builtin_cbrt(x);
  return x == 0 || !isfinite(x) ? y : y + (x / (y * y) - y) / 3;
}
}  // namespace __kiln
inline double cbrt(double x) { return double(__kiln::cube_root(x)); }
inline double rcbrt(double x) { return double(1 / __kiln::cube_root(x)); }

inline double erfcx(double x) {
  long double w = x, term = 1, sum = 1;
  if (!(x > 26)) return double(__builtin_expl(w * w) * __builtin_erfcl(w));
  for (int k = 1; k < 10; k++) sum += term *= (0.5L - k) / (w * w);
  return double(sum / (w * __builtin_sqrtl(__kiln::long_pi)));
}

namespace __kiln {
// inverse_erf solves erf(x) = p, which is erfc(x) = q, for p in [0, 1]. Only the lesser of p and q
// need be exact. Newton's method starts from Winitzki's estimate, and takes logarithms in the tail.
inline double inverse_erf(double p, double q) {
  if (!(q > 0)) return q == 0 ? __builtin_inf() : __builtin_nan("");
  if (p < 1e-9) return p * half_root_pi;
  double w = log(q * (1 + p)), b = 4.33 + w / 2, x = p < 0.01 ? p * half_root_pi : sqrt(sqrt(b * b - w / 0.147) - b);
  for (int i = 0; i < 4; i++) {
    if (p <= 0.5) x -= (erf(x) - p) * exp(x * x) * half_root_pi;
    else if (q > 1e-290) x += log(erfc(x) / q) * erfc(x) * exp(x * x) * half_root_pi;
    else x += (log(erfcx(x)) - x * x - log(q)) * erfcx(x) * half_root_pi;
  }
  return x;
}
}  // namespace __kiln
inline double erfinv(double p) { return copysign(__kiln::inverse_erf(fabs(p), 1 - fabs(p)), p); }
inline double erfcinv(double q) { return q > 1 ? -__kiln::inverse_erf(q - 1, 2 - q) : __kiln::inverse_erf(1 - q, q); }
inline double normcdfinv(double p) { return 0 - 1.4142135623730951 * erfcinv(2 * p); }

inline double normcdf(double x) {
  // In the lower tail, the slope of erfc magnifies what rounding takes from x / sqrt(2).
  const double root_half = 0.7071067811865476, root_half_low = -4.833646656726457e-17;
  double t = __kiln::opaque(-x * root_half), low = fma(-x, root_half, -t) - x * root_half_low;
  return (erfc(t) - (t > 0 && t < 28 ? low * exp(-t * t) / __kiln::half_root_pi : 0)) / 2;
}

inline double cyl_bessel_i0(double x) { return __kiln::bessel_i(0, fabs(x)); }
inline double cyl_bessel_i1(double x) { return copysign(__kiln::bessel_i(1, fabs(x)), x); }

namespace __kiln {
extern "C" double jn(int, double) noexcept;
extern "C" double yn(int, double) noexcept;
}  // namespace __kiln
inline double jn(int n, double x) { return n < 0 ? __builtin_nan("") : __kiln::jn(n, x); }
inline double yn(int n, double x) { return n < 0 ? __builtin_nan("") : __kiln::yn(n, x); }
inline float jnf(int n, float x) { return float(jn(n, double(x))); }
inline float ynf(int n, float x) { return float(yn(n, double(x))); }
inline float jn(int n, float x) { return jnf(n, x); }
inline float yn(int n, float x) { return ynf(n, x); }
extern "C" double lgamma(double) noexcept;
extern "C" double tgamma(double) noexcept;

#define KILN_ROUNDED(name)                                                                     \
  inline float name##f(float x) { return float(name(double(x))); }                             \
  inline float name(float x) { return name##f(x); }
KILN_ROUNDED(sinpi) KILN_ROUNDED(cospi) KILN_ROUNDED(cbrt) KILN_ROUNDED(rcbrt) KILN_ROUNDED(lgamma) KILN_ROUNDED(tgamma)
KILN_ROUNDED(erfcx) KILN_ROUNDED(erfinv) KILN_ROUNDED(erfcinv) KILN_ROUNDED(normcdf) KILN_ROUNDED(normcdfinv)
KILN_ROUNDED(cyl_bessel_i0) KILN_ROUNDED(cyl_bessel_i1)
#undef KILN_ROUNDED

#define KILN_NORMS(T, f, Wide)                                                                 \
  inline T norm##f(int n, const T* p) { return T(__kiln::length<Wide>(n, p)); }                \
  inline T rnorm##f(int n, const T* p) { return T(1 / __kiln::length<Wide>(n, p)); }           \
  inline T rhypot##f(T x, T y) { T p[] = {x, y}; return rnorm##f(2, p); }                      \
  inline T norm3d##f(T x, T y, T z) { T p[] = {x, y, z}; return norm##f(3, p); }               \
  inline T rnorm3d##f(T x, T y, T z) { T p[] = {x, y, z}; return rnorm##f(3, p); }             \
  inline T norm4d##f(T x, T y, T z, T w) { T p[] = {x, y, z, w}; return norm##f(4, p); }       \
  inline T rnorm4d##f(T x, T y, T z, T w) { T p[] = {x, y, z, w}; return rnorm##f(4, p); }
KILN_NORMS(float, f, double)
KILN_NORMS(double, , long double)
#undef KILN_NORMS

// What the stand-in for <complex> takes from libcu++ on a GPU, made of C's complex numbers.
#ifndef _KILN_CORE_COMPLEX_H
#define _KILN_CORE_COMPLEX_H
namespace cuda {
namespace std {

template <class _T> struct __c_complex;
template <> struct __c_complex<float> { typedef __complex__ float __type; };
template <> struct __c_complex<double> { typedef __complex__ double __type; };

template <class _T> struct complex {
  typedef typename __c_complex<_T>::__type __type;
  __type __z;
  constexpr complex(_T __r, _T __i) : __z{__r, __i} {}
  constexpr complex(__type __value) : __z(__value) {}
  constexpr _T real() const { return __real__ __z; }
  constexpr _T imag() const { return __imag__ __z; }
};

#define _KILN_OPERATOR(result, op)                                                                              \
  template <class _T> constexpr result operator op(complex<_T> __a, complex<_T> __b) { return __a.__z op __b.__z; } \
  template <class _T> constexpr result operator op(complex<_T> __a, _T __b) { return __a.__z op __b; }          \
  template <class _T> constexpr result operator op(_T __a, complex<_T> __b) { return __a op __b.__z; }
_KILN_OPERATOR(complex<_T>, +) _KILN_OPERATOR(complex<_T>, -) _KILN_OPERATOR(complex<_T>, *) _KILN_OPERATOR(complex<_T>, /)
_KILN_OPERATOR(bool, ==) _KILN_OPERATOR(bool, !=)
#undef _KILN_OPERATOR

template <class _T> constexpr _T (real)(complex<_T> __z) { return __z.real(); }
template <class _T> constexpr _T (imag)(complex<_T> __z) { return __z.imag(); }
template <class _T> constexpr _T (norm)(complex<_T> __z) { return __z.real() * __z.real() + __z.imag() * __z.imag(); }
template <class _T> constexpr complex<_T> (conj)(complex<_T> __z) { return {__z.real(), -__z.imag()}; }
template <class _T> complex<_T> (polar)(_T __r, _T __angle) { return {__r * ::cos(__angle), __r * ::sin(__angle)}; }

#define _KILN_OF(single, twice, name)                                                  \
  inline single (name)(complex<float> __z) { return __builtin_c##name##f(__z.__z); }   \
  inline twice (name)(complex<double> __z) { return __builtin_c##name(__z.__z); }
#define _KILN_MAP(name) _KILN_OF(complex<float>, complex<double>, name)
_KILN_OF(float, double, abs) _KILN_OF(float, double, arg) _KILN_MAP(proj) _KILN_MAP(exp) _KILN_MAP(log) _KILN_MAP(sqrt)
_KILN_MAP(sin) _KILN_MAP(cos) _KILN_MAP(tan) _KILN_MAP(asin) _KILN_MAP(acos) _KILN_MAP(atan)
_KILN_MAP(sinh) _KILN_MAP(cosh) _KILN_MAP(tanh) _KILN_MAP(asinh) _KILN_MAP(acosh) _KILN_MAP(atanh)
#undef _KILN_MAP
#undef _KILN_OF
template <class _T> complex<_T> (log10)(complex<_T> __z) { return (log)(__z) / _T(2.302585092994045684); }
inline complex<float> (pow)(complex<float> __a, complex<float> __b) { return __builtin_cpowf(__a.__z, __b.__z); }
inline complex<double> (pow)(complex<double> __a, complex<double> __b) { return __builtin_cpow(__a.__z, __b.__z); }

}
}
#endif

// Binary formats that are narrower than a float, with _E bits of exponent and _M of fraction.
#pragma once

namespace __kiln {
template <int _E, int _M> struct __format {
  static constexpr int __bias = (1 << (_E - 1)) - 1;
  static constexpr unsigned __sign = 1u << (_E + _M), __infinity = __sign - (1u << _M), __nan = __sign - 1;

  // __encode rounds a float or a double, whose bits are a _U, of which _P are the fraction. A number
  // beyond the code __largest gives the code __beyond, unless it is rounded towards zero.
  template <class _U, int _P, class _F>
  static unsigned __encode(_F __x, __rounding __m, unsigned __largest, unsigned __beyond) {
    constexpr int __top = 8 * sizeof(_U) - 1, __least = (1 << (__top - _P - 1)) - __bias;
    const _U __b = __bits<_U>(fabs(__x)), __one = 1;
    const bool __negative = ::signbit(__x), __away = __m == (__negative ? __rd : __ru);
    // Exponents have the source's bias, and __least is that of this format's subnormals.
    const int __e = __b >> _P ? int(__b >> _P) : 1, __kept = __e > __least ? __e : __least;
    const int __shift = __kept - __e > _M + 2 ? _P + 2 : _P - _M + __kept - __e;
    const _U __digits = __b - (_U(__e - 1) << _P), __lost = (__one << __shift) - 1;
    const _U __up = __m == __rn ? __lost / 2 + (__digits >> __shift & 1) : __away ? __lost : 0;
    const unsigned __code = ((__kept - __least) << _M) + unsigned((__digits + __up) >> __shift);
    const unsigned __end = __m == __rn || __away || ::isinf(__x) ? __beyond : __largest;
    return __x != __x ? __nan : (__code > __largest ? __end : __code) | (__negative ? __sign : 0);
  }
  static unsigned __from(float __x, __rounding __m = __rn, unsigned __largest = __infinity - 1, unsigned __beyond = __infinity) {
    return __encode<unsigned, 23>(__x, __m, __largest, __beyond);
  }
  static unsigned __from(double __x, __rounding __m = __rn, unsigned __largest = __infinity - 1, unsigned __beyond = __infinity) {
    return __encode<unsigned long long, 52>(__x, __m, __largest, __beyond);
  }

  // __value takes the codes from __special on for infinity and NaNs.
  static float __value(unsigned __code, unsigned __special = __infinity) {
    if (_E == 8) return __bits<float>(__code << (23 - _M));
    const unsigned __rest = __code & (__sign - 1), __wide = __rest << (23 - _M);
    const float __small = int(__rest) * (1.0f / (1 << (_E == 8 ? 0 : __bias - 1 + _M)));
    const unsigned __large = __rest >= __special ? __wide | 0x7f800000 : __wide + ((127 - __bias) << 23);
    return __bits<float>((__rest >> _M ? __large : __bits<unsigned>(__small)) | (__code & __sign) << (31 - _E - _M));
  }
};

// These round to a double with an odd last digit if they must round, so that a second rounding is as good as one.
template <class _I> double __odd(_I __n) {
  return fabs(double(__n)) < 9007199254740992.0 ? double(__n) : double(_I((__n | ((__n & 0x7ff) + 0x7ff)) & ~_I(0x7ff)));
}
inline double __odd_sum(double __a, double __b) {
  const double __sum = __a + __b, __part = __sum - __a, __error = (__a - (__sum - __part)) + (__b - __part);
  return fabs(__error) > 0 ? __bits<double>((__bits<long long>(__sum) - ((__error < 0) != (__sum < 0))) | 1) : __sum;
}
}  // namespace __kiln

#ifndef _KILN_CONFIG_H
#define _KILN_CONFIG_H
// Shared by the stand-ins. Their own names are all reserved ones, and min and max stand in
// parentheses, so that a program's macros cannot reach into them.

#define _KILN_FN __device__ constexpr
#if __cplusplus >= 201402L
#define _KILN_FN14 __device__ constexpr
#else
#define _KILN_FN14 __device__ inline
#endif

// A function that yields to a program's own function of the same name, and costs nothing unless called.
#define _KILN_WEAK template <class = void> _KILN_FN14

// A constant object whose address device code may take.
#define _KILN_TAG static __device__ constexpr

// A template parameter that removes the overload unless the condition holds.
#define _KILN_IF(...) typename ::__kiln::__enable<(__VA_ARGS__)>::type = 0

// A function body of one expression, which also gives the result type.
#define _KILN_RETURNS(...) ->decltype(__VA_ARGS__) { return __VA_ARGS__; }

// An infinity or a NaN, from its bits. NVRTC before 12.4 has no such cast, but divides by zero.
#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 4
#define _KILN_FLOAT(type, bits, dividend) ((type)dividend / (type)0)
#else
#define _KILN_FLOAT(type, bits, dividend) (__builtin_bit_cast(type, bits))
#endif

// Applies a macro to every integer type but bool.
#define _KILN_INTEGERS(f)                                                                              \
  f(char) f(signed char) f(unsigned char) f(short) f(unsigned short) f(int) f(unsigned) f(long)        \
  f(unsigned long) f(long long) f(unsigned long long) f(wchar_t) f(char16_t) f(char32_t) _KILN_CHAR8(f) \
  _KILN_INT128(f)
#ifdef __cpp_char8_t
#define _KILN_CHAR8(f) f(char8_t)
#else
#define _KILN_CHAR8(f)
#endif
#ifdef __CUDACC_RTC_INT128__
#define _KILN_INT128(f) f(__int128) f(unsigned __int128)
#else
#define _KILN_INT128(f)
#endif

namespace __kiln {
template <bool> struct __enable {};
template <> struct __enable<true> { typedef int type; };
}
#endif

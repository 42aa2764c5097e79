#ifndef _KILN_STDINT_H
#define _KILN_STDINT_H
#include <__kiln_minmax.h>
#include <__kiln_redefine.h>

// The toolkit's headers declare these types too, so each must be the very type that they choose.
#define _KILN_INTS(bits, type)                                            \
  typedef signed type int##bits##_t, int_least##bits##_t, int_fast##bits##_t; \
  typedef unsigned type uint##bits##_t, uint_least##bits##_t, uint_fast##bits##_t;
_KILN_INTS(8, char)
_KILN_INTS(16, short)
_KILN_INTS(32, int)
_KILN_INTS(64, long long)
#undef _KILN_INTS
typedef int64_t intptr_t, intmax_t;
typedef uint64_t uintptr_t, uintmax_t;

#define INT8_MIN (-INT8_MAX - 1)
#define INT8_MAX 127
#define UINT8_MAX 255
#define INT_LEAST8_MIN INT8_MIN
#define INT_LEAST8_MAX INT8_MAX
#define UINT_LEAST8_MAX UINT8_MAX
#define INT_FAST8_MIN INT8_MIN
#define INT_FAST8_MAX INT8_MAX
#define UINT_FAST8_MAX UINT8_MAX
#define INT8_C(n) n
#define UINT8_C(n) n

#define INT16_MIN (-INT16_MAX - 1)
#define INT16_MAX 32767
#define UINT16_MAX 65535
#define INT_LEAST16_MIN INT16_MIN
#define INT_LEAST16_MAX INT16_MAX
#define UINT_LEAST16_MAX UINT16_MAX
#define INT_FAST16_MIN INT16_MIN
#define INT_FAST16_MAX INT16_MAX
#define UINT_FAST16_MAX UINT16_MAX
#define INT16_C(n) n
#define UINT16_C(n) n

#define INT32_MIN (-INT32_MAX - 1)
#define INT32_MAX 2147483647
#define UINT32_MAX 4294967295U
#define INT_LEAST32_MIN INT32_MIN
#define INT_LEAST32_MAX INT32_MAX
#define UINT_LEAST32_MAX UINT32_MAX
#define INT_FAST32_MIN INT32_MIN
#define INT_FAST32_MAX INT32_MAX
#define UINT_FAST32_MAX UINT32_MAX
#define INT32_C(n) n
#define UINT32_C(n) n##U

#define INT64_MIN (-INT64_MAX - 1)
#define INT64_MAX 9223372036854775807LL
#define UINT64_MAX 18446744073709551615ULL
#define INT_LEAST64_MIN INT64_MIN
#define INT_LEAST64_MAX INT64_MAX
#define UINT_LEAST64_MAX UINT64_MAX
#define INT_FAST64_MIN INT64_MIN
#define INT_FAST64_MAX INT64_MAX
#define UINT_FAST64_MAX UINT64_MAX
#define INT64_C(n) n##LL
#define UINT64_C(n) n##ULL

#define INTPTR_MIN INT64_MIN
#define INTPTR_MAX INT64_MAX
#define UINTPTR_MAX UINT64_MAX
#define INTMAX_MIN INT64_MIN
#define INTMAX_MAX INT64_MAX
#define UINTMAX_MAX UINT64_MAX
#define INTMAX_C(n) n##LL
#define UINTMAX_C(n) n##ULL

#define PTRDIFF_MIN (-PTRDIFF_MAX - 1)
#define SIG_ATOMIC_MIN INT32_MIN
#define SIG_ATOMIC_MAX INT32_MAX
#define WINT_MIN 0U
#ifdef __LP64__
#define PTRDIFF_MAX 9223372036854775807L
#define SIZE_MAX 18446744073709551615UL
#define WINT_MAX UINT32_MAX
#if L'\0' - 1 < 0
#define WCHAR_MIN INT32_MIN
#define WCHAR_MAX INT32_MAX
#else
#define WCHAR_MIN 0U
#define WCHAR_MAX UINT32_MAX
#endif
#else
#define PTRDIFF_MAX INT64_MAX
#define SIZE_MAX UINT64_MAX
#define WINT_MAX UINT16_MAX
#define WCHAR_MIN 0
#define WCHAR_MAX UINT16_MAX
#endif
#endif

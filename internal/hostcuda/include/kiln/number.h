// What the math functions and the intrinsics share.
#pragma once
#include <kiln/core.h>

// Starts a function of newer GPUs. It yields to one that the source defines for older ones.
#define __KILN_WEAK template <class = void> inline

namespace __kiln {
typedef long long i64;
typedef unsigned long long u64;

template <class T> struct same { typedef T type; };

template <class To, class From> __KILN_INLINE To __bits(From x) { return __builtin_bit_cast(To, x); }

// opaque hides where a value came from, so that no multiplication and addition are fused across it.
template <class T> __KILN_INLINE T opaque(T x) {
#ifdef __x86_64__
  __asm("" : "+x"(x));
#else
  __asm("" : "+w"(x));
#endif
  return x;
}

// __saturate converts to an integer as a GPU does: towards zero, and to the nearest end if out of
// range. A NaN gives 0, or only the top bit if either type has 64 bits.
template <class I, class F> __KILN_INLINE I __saturate(F x) {
  constexpr u64 top = 1ull << (8 * sizeof(I) - 1);
  constexpr I least = I(-1) < 0 ? I(top) : 0, most = I(~least);
  return x != x                                ? I(sizeof(I) == 8 || sizeof(F) == 8 ? top : 0)
         : x <= F(least)                      ? least
         : x >= F(top) * (least == 0 ? 2 : 1) ? most
                                               : I(x);
}
}  // namespace __kiln

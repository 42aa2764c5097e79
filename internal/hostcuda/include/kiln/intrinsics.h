// CUDA's intrinsics for one thread.
#pragma once
#include <kiln/math.h>

#include <kiln/packed.h>
#include <kiln/refused.h>
#include <kiln/rounding.h>

__KILN_INLINE int __float_as_int(float x) { return __kiln::__bits<int>(x); }
__KILN_INLINE unsigned __float_as_uint(float x) { return __kiln::__bits<unsigned>(x); }
__KILN_INLINE float __int_as_float(int x) { return __kiln::__bits<float>(x); }
__KILN_INLINE float __uint_as_float(unsigned x) { return __kiln::__bits<float>(x); }
__KILN_INLINE long long __double_as_longlong(double x) { return __kiln::__bits<long long>(x); }
__KILN_INLINE double __longlong_as_double(long long x) { return __kiln::__bits<double>(x); }
__KILN_INLINE int __double2hiint(double x) { return int(__double_as_longlong(x) >> 32); }
__KILN_INLINE int __double2loint(double x) { return int(__double_as_longlong(x)); }

namespace __kiln {
__KILN_INLINE u64 joined(unsigned high, unsigned low) { return u64(high) << 32 | low; }
}  // namespace __kiln
__KILN_INLINE double __hiloint2double(int high, int low) { return __kiln::__bits<double>(__kiln::joined(high, low)); }

__KILN_INLINE int __popc(unsigned x) { return __builtin_popcount(x); }
__KILN_INLINE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
__KILN_INLINE int __clz(int x) { return x ? __builtin_clz(x) : 32; }
__KILN_INLINE int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
__KILN_INLINE int __ffs(int x) { return __builtin_ffs(x); }
__KILN_INLINE int __ffsll(long long x) { return __builtin_ffsll(x); }
__KILN_INLINE unsigned short __nv_bswap16(unsigned short x) { return __builtin_bswap16(x); }
__KILN_INLINE unsigned __nv_bswap32(unsigned x) { return __builtin_bswap32(x); }
__KILN_INLINE unsigned long long __nv_bswap64(unsigned long long x) { return __builtin_bswap64(x); }

__KILN_INLINE unsigned __brev(unsigned x) {
  x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
  x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
  return __builtin_bswap32((x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f));
}
__KILN_INLINE unsigned long long __brevll(unsigned long long x) { return __kiln::joined(__brev(unsigned(x)), __brev(x >> 32)); }

inline unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
  unsigned word = 0;
  for (int i = 0; i < 4; i++) word |= unsigned(__kiln::joined(y, x) >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return word;
}

// __fns finds the offset'th set bit from base on, downwards if offset is negative.
inline unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return base < 32 && mask >> base & 1 ? base : ~0u;
  for (int step = offset < 0 ? -1 : 1; base < 32; base += step)
    if (mask >> base & 1 && (offset -= step) == 0) return base;
  return ~0u;
}

__KILN_INLINE unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned n) { return __kiln::joined(high, low) << min(n, 32u) >> 32; }
__KILN_INLINE unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned n) { return unsigned(__kiln::joined(high, low) >> min(n, 32u)); }
__KILN_INLINE unsigned __funnelshift_l(unsigned low, unsigned high, unsigned n) { return __funnelshift_lc(low, high, n & 31); }
__KILN_INLINE unsigned __funnelshift_r(unsigned low, unsigned high, unsigned n) { return __funnelshift_rc(low, high, n & 31); }

__KILN_INLINE int __mul24(int x, int y) { return unsigned(int(unsigned(x) << 8) >> 8) * (int(unsigned(y) << 8) >> 8); }
__KILN_INLINE unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
__KILN_INLINE int __mulhi(int x, int y) { return __kiln::i64(x) * y >> 32; }
__KILN_INLINE unsigned __umulhi(unsigned x, unsigned y) { return __kiln::u64(x) * y >> 32; }
__KILN_INLINE long long __mul64hi(long long x, long long y) { return __int128_t(x) * y >> 64; }
__KILN_INLINE unsigned long long __umul64hi(unsigned long long x, unsigned long long y) { return __uint128_t(x) * y >> 64; }
__KILN_INLINE int __hadd(int x, int y) { return (x & y) + ((x ^ y) >> 1); }
__KILN_INLINE int __rhadd(int x, int y) { return (x | y) - ((x ^ y) >> 1); }
__KILN_INLINE unsigned __uhadd(unsigned x, unsigned y) { return (x & y) + ((x ^ y) >> 1); }
__KILN_INLINE unsigned __urhadd(unsigned x, unsigned y) { return (x | y) - ((x ^ y) >> 1); }
__KILN_INLINE unsigned __sad(int x, int y, unsigned sum) { return sum + max(x, y) - min(x, y); }
__KILN_INLINE unsigned __usad(unsigned x, unsigned y, unsigned sum) { return sum + max(x, y) - min(x, y); }

// The fast functions that math.h does not need itself.
__KILN_INLINE float __saturatef(float x) { return x > 1 ? 1 : x > 0 ? x : 0; }
__KILN_INLINE float __fdividef(float x, float y) { return x / (fabs(y) > 8.50705917e37f ? y * __builtin_inff() : y); }
__KILN_INLINE float __expf(float x) { return expf(x); }
__KILN_INLINE float __exp10f(float x) { return exp2f(x * 3.32192809f); }
__KILN_INLINE float __logf(float x) { return logf(x); }
__KILN_INLINE float __log10f(float x) { return logf(x) * 0.434294482f; }
__KILN_INLINE float __tanf(float x) { return __sinf(x) / __cosf(x); }
__KILN_INLINE float __tanhf(float x) { return tanhf(x); }
__KILN_INLINE void __sincosf(float x, float* s, float* c) { *s = __sinf(x), *c = __cosf(x); }

// The threads of a block share one thread of the host. A loop that has a fence may be waiting for one of them.
__KILN_INLINE void __threadfence_block() { __atomic_signal_fence(__ATOMIC_SEQ_CST), __kiln::__yield(false); }
__KILN_INLINE void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST), __kiln::__yield(false); }
__KILN_INLINE void __threadfence_system() { __threadfence(); }

// Loads and stores with a hint for the cache. Those that pass a GPU's first cache see what other
// blocks have stored, so they are never hoisted out of a loop.
#define KILN_LOAD(name, first) template <class T> __KILN_INLINE T name(const T* p) { first; return *p; }
#define KILN_STORE(name) template <class T> __KILN_INLINE void name(T* p, typename __kiln::same<T>::type x) { *p = x; }
KILN_LOAD(__ldg, ) KILN_LOAD(__ldca, ) KILN_LOAD(__ldcs, ) KILN_LOAD(__ldlu, )
KILN_LOAD(__ldcg, __threadfence_block()) KILN_LOAD(__ldcv, __threadfence_block())
KILN_STORE(__stwb) KILN_STORE(__stcg) KILN_STORE(__stcs) KILN_STORE(__stwt)
#undef KILN_LOAD
#undef KILN_STORE

// To sleep is to wait for another thread.
inline void __nanosleep(unsigned) { __kiln::__yield(true); }
inline void __prof_trigger(int) {}

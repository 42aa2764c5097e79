// What the lanes of a warp do together.
#pragma once
#include <kiln/math.h>

namespace __kiln {
template <class T> __KILN_INLINE u64 word(T x) {
  u64 w = 0;
  __builtin_memcpy(&w, &x, sizeof x);
  return w;
}

// shuffled is the x of another lane, or the caller's own if that lane took no part.
template <class T> __KILN_INLINE T shuffled(unsigned mask, T x, unsigned from) {
  __meeting m = __meet(mask, word(x));
  if (m.__came >> from & 1) __builtin_memcpy(&x, &m.__values[from], sizeof x);
  return x;
}

// The lanes that shuffles read. A width splits the warp into segments, and only xor sees into an earlier one.
inline unsigned segment(int width) { return __lane() & (32 - width); }
inline unsigned lane_at(unsigned i, int width) { return segment(width) | (i & 31 & ~(32 - width)); }
inline unsigned lane_unless_past(unsigned i, int width) { return i <= lane_at(31, width) ? i : __lane(); }
inline unsigned lane_up(unsigned n, int width) { return __lane() >= segment(width) + n % 32 ? __lane() - n % 32 : __lane(); }
inline unsigned lane_down(unsigned n, int width) { return lane_unless_past(__lane() + n % 32, width); }
inline unsigned lane_xor(unsigned n, int width) { return lane_unless_past(__lane() ^ n % 32, width); }

// peers has the lanes that came, and those of them that gave a value.
struct peers { unsigned all, same; };
__KILN_INLINE peers matching(unsigned mask, u64 given, u64 sought) {
  __meeting m = __meet(mask, given);
  unsigned same = 0;
  for (int i = 0; i < 32; i++) same |= unsigned(m.__values[i] == sought) << i;
  return {m.__came, same & m.__came};
}

template <class T, class F> __KILN_INLINE T reduced(unsigned mask, T x, F combine) {
  __meeting m = __meet(mask, word(x));
  for (unsigned rest = m.__came & ~(1u << __lane()); rest; rest &= rest - 1) x = combine(x, T(m.__values[__builtin_ctz(rest)]));
  return x;
}
}  // namespace __kiln

__KILN_INLINE void __syncwarp(unsigned mask = ~0u) { __kiln::__meet(mask, 0); }
__KILN_INLINE unsigned __activemask() { return __kiln::__active(); }
inline unsigned __ballot_sync(unsigned mask, int vote) { return __kiln::matching(mask, vote != 0, true).same; }
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
inline int __uni_sync(unsigned mask, int vote) { return __kiln::matching(mask, vote != 0, vote == 0).same == 0; }

#define KILN_SHUFFLE(T, name, Index, lane)                                                     \
  __KILN_INLINE T name(unsigned mask, T x, Index i, int width = 32) { return __kiln::shuffled(mask, x, __kiln::lane(i, width)); }
#define KILN_WARP(T)                                                                           \
  KILN_SHUFFLE(T, __shfl_sync, int, lane_at) KILN_SHUFFLE(T, __shfl_xor_sync, int, lane_xor)   \
  KILN_SHUFFLE(T, __shfl_up_sync, unsigned, lane_up) KILN_SHUFFLE(T, __shfl_down_sync, unsigned, lane_down) \
  inline unsigned __match_any_sync(unsigned mask, T x) { return __kiln::matching(mask, __kiln::word(x), __kiln::word(x)).same; } \
  inline unsigned __match_all_sync(unsigned mask, T x, int* alike) {                           \
    __kiln::peers p = __kiln::matching(mask, __kiln::word(x), __kiln::word(x));                \
    return (*alike = p.same == p.all) ? p.all : 0;                                             \
  }
KILN_WARP(int) KILN_WARP(unsigned) KILN_WARP(long) KILN_WARP(unsigned long)
KILN_WARP(long long) KILN_WARP(unsigned long long) KILN_WARP(float) KILN_WARP(double)

#define KILN_REDUCE(T, name, result)                                                           \
  __KILN_WEAK T __reduce_##name##_sync(unsigned mask, T x) { return __kiln::reduced(mask, x, [](T a, T b) -> T { return result; }); }
KILN_REDUCE(int, add, 0u + a + b) KILN_REDUCE(int, min, min(a, b)) KILN_REDUCE(int, max, max(a, b))
KILN_REDUCE(unsigned, add, a + b) KILN_REDUCE(unsigned, min, min(a, b)) KILN_REDUCE(unsigned, max, max(a, b))
KILN_REDUCE(unsigned, and, a & b) KILN_REDUCE(unsigned, or, a | b) KILN_REDUCE(unsigned, xor, a ^ b)

#undef KILN_SHUFFLE
#undef KILN_WARP
#undef KILN_REDUCE

// Intrinsics on the bytes or half words of a word, and their kin for whole words. It is part of intrinsics.h.
#pragma once

namespace __kiln {
// part is an element of a word that is packed with values of type T.
template <class T> __KILN_INLINE int part(unsigned word, unsigned i) { return T(word >> 8 * sizeof(T) * i); }

// limited is the value of a type narrower than int that is nearest to x.
template <class T> __KILN_INLINE int limited(int x) {
  constexpr int span = 1 << 8 * sizeof(T), least = T(-1) < 0 ? -span / 2 : 0;
  return min(max(x, least), least + span - 1);
}

// The operations on elements are cases of one function, which parses much sooner than one for each.
enum elementwise { v_add, v_sub, v_adds, v_subs, v_avg, v_hadd, v_absdiff, v_abss, v_max, v_min, v_eq, v_ne, v_lt, v_le, v_gt, v_ge };

template <class T> __KILN_INLINE int element(elementwise op, int x, int y) {
  switch (op) {
    case v_add: return x + y;
    case v_sub: return x - y;
    case v_adds: return limited<T>(x + y);
    case v_subs: return limited<T>(x - y);
    case v_avg: return (x + y + (x + y < 0 ? -1 : 1)) / 2;
    case v_hadd: return (x + y) / 2;
    case v_absdiff: return abs(x - y);
    case v_abss: return limited<T>(abs(x));
    case v_max: return max(x, y);
    case v_min: return min(x, y);
    case v_eq: return -(x == y);
    case v_ne: return -(x != y);
    case v_lt: return -(x < y);
    case v_le: return -(x <= y);
    case v_gt: return -(x > y);
    default: return -(x >= y);
  }
}

// packed applies an operation to each pair of elements, and keeps the bits of a mask of each result.
template <class T> __KILN_INLINE unsigned packed(elementwise op, unsigned x, unsigned y, unsigned mask = (1 << 8 * sizeof(T)) - 1) {
  unsigned word = 0;
  for (unsigned i = 0; i < 4 / sizeof(T); i++) word |= (element<T>(op, part<T>(x, i), part<T>(y, i)) & mask) << 8 * sizeof(T) * i;
  return word;
}

// dot adds to sum the products of x's elements with y's, from the first given.
template <class X, class Y> __KILN_INLINE unsigned dot(unsigned x, unsigned y, unsigned first, unsigned sum) {
  for (unsigned i = 0; i < 4 / sizeof(X); i++) sum += part<X>(x, i) * part<Y>(y, first + i);
  return sum;
}
}  // namespace __kiln

#define KILN_V(name, T, op) inline unsigned __v##name(unsigned x, unsigned y) { return __kiln::packed<T>(__kiln::v_##op, x, y); }
#define KILN_COMPARE(name, T, op)                                                              \
  KILN_V(cmp##name, T, op)                                                                     \
  inline unsigned __vset##name(unsigned x, unsigned y) { return __kiln::packed<T>(__kiln::v_##op, x, y, 1); }
// s is the letter for T's sign, and n the number of elements. U is T without a sign.
#define KILN_SIGNED(s, n, T, U)                                                                \
  KILN_V(avg##s##n, T, avg) KILN_V(absdiff##s##n, T, absdiff) KILN_V(max##s##n, T, max) KILN_V(min##s##n, T, min) \
  KILN_COMPARE(lt##s##n, T, lt) KILN_COMPARE(le##s##n, T, le) KILN_COMPARE(gt##s##n, T, gt) KILN_COMPARE(ge##s##n, T, ge) \
  inline unsigned __vsad##s##n(unsigned x, unsigned y) { return __kiln::dot<U, unsigned char>(__vabsdiff##s##n(x, y), 0x01010101, 0, 0); }
#define KILN_PACKED(n, S, U)                                                                   \
  KILN_SIGNED(s, n, S, U) KILN_SIGNED(u, n, U, U) KILN_COMPARE(eq##n, U, eq) KILN_COMPARE(ne##n, U, ne) \
  KILN_V(add##n, U, add) KILN_V(addss##n, S, adds) KILN_V(addus##n, U, adds) KILN_V(haddu##n, U, hadd) \
  KILN_V(sub##n, U, sub) KILN_V(subss##n, S, subs) KILN_V(subus##n, U, subs)                   \
  inline unsigned __vabs##n(unsigned x) { return __vabsdiffs##n(x, 0); }                       \
  inline unsigned __vabsss##n(unsigned x) { return __kiln::packed<S>(__kiln::v_abss, x, 0); }  \
  inline unsigned __vneg##n(unsigned x) { return __vsub##n(0, x); }                            \
  inline unsigned __vnegss##n(unsigned x) { return __vsubss##n(0, x); }
KILN_PACKED(2, short, unsigned short)
KILN_PACKED(4, signed char, unsigned char)

#define KILN_DOT(name, T, X, Y, VectorX, VectorY, first)                                       \
  __KILN_INLINE T name(T x, T y, T sum) { return __kiln::dot<X, Y>(x, y, first, sum); }         \
  __KILN_INLINE T name(VectorX x, VectorY y, T sum) { return name(__kiln::__bits<T>(x), __kiln::__bits<T>(y), sum); }
#define KILN_DOTS(T, Short, Char, Short2, Char4)                                               \
  KILN_DOT(__dp4a, T, Char, Char, Char4, Char4, 0)                                             \
  KILN_DOT(__dp2a_lo, T, Short, Char, Short2, Char4, 0) KILN_DOT(__dp2a_hi, T, Short, Char, Short2, Char4, 2)
KILN_DOTS(int, short, signed char, short2, char4)
KILN_DOTS(unsigned, unsigned short, unsigned char, ushort2, uchar4)

// The intrinsics for dynamic programming. pick is a minimum or a maximum, and relu the latter.
#define KILN_PICK(m, kind, T, pick, add)                                                       \
  inline T __vi##m##3_##kind(T x, T y, T z) { return pick(pick(x, y), z); }                    \
  inline T __viadd##m##_##kind(T x, T y, T z) { return pick(T(add), z); }
#define KILN_RELU(m, kind, T, pick, relu)                                                      \
  inline T __vi##m##_##kind##_relu(T x, T y) { return relu(pick(x, y), 0); }                   \
  inline T __vi##m##3_##kind##_relu(T x, T y, T z) { return relu(__vi##m##3_##kind(x, y, z), 0); } \
  inline T __viadd##m##_##kind##_relu(T x, T y, T z) { return relu(__viadd##m##_##kind(x, y, z), 0); }
#define KILN_PICKS(m, s, T)                                                                    \
  KILN_PICK(m, s##32, T, m, 0u + x + y) KILN_PICK(m, s##16x2, unsigned, __v##m##s##2, __vadd2(x, y)) \
  inline T __vib##m##_##s##32(T x, T y, bool* first) { return *first = m(x, y) == x, m(x, y); } \
  inline unsigned __vib##m##_##s##16x2(unsigned x, unsigned y, bool* high, bool* low) {        \
    unsigned picked = __v##m##s##2(x, y);                                                      \
    return *high = (picked ^ x) >> 16 == 0, *low = (picked ^ x) << 16 == 0, picked;            \
  }
KILN_PICKS(max, s, int) KILN_PICKS(max, u, unsigned) KILN_PICKS(min, s, int) KILN_PICKS(min, u, unsigned)
KILN_RELU(max, s32, int, max, max) KILN_RELU(max, s16x2, unsigned, __vmaxs2, __vmaxs2)
KILN_RELU(min, s32, int, min, max) KILN_RELU(min, s16x2, unsigned, __vmins2, __vmaxs2)

#undef KILN_V
#undef KILN_COMPARE
#undef KILN_SIGNED
#undef KILN_PACKED
#undef KILN_DOT
#undef KILN_DOTS
#undef KILN_PICK
#undef KILN_RELU
#undef KILN_PICKS

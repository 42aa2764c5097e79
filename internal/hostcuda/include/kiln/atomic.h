// CUDA's atomic functions. As there, they order no other access to memory.
#pragma once
#include <kiln/math.h>

namespace __kiln {
// polled passes on the result of an operation. A thread may be waiting for another, above all if it changed nothing.
template <class T> __KILN_INLINE T polled(T old, bool unchanged) {
  __yield(unchanged);
  return old;
}

// __update replaces *p with what a function makes of it and x, and returns the old value.
template <class T> __KILN_INLINE T __update(T* p, T x, T (*next)(T, T)) {
  T old, value;
  __atomic_load(p, &old, __ATOMIC_RELAXED);
  do value = next(old, x);
  while (__builtin_memcmp(&value, &old, sizeof old) != 0 && !__atomic_compare_exchange(p, &old, &value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  return polled(old, false);  // Most minimums change nothing, and do not wait.
}

template <class T> __KILN_INLINE T exchange(T* p, T x) {
  T old;
  __atomic_exchange(p, &x, &old, __ATOMIC_RELAXED);
  return polled(old, old == x);
}

template <class T> __KILN_INLINE T compare_exchange(T* p, T old, T x) {
  bool swapped = __atomic_compare_exchange_n(p, &old, x, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return polled(old, !swapped || old == x);
}

template <class T> T sum(T old, T x) { return old + x; }
inline unsigned increment(unsigned old, unsigned last) { return old >= last ? 0 : old + 1; }
inline unsigned decrement(unsigned old, unsigned last) { return old == 0 || old > last ? last : old - 1; }
}  // namespace __kiln

// The three scopes are alike here.
#define KILN_SCOPES(T, name, params, ...)                                                      \
  inline T atomic##name params { return __VA_ARGS__; }                                         \
  inline T atomic##name##_block params { return __VA_ARGS__; }                                 \
  inline T atomic##name##_system params { return __VA_ARGS__; }
#define KILN_ATOMIC(T, name, ...) KILN_SCOPES(T, name, (T* p, T x), __VA_ARGS__)
#define KILN_FETCH(T, name, op, neutral) KILN_ATOMIC(T, name, __kiln::polled(__atomic_fetch_##op(p, x, __ATOMIC_RELAXED), x == (T)neutral))
#define KILN_UPDATE(T, name, next) KILN_ATOMIC(T, name, __kiln::__update<T>(p, x, next))
#define KILN_EXCHANGE(T) KILN_ATOMIC(T, Exch, __kiln::exchange(p, x))
#define KILN_CAS(T) KILN_SCOPES(T, CAS, (T* p, T old, T x), __kiln::compare_exchange(p, old, x))
#define KILN_BITWISE(T)                                                                        \
  KILN_FETCH(T, And, and, -1) KILN_FETCH(T, Or, or, 0) KILN_FETCH(T, Xor, xor, 0)                 \
  KILN_UPDATE(T, Min, min) KILN_UPDATE(T, Max, max)
#define KILN_INTEGER(T) KILN_BITWISE(T) KILN_FETCH(T, Add, add, 0) KILN_EXCHANGE(T) KILN_CAS(T)

// These are exactly CUDA's overloads, since sources add the ones that it lacks.
KILN_INTEGER(int) KILN_INTEGER(unsigned) KILN_INTEGER(unsigned long long) KILN_BITWISE(long long)
KILN_FETCH(int, Sub, sub, 0) KILN_FETCH(unsigned, Sub, sub, 0)
KILN_UPDATE(unsigned, Inc, __kiln::increment) KILN_UPDATE(unsigned, Dec, __kiln::decrement)
KILN_UPDATE(float, Add, __kiln::sum) KILN_UPDATE(double, Add, __kiln::sum) KILN_EXCHANGE(float)
inline unsigned short atomicCAS(unsigned short* p, unsigned short old, unsigned short x) { return __kiln::compare_exchange(p, old, x); }

// Each element is atomic by itself.
#define KILN_VECTORS(name)                                                                     \
  __KILN_WEAK float2 name(float2* p, float2 v) { return {name(&p->x, v.x), name(&p->y, v.y)}; } \
  __KILN_WEAK float4 name(float4* p, float4 v) { return {name(&p->x, v.x), name(&p->y, v.y), name(&p->z, v.z), name(&p->w, v.w)}; }
KILN_VECTORS(atomicAdd) KILN_VECTORS(atomicAdd_block) KILN_VECTORS(atomicAdd_system)

#undef KILN_VECTORS
#undef KILN_SCOPES
#undef KILN_ATOMIC
#undef KILN_FETCH
#undef KILN_UPDATE
#undef KILN_EXCHANGE
#undef KILN_CAS
#undef KILN_BITWISE
#undef KILN_INTEGER

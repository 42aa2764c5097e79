// CUDA's vector types. They have no operators, since sources define their own.
#pragma once

#define KILN_VECTOR4(name, T, alignment)                                                       \
  struct alignas(alignment) name { T x, y, z, w; };                                            \
  inline name make_##name(T x, T y, T z, T w) { return {x, y, z, w}; }

#define KILN_VECTORS(stem, T)                                                                  \
  struct stem##1 { T x; };                                                                     \
  struct alignas(2 * sizeof(T)) stem##2 { T x, y; };                                           \
  struct stem##3 { T x, y, z; };                                                               \
  inline stem##1 make_##stem##1(T x) { return {x}; }                                           \
  inline stem##2 make_##stem##2(T x, T y) { return {x, y}; }                                   \
  inline stem##3 make_##stem##3(T x, T y, T z) { return {x, y, z}; }                           \
  KILN_VECTOR4(stem##4, T, sizeof(T) < 4 ? 4 * sizeof(T) : 16)

#define KILN_WIDE_VECTORS(stem, T)                                                             \
  KILN_VECTORS(stem, T) KILN_VECTOR4(stem##4_16a, T, 16) KILN_VECTOR4(stem##4_32a, T, 32)

KILN_VECTORS(char, signed char)
KILN_VECTORS(uchar, unsigned char)
KILN_VECTORS(short, short)
KILN_VECTORS(ushort, unsigned short)
KILN_VECTORS(int, int)
KILN_VECTORS(uint, unsigned)
KILN_VECTORS(float, float)
KILN_WIDE_VECTORS(long, long)
KILN_WIDE_VECTORS(ulong, unsigned long)
KILN_WIDE_VECTORS(longlong, long long)
KILN_WIDE_VECTORS(ulonglong, unsigned long long)
KILN_WIDE_VECTORS(double, double)

#undef KILN_VECTOR4
#undef KILN_VECTORS
#undef KILN_WIDE_VECTORS

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};

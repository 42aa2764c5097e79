// Vector loads and stores. A pack is aligned to the greatest power of two that divides its size, up to the 16 bytes of the widest access.
namespace __code {
constexpr size_t __alignment(size_t __size, size_t __least) { return __least >= 16 ? __least : __size % 16 ? __size & (0 - __size) : 16; }
}

template <class _Tp, int _Np> struct alignas(__code::__alignment(sizeof(_Tp) * _Np, alignof(_Tp))) pack {
  _Tp __at[_Np];
  __KILN_DEVICE _Tp &operator[](int __i) { return __at[__i]; }
  __KILN_DEVICE const _Tp &operator[](int __i) const { return __at[__i]; }
};

template <int _Np, class _Tp> __KILN_DEVICE bool is_aligned(const _Tp *__p) { return (size_t)__p % alignof(pack<_Tp, _Np>) == 0; }

template <int _Np, class _Tp> __KILN_DEVICE pack<_Tp, _Np> load(const _Tp *__p) { return *reinterpret_cast<const pack<_Tp, _Np> *>(__p); }

template <int _Np, class _Tp> __KILN_DEVICE void store(_Tp *__p, const pack<_Tp, _Np> &__values) {
  *reinterpret_cast<pack<_Tp, _Np> *>(__p) = __values;
}

// These take any address, and touch no more than count elements.

template <int _Np, class _Tp, class _Fill = _Tp>
__KILN_DEVICE pack<_Tp, _Np> load(const _Tp *__p, long long __count, _Fill __fill = _Fill()) {
  if (__count >= _Np && kiln::is_aligned<_Np>(__p)) return kiln::load<_Np>(__p);
  pack<_Tp, _Np> __values;
#pragma unroll
  for (int __i = 0; __i < _Np; __i++) __values[__i] = __i < __count ? __p[__i] : static_cast<_Tp>(__fill);
  return __values;
}

template <int _Np, class _Tp> __KILN_DEVICE void store(_Tp *__p, const pack<_Tp, _Np> &__values, long long __count) {
  if (__count >= _Np && kiln::is_aligned<_Np>(__p)) return kiln::store(__p, __values);
#pragma unroll
  for (int __i = 0; __i < _Np; __i++) {
    if (__i < __count) __p[__i] = __values[__i];
  }
}

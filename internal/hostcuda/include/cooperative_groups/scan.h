// Scans over a tile or a coalesced group. Within a warp, values are combined in a GPU's order.
#pragma once
#include <cooperative_groups.h>

namespace cooperative_groups {
#define __KILN_FUNCTOR(name, ...) template <class _T> struct name { _T operator()(_T __a, _T __b) const { return __VA_ARGS__; } };
__KILN_FUNCTOR(plus, __a + __b)
__KILN_FUNCTOR(less, __b < __a ? __b : __a)
__KILN_FUNCTOR(greater, __a < __b ? __b : __a)
__KILN_FUNCTOR(bit_and, __a & __b)
__KILN_FUNCTOR(bit_or, __a | __b)
__KILN_FUNCTOR(bit_xor, __a ^ __b)

template <class _T, class _F = plus<_T>> _T inclusive_scan(const __lanes& __group, _T __value, _F&& __op = {}) {
  for (unsigned __n = 1; __n < __group.size(); __n *= 2) {
    const _T __before = __group.shfl_up(__value, __n);
    if (__n <= __group.thread_rank()) __value = __op(__value, __before);
  }
  return __value;
}

template <class _T, class _F = plus<_T>> _T exclusive_scan(const __lanes& __group, _T __value, _F&& __op = {}) {
  __value = __group.shfl_up(inclusive_scan(__group, __value, __op), 1);
  return __group.thread_rank() == 0 ? _T() : __value;
}

template <unsigned _N, class _T, class _F = plus<_T>> _T inclusive_scan(const __tile<_N, false>& __group, _T __value, _F&& __op = {}) {
  const unsigned __warp = __group.thread_rank() / 32;
  __value = inclusive_scan(__tile<32>(__group), __value, __op);
  const _T __before = __group.__fold(__value, 0, __warp, __op);
  return __warp == 0 ? __value : _T(__op(__value, __before));
}

template <unsigned _N, class _T, class _F = plus<_T>> _T exclusive_scan(const __tile<_N, false>& __group, _T __value, _F&& __op = {}) {
  const unsigned __rank = __group.thread_rank();
  __value = inclusive_scan(__group, __value, __op);
  const _T __in_warp = __tile<32>(__group).shfl_up(__value, 1), __across = __group.__fold(__value, __rank / 32 - 1, __rank / 32, __op);
  return __rank == 0 ? _T() : __rank % 32 == 0 ? __across : __in_warp;
}
}  // namespace cooperative_groups

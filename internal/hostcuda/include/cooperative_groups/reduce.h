// Reductions over a tile or a coalesced group. Within a warp, values are combined in a GPU's order.
#pragma once
#include <cooperative_groups/scan.h>

namespace cooperative_groups {
template <unsigned _N, class _T, class _F> _T reduce(const __tile<_N, true>& __group, _T __value, _F&& __op) {
  for (unsigned __n = _N / 2; __n > 0; __n /= 2) __value = __op(__value, __group.shfl_xor(__value, __n));
  return __value;
}

template <unsigned _N, class _T, class _F> _T reduce(const __tile<_N, false>& __group, _T __value, _F&& __op) {
  return __group.__fold(reduce(__tile<32>(__group), __value, __op), 0, _N / 32, __op);
}

template <class _T, class _F> _T reduce(const coalesced_group& __group, _T __value, _F&& __op) {
  if (__group.size() == 32) return reduce(__tile<32>(__group), __value, __op);
  return __group.shfl(inclusive_scan(__group, __value, __op), __group.size() - 1);
}
}  // namespace cooperative_groups

// Copies by a group. Here they are made at once, so waiting is only a barrier.
#pragma once
#include <cooperative_groups.h>

namespace cooperative_groups {
template <class _G, class _T> void memcpy_async(const _G& __group, _T* __to, const _T* __from, size_t __bytes) {
  const size_t __begin = __bytes * __group.thread_rank() / __group.size(), __end = __bytes * (__group.thread_rank() + 1) / __group.size();
  __builtin_memcpy((char*)__to + __begin, (const char*)__from + __begin, __end - __begin);
}
template <class _G, class _T> void memcpy_async(const _G& __group, _T* __to, size_t __room, const _T* __from, size_t __count) {
  memcpy_async(__group, __to, __from, (__room < __count ? __room : __count) * sizeof(_T));
}
template <class _G> void wait(const _G& __group) { __group.sync(); }
template <unsigned, class _G> void wait_prior(const _G& __group) { __group.sync(); }
}  // namespace cooperative_groups

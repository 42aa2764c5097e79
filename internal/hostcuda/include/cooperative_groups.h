// Cooperative groups within a block, and the grid's indices.
#pragma once
#define _COOPERATIVE_GROUPS_H_

namespace __kiln {
// __shuffle_any shuffles a value of any size.
template <class _T> _T __shuffle_any(unsigned __mask, _T __value, unsigned __from) {
  unsigned long long __words[(sizeof(_T) + 7) / 8] = {};
  __builtin_memcpy(__words, &__value, sizeof(_T));
  for (unsigned long long& __word : __words) __word = __shfl_sync(__mask, __word, __from);
  __builtin_memcpy((void*)&__value, __words, sizeof(_T));
  return __value;
}
}  // namespace __kiln

namespace cooperative_groups {
class thread_group {
 public:
  // __mask has the lanes of a group within one warp, and is 0 for a larger one.
  unsigned __mask;
  unsigned long long __rank, __size;
  enum __scope { __in_block, __whole_block, __whole_grid } __kind;

  thread_group(__scope __kind, unsigned __mask, unsigned long long __rank, unsigned long long __size)
      : __mask(__mask), __rank(__rank), __size(__size), __kind(__kind) {}
  unsigned long long thread_rank() const { return __rank; }
  unsigned long long num_threads() const { return __size; }
  unsigned long long size() const { return __size; }
  void sync() const {
    if (__kind == __whole_grid) __kiln::__fail("the cpu device does not support grid_group::sync");
    __kind == __whole_block ? __syncthreads() : __mask ? __syncwarp(__mask) : __kiln::__wait_for(__kiln::__for_tile, __size / 32, 0);
  }
};

// The runtime has the memory of large tiles, as newer GPUs do.
template <unsigned = 1024> struct block_tile_memory {};

class thread_block : public thread_group {
 public:
  thread_block() : thread_group(__whole_block, 0, thread_rank(), size()) {}
  static void sync() { __syncthreads(); }
  static unsigned thread_rank() { return __kiln::__rank_in_block(); }
  static unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned size() { return num_threads(); }
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 dim_threads() { return blockDim; }
  static dim3 group_dim() { return blockDim; }
};

inline thread_block this_thread_block() { return {}; }
template <unsigned _N> thread_block this_thread_block(block_tile_memory<_N>&) { return {}; }

class grid_group : public thread_group {
 public:
  grid_group() : thread_group(__whole_grid, 0, thread_rank(), size()) {}
  __KILN_REFUSED("grid_group::sync") void sync() const;
  // Only a cooperative launch makes it valid.
  bool is_valid() const { return false; }
  static unsigned long long block_rank() { return (1ull * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
  static unsigned long long num_blocks() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
  static unsigned long long thread_rank() { return block_rank() * thread_block::size() + thread_block::thread_rank(); }
  static unsigned long long num_threads() { return num_blocks() * thread_block::size(); }
  static unsigned long long size() { return num_threads(); }
  static dim3 block_index() { return blockIdx; }
  static dim3 dim_blocks() { return gridDim; }
  static dim3 group_dim() { return gridDim; }
  static dim3 dim_threads() { return {gridDim.x * blockDim.x, gridDim.y * blockDim.y, gridDim.z * blockDim.z}; }
  static dim3 thread_index() {
    return {blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y, blockIdx.z * blockDim.z + threadIdx.z};
  }
};
inline grid_group this_grid() { return {}; }

class cluster_group : public thread_block {};
__KILN_REFUSED("clusters") cluster_group this_cluster();

// __part is one of the groups that a parent was cut into.
class __part : public thread_group {
 public:
  unsigned __meta_rank, __meta_size;

  __part(const thread_group& __group, unsigned __meta_rank, unsigned __meta_size)
      : thread_group(__group), __meta_rank(__meta_rank), __meta_size(__meta_size) {}
  unsigned thread_rank() const { return __rank; }
  unsigned num_threads() const { return __size; }
  unsigned size() const { return __size; }
  unsigned meta_group_rank() const { return __meta_rank; }
  unsigned meta_group_size() const { return __meta_size; }
};

// __lanes is a group within a warp. Its ranks, and the bits of its results, count only its own lanes.
class __lanes : public __part {
 public:
  __lanes(unsigned __mask, unsigned __meta_rank, unsigned __meta_size)
      : __part({__in_block, __mask, 1ull * __popc(__mask & ((1u << __kiln::__lane()) - 1)), 1ull * __popc(__mask)}, __meta_rank, __meta_size) {}
  void sync() const { __syncwarp(__mask); }
  template <class _T> _T shfl(_T __value, unsigned __from) const { return __at(__value, __from % size()); }
  template <class _T> _T shfl_up(_T __value, unsigned __n) const { return __at(__value, __n <= __rank ? __rank - __n : __rank); }
  template <class _T> _T shfl_down(_T __value, unsigned __n) const { return __at(__value, __rank + __n < __size ? __rank + __n : __rank); }
  int any(int __vote) const { return __any_sync(__mask, __vote); }
  int all(int __vote) const { return __all_sync(__mask, __vote); }
  unsigned ballot(int __vote) const { return __ranks(__ballot_sync(__mask, __vote)); }
  template <class _T> unsigned match_any(_T __value) const { return __ranks(__match_any_sync(__mask, __value)); }
  template <class _T> unsigned match_all(_T __value, int& __alike) const { return __ranks(__match_all_sync(__mask, __value, &__alike)); }

  template <class _T> _T __at(_T __value, unsigned __from) const {
    const unsigned __first = __ffs(__mask) - 1, __run = __mask >> __first;
    return __kiln::__shuffle_any(__mask, __value, __run & (__run + 1) ? __fns(__mask, 0, __from + 1) : __first + __from);
  }

 private:
  unsigned __ranks(unsigned __set) const {
    unsigned __result = 0;
    for (unsigned __rest = __mask, __bit = 1; __rest; __rest &= __rest - 1, __bit <<= 1) __result |= __set & __rest & -__rest ? __bit : 0;
    return __result;
  }
};

class coalesced_group : public __lanes {
  using __lanes::__lanes;
};
inline coalesced_group coalesced_threads() { return {__activemask(), 0, 1}; }

// __tile_mask has the caller's tile of a parent whose lanes are all in a row.
inline unsigned __tile_mask(unsigned __n) { return ~0u >> (32 - __n) << (__kiln::__lane() & -__n); }

template <unsigned _N, bool = _N <= 32> class __tile : public __lanes {
 public:
  explicit __tile(const thread_group& __parent) : __lanes(__tile_mask(_N), __parent.__rank / _N, (__parent.__size + _N - 1) / _N) {}
  template <class _T> _T shfl_xor(_T __value, unsigned __flips) const { return __at(__value, __flips < _N ? __rank ^ __flips : __rank); }
};

template <unsigned _N> class __tile<_N, false> : public __part {
 public:
  explicit __tile(const thread_group& __parent)
      : __part({__in_block, 0, __parent.__rank % _N, _N}, __parent.__rank / _N, (__parent.__size + _N - 1) / _N) {}
  template <class _T> _T shfl(_T __value, unsigned __from) const {
    const unsigned __warp = __from % _N / 32;
    return __fold(__kiln::__shuffle_any(~0u, __value, __from % 32), __warp, __warp + 1, [](_T __a, _T) { return __a; });
  }
  int any(int __vote) const { return __fold(__any_sync(~0u, __vote), 0, _N / 32, [](int __a, int __b) { return __a | __b; }); }
  int all(int __vote) const { return !any(!__vote); }

  // __fold takes a value from the last lane of each warp, and combines those of a range of warps.
  template <class _T, class _F> _T __fold(_T __value, unsigned __begin, unsigned __end, _F&& __op) const {
    static_assert(sizeof(_T) <= sizeof *__kiln::__running->__slots, "a tile of over 32 threads shares values of up to 32 bytes");
    sync();
    auto* __slots = __kiln::__running->__slots + (__kiln::__rank_in_block() - __rank) / 32;
    if (__kiln::__lane() == 31) __builtin_memcpy(__slots[__rank / 32], &__value, sizeof(_T));
    sync();
    for (unsigned __i = __begin; __i < __end; __i++) {
      _T __next = __value;
      __builtin_memcpy((void*)&__next, __slots[__i], sizeof(_T));
      __value = __i == __begin ? __next : _T(__op(__next, __value));
    }
    return __value;
  }
};

template <unsigned _N, class _Parent = void> class thread_block_tile : public thread_block_tile<_N> {
 public:
  explicit thread_block_tile(const thread_group& __parent) : thread_block_tile<_N>(__parent) {}
};
template <unsigned _N> class thread_block_tile<_N, void> : public __tile<_N> {
  static_assert(_N > 0 && _N <= 1024 && (_N & (_N - 1)) == 0, "a tile's size must be a power of two up to 1024");

 public:
  explicit thread_block_tile(const thread_group& __parent) : __tile<_N>(__parent) {}
  static constexpr unsigned num_threads() { return _N; }
  static constexpr unsigned size() { return _N; }
};

template <unsigned _N, class _Parent> thread_block_tile<_N, _Parent> tiled_partition(const _Parent& __parent) {
  return thread_block_tile<_N, _Parent>(__parent);
}
inline thread_block_tile<1> this_thread() { return tiled_partition<1>(this_thread_block()); }

inline coalesced_group tiled_partition(const thread_group& __parent, unsigned __n) {
  if (__n == 0 || __n > 32 || __n & (__n - 1)) __kiln::__fail("tiled_partition needs a power of two up to 32");
  const unsigned __index = __parent.__rank / __n;
  unsigned __mask = __parent.__mask ? 0 : __tile_mask(__n), __rank = 0;
  for (unsigned __rest = __parent.__mask; __rest; __rest &= __rest - 1) __mask |= __rank++ / __n == __index ? __rest & -__rest : 0;
  return {__mask, __index, unsigned((__parent.__size + __n - 1) / __n)};
}

template <class _T> coalesced_group labeled_partition(const __lanes& __parent, _T __label) {
  const unsigned __mask = __match_any_sync(__parent.__mask, (unsigned long long)__label), __lowest = __mask & -__mask;
  const unsigned __leaders = __ballot_sync(__parent.__mask, __lowest == 1u << __kiln::__lane());
  return {__mask, unsigned(__popc(__leaders & (__lowest - 1))), unsigned(__popc(__leaders))};
}
inline coalesced_group binary_partition(const __lanes& __parent, bool __side) {
  const unsigned __mask = __match_any_sync(__parent.__mask, int(__side));
  return __mask == __parent.__mask ? coalesced_group(__mask, 0, 1) : coalesced_group(__mask, __side, 2);
}

template <class _G> void sync(const _G& __group) { __group.sync(); }
template <class _G> auto thread_rank(const _G& __group) -> decltype(__group.thread_rank()) { return __group.thread_rank(); }
template <class _G> auto group_size(const _G& __group) -> decltype(__group.size()) { return __group.size(); }

template <class _G, class _F, class... _A> void invoke_one(const _G& __group, _F&& __f, _A&&... __args) {
  if (__group.thread_rank() == 0) __f(static_cast<_A&&>(__args)...);
}
template <class _G, class _F, class... _A>
auto invoke_one_broadcast(const _G& __group, _F&& __f, _A&&... __args) -> decltype(__f(static_cast<_A&&>(__args)...)) {
  typedef decltype(__f(static_cast<_A&&>(__args)...)) _T;
  return __group.shfl(__group.thread_rank() == 0 ? __f(static_cast<_A&&>(__args)...) : _T(), 0);
}
}  // namespace cooperative_groups

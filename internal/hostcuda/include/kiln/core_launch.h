// The loops that run a kernel's threads. Package hostcuda makes an instance for each kernel.
#ifndef _KILN_CORE_LAUNCH_H
#define _KILN_CORE_LAUNCH_H
#include <kiln/core.h>

// GCC inlines all that a flattened function reaches, and so the caller chooses. Clang inlines only its own calls.
#ifdef __clang__
#define _KILN_LOOP static __KILN_INLINE __attribute__((__flatten__))
#else
#define _KILN_LOOP static __KILN_INLINE
#endif

namespace __kiln {

template <class _T> struct __argument {
  static __KILN_INLINE _T __at(const char* __p) { return static_cast<_T&&>(*(_T*)__p); }
};
template <class _T> struct __argument<_T&> {
  static __KILN_INLINE _T& __at(const char* __p) { return **(_T* const*)__p; }
};

// Gives a kernel's type without its noexcept.
template <class... _P> void (*__pointer_type(void (*)(_P...)))(_P...);

static __KILN_INLINE void __set_shape(__task* __t) {
  const kiln_launch* __l = __t->__launch;
  __running = __t;
  gridDim.x = __l->grid[0], gridDim.y = __l->grid[1], gridDim.z = __l->grid[2];
  blockDim.x = __l->block[0], blockDim.y = __l->block[1], blockDim.z = __l->block[2];
}

// A kernel, and the offsets of its arguments. _Small asks for a second copy, which is easier to vectorise.
template <class _F, _F _Kernel, bool _Small, unsigned... _At> struct __kernel;
template <class... _P, void (*_Kernel)(_P...), bool _Small, unsigned... _At> struct __kernel<void (*)(_P...), _Kernel, _Small, _At...> {
  // For a kernel that may wait. A thread that never does is only a turn of this loop.
  _KILN_LOOP void __in_turns(__task* __t, unsigned __place) {
    for (;; __place = __finish(__running)) {
      if (__place == 0) {
        __set_shape(__t);
        blockIdx.x = __t->__block[0], blockIdx.y = __t->__block[1], blockIdx.z = __t->__block[2];
      }
      threadIdx.x = __place & 2047, threadIdx.y = __place >> 11 & 2047, threadIdx.z = __place >> 22;
      const char* __args = __t->__launch->args;
      _Kernel(__argument<_P>::__at(__args + _At)...);
      __t = __running;
    }
  }

  static __KILN_INLINE void __in_loops(__task* __t, unsigned) {
    __loops(__t, __argument<_P>::__at(__t->__launch->args + _At)...);
    __finish(__t);
  }

  _KILN_LOOP void __loops(__task* __t, _P... __p) {
    __set_shape(__t);
    const unsigned __nx = blockDim.x, __ny = blockDim.y, __nz = blockDim.z;
    unsigned __bx = __t->__block[0], __by = __t->__block[1], __bz = __t->__block[2];
    for (unsigned long long __left = __t->__left; __left; __left--, __advance(__bx, __by, __bz, __t->__launch)) {
      __t->__block[0] = blockIdx.x = __bx, __t->__block[1] = blockIdx.y = __by, __t->__block[2] = blockIdx.z = __bz;
      __atomic_signal_fence(__ATOMIC_SEQ_CST);  // A fault names the block.
      blockIdx.x = __bx, blockDim.x = __nx;
      // The kernel's own blockIdx.x * blockDim.x + threadIdx.x becomes this loop's counter. As that is signed,
      // above 0 and far from overflow, the compiler can split the loop at the usual tests of it.
      const int __first = __bx * __nx;
      if (_Small && __first > 0 && __first <= 0x7fff0000 && __nx - 1 < 1024) {
        for (unsigned __z = 0; __z < __nz; __z++)
          for (unsigned __y = 0; __y < __ny; __y++)
            for (int __i = __first; __i < __first + int(__nx); __i++) {
              threadIdx.x = __i - __first, threadIdx.y = __y, threadIdx.z = __z;
              _Kernel(__p...);
            }
        continue;
      }
      for (unsigned __z = 0; __z < __nz; __z++)
        for (unsigned __y = 0; __y < __ny; __y++)
          for (unsigned __x = 0; __x < __nx; __x++) {
            threadIdx.x = __x, threadIdx.y = __y, threadIdx.z = __z;
            _Kernel(__p...);
          }
    }
  }
};

}

#ifdef __clang__
#define __KILN_EXPORTED __attribute__((__visibility__("default")))
#else
#define __KILN_EXPORTED __attribute__((__visibility__("default"), __externally_visible__))
#endif
#endif

// The parts of C and C++ that NVRTC has built in, and the block's barriers.
#ifndef _KILN_CORE_BUILTINS_H
#define _KILN_CORE_BUILTINS_H
#include <kiln/core.h>

static __KILN_INLINE void __syncthreads() { __kiln::__barrier(); }
static __KILN_INLINE int __syncthreads_count(int __vote) { return __kiln::__barrier(__vote).__yes; }
static __KILN_INLINE int __syncthreads_or(int __vote) { return __kiln::__barrier(__vote).__yes != 0; }
static __KILN_INLINE int __syncthreads_and(int __vote) { return __kiln::__barrier(!__vote).__yes == 0; }

#define NULL __null
typedef long clock_t;
extern "C" {
void* malloc(size_t) noexcept;
void free(void*) noexcept;
void* memcpy(void*, const void*, size_t) noexcept;
void* memset(void*, int, size_t) noexcept;
}
#endif

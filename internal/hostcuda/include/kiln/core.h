// The language of CUDA C++ for a host's compiler, and the primitives that the library is built on.
//
// No header of the host is ever read (-nostdinc). Standard headers are the stand-ins of package
// cxx/stdlib, as under NVRTC, unless this folder has a file of the same name. So kiln/cuda.h, which
// comes before every source, declares what NVRTC has built in and no more: any other name is the
// source's to define. C's library is reached by __builtin_ functions, or by declarations that end
// in __KILN_SYMBOL.
//
// All of it is C++11, for g++ and clang++. The job's macros come after kiln/cuda.h, but before any
// header that the source includes, so those headers use reserved names only. Library code must not
// use volatile, which makes a kernel run in lockstep, nor have variables that can change.
#ifndef _KILN_CORE_H
#define _KILN_CORE_H

#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#define __CUDACC_VER_BUILD__ 0
#define __KILN_CPU__ 1
#define __CUDACC_RTC_INT128__ 1
#define __NVCC__ 1
#ifndef __CUDA_ARCH__
#define __CUDA_ARCH__ 800
#endif
// __KILN_FAST_MATH__ is defined under --use_fast_math.

// For small functions of the library.
#define __KILN_INLINE inline __attribute__((__always_inline__))
// Ends a declaration, and gives it a symbol of C's library: float __kiln_sin(float) __KILN_SYMBOL(sinf);
#define __KILN_SYMBOL(name) __asm(#name)
// Starts the declaration of a function that the CPU lacks. Code that calls it is refused, with the feature's name.
#define __KILN_REFUSED(feature) __attribute__((__error__("the cpu device does not support " feature)))

#define __host__
// An export shares no symbol with the program that it is linked into. GCC has a flag for that.
#if defined(__KILN_PRIVATE__) && defined(__clang__)
#define __device__ __attribute__((__internal_linkage__))
#else
#define __device__
#endif
#define __managed__ __device__
#define __grid_constant__
#define __forceinline__ inline
#define __inline_hint__
#define __noinline__
#define __maxnreg__(...)
#define __align__(n) __attribute__((__aligned__(n)))
#define __builtin_align__(n) __align__(n)
// One thread of the host runs a whole block, and one block at a time. Sources count on the alignment,
// to read arrays of floats as float4. It is ample, since GCC lets it replace that of the variable's type.
#define __shared__ thread_local __attribute__((__aligned__(128)))

// The first pass is read for these marks.
#ifdef __KILN_SURVEY__
#define __global__ __attribute__((__used__, __aligned__(512)))
#define __constant__ __device__ __attribute__((__used__, __retain__))
#ifdef __clang__
#define __launch_bounds__(...) __attribute__((__annotate__("kiln", ::__kiln::__first(__VA_ARGS__))))
#else
#define __launch_bounds__(...) __attribute__((__patchable_function_entry__(::__kiln::__first(__VA_ARGS__), ::__kiln::__first(__VA_ARGS__))))
#endif
#else
#ifdef __clang__
#define __global__ __attribute__((__internal_linkage__))
#else
#define __global__
#endif
#define __constant__ __device__
#define __launch_bounds__(...)
#endif

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;

// It defines uint3 and dim3, whose constructors are constexpr.
#include <kiln/vector.h>

// Nothing here takes their addresses, so the optimiser keeps them in registers.
static __thread uint3 threadIdx, blockIdx;
static thread_local dim3 blockDim, gridDim;
static constexpr int warpSize = 32;

#include <kiln/core_calls.h>

namespace __kiln {

constexpr unsigned __first(unsigned __n, unsigned = 0, unsigned = 0) { return __n; }

// What the host's thread is running.
static __thread __task* __running;

// The thread's number in its block, along x first. Its warp is that over 32, and its lane the rest.
static __KILN_INLINE unsigned __rank_in_block() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
static __KILN_INLINE unsigned __lane() { return __rank_in_block() % 32; }

// Other threads run during a wait, and leave their own index behind.
#define _KILN_KEEPING_INDEX(call)                                         \
  const unsigned __x = threadIdx.x, __y = threadIdx.y, __z = threadIdx.z; \
  __running = (__task*)call;                                              \
  threadIdx.x = __x, threadIdx.y = __y, threadIdx.z = __z
static __KILN_INLINE void __wait_for(__wait __what, unsigned __mask, unsigned long long __value) {
  _KILN_KEEPING_INDEX(__suspend(__running, __what, __mask, __value));
}
static __KILN_INLINE void __plain_barrier() { _KILN_KEEPING_INDEX(__sync(__running)); }
#undef _KILN_KEEPING_INDEX

// Waits for every thread of the block that has not returned. __all of them came, and __yes of those
// with a true vote: the count is __yes, "or" is __yes != 0, and "and" is __yes == __all.
struct __votes { unsigned __yes, __all; };
static __KILN_INLINE __votes __barrier(bool __vote) {
  __wait_for(__for_block, 0, __vote);
  return {__running->__yes, __running->__all};
}

// Waits until every lane of the mask that exists and has not returned has called this with the same
// mask, from anywhere. A mask without the caller's lane is an error. __came has the lanes that met,
// and __values[l] what lane l gave; other lanes' are arbitrary. They last until the thread's next call of a primitive.
struct __meeting { const unsigned long long* __values; unsigned __came; };
static __KILN_INLINE __meeting __meet(unsigned __mask, unsigned long long __value) {
  __wait_for(__for_warp, __mask, __value);
  const unsigned long long* __values = __running->__values;
  return {__values, __mask & unsigned(__values[32])};
}

// The lanes that reach this call together, the caller's included. A kernel that may call it runs in
// lockstep, which is slow, so use it only where the answer shows: in __activemask and coalesced groups.
static __KILN_INLINE unsigned __active() { return __converged(__running); }

static inline __attribute__((__noinline__)) void __give_way() { __running->__spins = 0, __wait_for(__for_others, 0, 0); }

// Lets the other threads of the block run, now and then. Call it wherever a thread may be spinning. That is
// likely in __nanosleep, and after an atomic operation that left memory as it was. Kernels that may call it are not vectorised.
static __KILN_INLINE void __yield(bool __likely) {
  if (__builtin_expect((__running->__spins += __likely ? 32 : 1) >= 1024, 0)) __give_way();
}

// Ends the launch with an error that has the message, the thread, and the place if __file is not null.
[[noreturn]] static __KILN_INLINE void __fail(const char* __message, const char* __file = nullptr, int __line = 0) {
  __abandon(__running, __message, __file, __line, threadIdx.x | threadIdx.y << 11 | threadIdx.z << 22);
}

}

// The block's barriers, and the parts of C and C++ that NVRTC has built in, are in kiln/core_builtins.h.
#endif

// What compiled kernels and the runtime know of each other. A thread's place is x | y << 11 | z << 22.
#ifndef _KILN_CORE_CALLS_H
#define _KILN_CORE_CALLS_H
#include <kiln/entry.h>

// An export has the runtime in its own file, and to itself.
#ifdef __KILN_ONE_FILE__
#define __KILN_CALL static __attribute__((__unused__))
#else
#define __KILN_CALL
#endif

namespace __kiln {

// Some blocks of a launch, which one thread of the host runs.
struct __task {
  const kiln_launch* __launch;
  // The present block, and how many are left with it.
  unsigned __block[3];
  unsigned long long __left;
  // The votes at the last barrier.
  unsigned __yes, __all;
  unsigned __spins;
  // What the lanes gave at the running thread's meeting, and then the mask of those that are alive.
  const unsigned long long* __values;
  // A value for each warp, by which those of a larger tile work together.
  unsigned long long (*__slots)[4];
};

// How a kernel's threads take turns: not at all, where they wait, or at every step.
enum __mode { __straight, __fibers, __lockstep };

struct __program {
  // Runs threads from a place on, and ends in __finish. If the mode is __straight it runs the whole task.
  void (*__threads)(__task*, unsigned __place);
  __mode __turns;
  // Where the kiln_report lies among the arguments.
  unsigned __report;
  // The host thread's threadIdx under __lockstep, and its dynamic shared memory if the kernel has any.
  unsigned* __index;
  char* __dynamic;
};

// The scratch memory that __run needs.
enum : unsigned { __fixed_scratch = 88 << 10, __fiber_scratch = 576, __lockstep_scratch = 1600 };
// The bytes behind dynamic shared memory that __run watches.
enum : unsigned { __dynamic_guard = 256 };

enum __wait { __for_block, __for_warp, __for_tile, __for_others };

// Has the host thread's copy of the library's __shared__ variables made. Before glibc 2.40, an access
// by a TLS descriptor that must do so does not keep the vector registers, as the compiler thinks it does.
__KILN_CALL void __allocate_shared();
__KILN_CALL void __run(const __program&, const kiln_launch*, unsigned long long __first, unsigned long long __end, char* __scratch);
// A wait gives the task's address, which is then at hand for the next one: finding it anew would wait for the thread's frames.
// A wait for a tile takes its number of warps for the mask.
__KILN_CALL unsigned long long __suspend(__task*, __wait, unsigned __mask, unsigned long long __value);
// A wait for the block, with no vote.
__KILN_CALL unsigned long long __sync(__task*);
// Ends a thread. It returns only if another one is to start, and gives its place.
__KILN_CALL unsigned __finish(__task*);
__KILN_CALL unsigned __converged(__task*);
[[noreturn]] __KILN_CALL void __abandon(__task*, const char* __message, const char* __file, int __line, unsigned __place);
__KILN_CALL int __print(const char* __format, __builtin_va_list);

static inline __attribute__((__always_inline__)) void __advance(unsigned& __x, unsigned& __y, unsigned& __z, const kiln_launch* __launch) {
  if (++__x < __launch->grid[0]) return;
  __x = 0;
  if (++__y < __launch->grid[1]) return;
  __y = 0, ++__z;
}

}
#endif

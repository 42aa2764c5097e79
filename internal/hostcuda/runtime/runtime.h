// The runtime of CUDA C++ kernels. Its optional parts are chosen by macros.
#include <runtime/schedule.h>

#ifdef __KILN_LOCKSTEP__
#include <runtime/lockstep.h>
#else
namespace __kiln {
static unsigned __next_group(__worker*) { return 0; }
static void __before_step(__worker*) {}
static void __follow(__worker*) {}
}
#endif

#ifndef __KILN_ONE_FILE__
#include <runtime/guard.h>
#else
namespace __kiln {
static void __watch(__worker*) {}
static void __unwatch(__worker*) {}
}
#endif

static_assert(sizeof(__kiln::__worker) <= 26 << 10, "the rest of the fixed scratch is a signal stack");
#undef _KILN_LANES

#ifndef __KILN_ONE_FILE__
// The destructor of a __shared__ variable does nothing. Registering it would keep the library loaded.
extern "C" int __cxa_thread_atexit(void (*)(void*), void*, void*) { return 0; }
extern "C" void __cxa_pure_virtual() { __builtin_trap(); }
#endif

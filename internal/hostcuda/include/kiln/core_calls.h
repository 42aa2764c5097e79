// What compiled kernels call in the runtime. A thread's place is x | y << 11 | z << 22.
#ifndef _KILN_CORE_CALLS_H
#define _KILN_CORE_CALLS_H
namespace __kiln {
enum __wait { __for_block, __for_warp, __for_others };
unsigned long long __suspend(__wait, unsigned __mask, unsigned long long __value, unsigned __place);
unsigned __converged();
[[noreturn]] void __abandon(const char* __message, const char* __file, int __line, unsigned __place);
}
#endif

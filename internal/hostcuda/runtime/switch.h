// Switching between threads.
//
// All threads of a block run on the stack of the host's thread, from the same top. One that waits has
// its few frames copied away. That keeps a block in the cache, and leaves overflow to the host's guard
// page. It is sound because, as on a GPU, no thread may look at another's local variables.

namespace __kiln {

struct __context {
  // The stack pointer, and the end of the saved frames. Room for them is a multiple of 32 bytes.
  char *stack, *frames;
  void (*resume)();
  // The registers that a call keeps. kiln_start finds a function in the first, and its argument in the second.
#ifdef __x86_64__
  unsigned long kept[6];
#else
  unsigned long kept[19];
#endif
};

extern "C" {
#pragma GCC visibility push(hidden)
// Saves the caller in from, which must have room, and makes the call that saved to give the result.
unsigned long long kiln_switch(__context* from, const __context* to, char* top, unsigned long long result);
// Does so with a top just under the caller's frames, which it stores, and makes that the stack pointer of to.
void kiln_enter(__context* from, __context* to, char** top, unsigned long long result);
// Saves nothing.
[[noreturn]] void kiln_resume(void*, const __context* to, char* top, unsigned long long result);
// Where a new thread resumes. The result is its function's second argument.
void kiln_start();
#pragma GCC visibility pop
}

static inline char* __stack_pointer() {
  char* sp;
#ifdef __x86_64__
  __asm__ volatile("mov %%rsp, %0" : "=r"(sp));
#else
  __asm__ volatile("mov %0, sp" : "=r"(sp));
#endif
  return sp;
}

}

#if defined(__x86_64__)
#ifdef __AVX__
#define _KILN_COPY(from, to) "vmovups (%" #from ",%r8), %ymm0; vmovups %ymm0, (%" #to ",%r8)\n"
#define _KILN_COPIED "vzeroupper\n"
#else
#define _KILN_COPY(from, to) \
  "movups (%" #from ",%r8), %xmm0; movups 16(%" #from ",%r8), %xmm1; movups %xmm0, (%" #to ",%r8); movups %xmm1, 16(%" #to ",%r8)\n"
#define _KILN_COPIED
#endif
// Mostly both threads have frames of one size, and then nothing need wait for a new stack pointer.
// A jump is predicted by its history. A return would be predicted to go where the last call came from.
__asm__(R"(
.pushsection .text
.p2align 4
kiln_enter:
  mov %rsp, %rax
  and $-64, %rax
  mov %rax, (%rdx)
  mov %rax, (%rsi)
  mov %rax, %rdx
kiln_switch:
  pop %rax
  mov %rsp, (%rdi)
  mov %rax, 16(%rdi)
  mov %rbx, 24(%rdi)
  mov %rbp, 32(%rdi)
  mov %r12, 40(%rdi)
  mov %r13, 48(%rdi)
  mov %r14, 56(%rdi)
  mov %r15, 64(%rdi)
  mov %rsp, %r8
  sub %rdx, %r8
  jae kiln_resume
  and $-32, %r8
  mov 8(%rdi), %r9
  cmp (%rsi), %rsp
  jne 1f
  mov 8(%rsi), %r10
4:)" _KILN_COPY(rdx, r9) _KILN_COPY(r10, rdx) R"(
  add $32, %r8
  jnz 4b
3:)" _KILN_COPIED R"(
  mov 24(%rsi), %rbx
  mov 32(%rsi), %rbp
  mov 40(%rsi), %r12
  mov 48(%rsi), %r13
  mov 56(%rsi), %r14
  mov 64(%rsi), %r15
  mov %rcx, %rax
  jmp *16(%rsi)
1:)" _KILN_COPY(rdx, r9) R"(
  add $32, %r8
  jnz 1b
kiln_resume:
  mov (%rsi), %rsp
  mov %rsp, %r8
  sub %rdx, %r8
  jae 3b
  and $-32, %r8
  mov 8(%rsi), %r10
2:)" _KILN_COPY(r10, rdx) R"(
  add $32, %r8
  jnz 2b
  jmp 3b
kiln_start:
  mov %rbp, %rdi
  mov %rax, %rsi
  call *%rbx
  ud2
.popsection
)");
#undef _KILN_COPY
#undef _KILN_COPIED
#elif defined(__aarch64__)
__asm__(R"(
.pushsection .text
.p2align 4
kiln_enter:
  mov x4, sp
  str x4, [x2]
  str x4, [x1]
  mov x2, x4
kiln_switch:
  stp x30, x19, [x0, 16]
  stp x20, x21, [x0, 32]
  stp x22, x23, [x0, 48]
  stp x24, x25, [x0, 64]
  stp x26, x27, [x0, 80]
  stp x28, x29, [x0, 96]
  stp d8, d9, [x0, 112]
  stp d10, d11, [x0, 128]
  stp d12, d13, [x0, 144]
  stp d14, d15, [x0, 160]
  mov x4, sp
  str x4, [x0]
  subs x5, x4, x2
  b.hs kiln_resume
  ldr x6, [x0, 8]
1:ldr q0, [x2, x5]
  str q0, [x6, x5]
  adds x5, x5, 16
  b.ne 1b
kiln_resume:
  ldp x4, x6, [x1]
  mov sp, x4
  subs x5, x4, x2
  b.hs 3f
2:ldr q0, [x6, x5]
  str q0, [x2, x5]
  adds x5, x5, 16
  b.ne 2b
3:ldp x30, x19, [x1, 16]
  ldp x20, x21, [x1, 32]
  ldp x22, x23, [x1, 48]
  ldp x24, x25, [x1, 64]
  ldp x26, x27, [x1, 80]
  ldp x28, x29, [x1, 96]
  ldp d8, d9, [x1, 112]
  ldp d10, d11, [x1, 128]
  ldp d12, d13, [x1, 144]
  ldp d14, d15, [x1, 160]
  mov x0, x3
  ret
kiln_start:
  mov x1, x0
  mov x0, x20
  blr x19
  brk 0
.popsection
)");
#else
#error "CUDA C++ runs only on x86-64 and arm64"
#endif

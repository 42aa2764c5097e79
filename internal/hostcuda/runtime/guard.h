// Turning a kernel's hardware faults into errors, in a process that Go's runtime shares.
//
// A library can be unloaded while another thread is in a signal handler, so the handler is in none. The
// first library copies a few instructions to a page of their own, which stays, and later ones find
// them there. They call the library that the faulting thread is running, if any, and else the handler
// that was there before. A process that does not handle all these signals, as Go does, is left alone.
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

namespace __kiln {

// The page starts with this, and the instructions follow at __code_offset.
struct __resident {
  unsigned long magic, key;
  void* (*get)(pthread_key_t);
  void (*earlier[SIGSEGV + 1])(int, siginfo_t*, void*);
};
enum : unsigned long { __magic = 0x316e6c696b7e7e7e, __code_offset = 128, __page = 4096 };
static_assert(sizeof(__resident) <= __code_offset, "");

extern "C" __attribute__((__visibility__("hidden"))) const char kiln_handler[], kiln_handler_end[];
#ifdef __x86_64__
__asm__(R"(
.pushsection .rodata
kiln_handler:
  push %rdi
  push %rsi
  push %rdx
  mov kiln_handler-128+8(%rip), %rdi
  call *kiln_handler-128+16(%rip)
  pop %rdx
  pop %rsi
  pop %rdi
  test %rax, %rax
  jz 1f
  cmpl $0, 8(%rsi)
  jle 1f
  mov %rax, %rcx
  jmp *(%rax)
1:lea kiln_handler-128+24(%rip), %rax
  mov %edi, %edi
  jmp *(%rax,%rdi,8)
kiln_handler_end:
.popsection
)");
#else
__asm__(R"(
.pushsection .rodata
.p2align 2
kiln_handler:
  adr x3, .
  sub x3, x3, 128
  stp x0, x1, [sp, -48]!
  stp x2, x3, [sp, 16]
  str x30, [sp, 32]
  ldp x0, x16, [x3, 8]
  blr x16
  mov x3, x0
  ldr x30, [sp, 32]
  ldp x2, x4, [sp, 16]
  ldp x0, x1, [sp], 48
  cbz x3, 1f
  ldr w5, [x1, 8]
  cmp w5, 0
  b.le 1f
  ldr x16, [x3]
  br x16
1:add x4, x4, 24
  ldr x16, [x4, w0, uxtw 3]
  br x16
kiln_handler_end:
.popsection
)");
#endif
// The instructions leave alone a signal that was sent, which has an si_code of 0 or less.
static_assert(__builtin_offsetof(siginfo_t, si_code) == 8, "");

static const __resident* __shared_handler;

// The loader runs one constructor at a time. If this fails, faults end the process.
static __attribute__((__constructor__)) void __install() {
  const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
  struct sigaction actions[SIGSEGV + 1];
  for (int s : signals)
    if (sigaction(s, nullptr, &actions[s]) || !(actions[s].sa_flags & SA_SIGINFO)) return;
  const unsigned long present = (unsigned long)actions[SIGSEGV].sa_sigaction;
  if (present % __page == __code_offset && ((__resident*)(present - __code_offset))->magic == __magic) {
    __shared_handler = (__resident*)(present - __code_offset);
    return;
  }
  char* page = (char*)mmap(nullptr, __page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  pthread_key_t key;
  if (page == MAP_FAILED) return;
  if (pthread_key_create(&key, nullptr)) return (void)munmap(page, __page);
  __resident* r = (__resident*)page;
  r->magic = __magic, r->key = key, r->get = pthread_getspecific;
  for (int s : signals) r->earlier[s] = actions[s].sa_sigaction;
  __builtin_memcpy(page + __code_offset, kiln_handler, kiln_handler_end - kiln_handler);
  __builtin___clear_cache(page, page + __page);
  if (mprotect(page, __page, PROT_READ | PROT_EXEC)) return (void)pthread_key_delete(key), (void)munmap(page, __page);
  for (int s : signals) {
    actions[s].sa_sigaction = (void (*)(int, siginfo_t*, void*))(page + __code_offset);
    sigaction(s, &actions[s], nullptr);
  }
  __shared_handler = r;
}

#ifdef __x86_64__
// Finishes a div or idiv that has trapped, as arm64 would: x/0 is 0, x%0 is x, and the least integer over -1 is itself.
static bool __divide(greg_t* r) {
  const unsigned char* code = (const unsigned char*)r[REG_RIP];
  int bits = 32;
  for (; *code == 0x66 || *code == 0x67 || *code == 0x64 || *code == 0x2e || *code == 0x3e || *code >> 4 == 4; code++)
    bits = *code == 0x66 ? 16 : *code >> 3 == 9 ? 64 : bits;
  const unsigned opcode = code[0], mode = code[1] >> 6, operation = code[1] >> 3 & 7, operand = code[1] & 7;
  if ((opcode | 1) != 0xf7 || operation < 6) return false;
  const bool scaled = mode != 3 && operand == 4, absolute = mode == 0 && (scaled ? code[2] & 7 : operand) == 5;
  r[REG_RIP] = greg_t(code + 2 + scaled + (mode == 1 ? 1 : mode == 2 || absolute ? 4 : 0));
  const unsigned long all = ~0ul >> (64 - bits), dividend = r[REG_RAX] & all;
  if (opcode == 0xf6) r[REG_RAX] = (r[REG_RAX] & ~0xfffful) | (operation == 7 && (dividend & 255) == 128 ? 128 : (dividend & 255) << 8);
  else if (operation == 7 && dividend == all / 2 + 1) r[REG_RDX] = 0;
  else r[REG_RAX] = 0, r[REG_RDX] = dividend;
  return true;
}
#endif

// It runs in the place of the instruction that faulted, once the handler has returned.
static void __after_fault(__worker* w, int signal, char* address, char* stack) {
  char text[128];
  const char* message = text;
  if (signal != SIGSEGV && signal != SIGBUS) message = "an illegal instruction, as at __builtin_unreachable";
  else if (address < w->top && address > stack - (128 << 10)) message = "stack overflow";
  else __libc::snprintf(text, sizeof text, "an illegal or misaligned memory access, at address 0x%lx", (unsigned long)address);
  if (w->fiber) __abandon(w, message, nullptr, 0, w->fiber->place);
  // A loop over threads keeps their index in no one place.
  char placed[192];
  __libc::snprintf(placed, sizeof placed, "%s, in block [%u %u %u]", message, w->__block[0], w->__block[1], w->__block[2]);
  __abandon(w, placed, nullptr, 0, __no_place);
}

static void __handle(int signal, void* info, void* context, void* guard) {
  __worker* w = ((decltype(__worker::guard)*)guard)->worker;
  mcontext_t& m = ((ucontext_t*)context)->uc_mcontext;
  const unsigned long address = (unsigned long)((siginfo_t*)info)->si_addr, top = (unsigned long)w->top;
#ifdef __x86_64__
  greg_t* r = m.gregs;
  if (signal == SIGFPE && __divide(r)) return;
  r[REG_RDI] = greg_t(w), r[REG_RSI] = signal, r[REG_RDX] = address, r[REG_RCX] = r[REG_RSP];
  r[REG_RSP] = top - 8, r[REG_RIP] = greg_t(__after_fault);
#else
  m.regs[0] = (unsigned long)w, m.regs[1] = signal, m.regs[2] = address, m.regs[3] = m.sp;
  m.sp = top, m.pc = (unsigned long)__after_fault;
#endif
}

// An overflow is handled on a signal stack. Go's threads have one, and others borrow it from the scratch.
static __thread enum { __unknown, __has_one, __borrows } __signal_stack;

static void __watch(__worker* w) {
  if (!__shared_handler) return;
  stack_t stack;
  if (__signal_stack == __unknown) __signal_stack = sigaltstack(nullptr, &stack) || !(stack.ss_flags & SS_DISABLE) ? __has_one : __borrows;
  if (__signal_stack == __borrows) {
    stack.ss_sp = w + 1, stack.ss_size = w->fibers - (char*)(w + 1), stack.ss_flags = 0;
    sigaltstack(&stack, nullptr);
  }
  w->guard.handle = __handle, w->guard.worker = w;
  pthread_setspecific(__shared_handler->key, &w->guard);
}

static void __unwatch(__worker*) {
  if (!__shared_handler) return;
  pthread_setspecific(__shared_handler->key, nullptr);
  if (__signal_stack == __borrows) {
    stack_t none = {};
    none.ss_flags = SS_DISABLE;
    sigaltstack(&none, nullptr);
  }
}

}

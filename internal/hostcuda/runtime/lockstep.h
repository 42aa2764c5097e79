// Running the lanes of a warp in step, for code that counts on it.
//
// The kernel is compiled without optimisation, so its code lies in the order of its source, and with the
// sanitizers' calls before each basic block and each volatile access. A lane stops at every such call.
// The lanes that are deepest in the stack, and earliest in the code, then take one step together. Lanes
// that a branch has parted therefore meet again behind it, as on a GPU.

namespace __kiln {

static __thread __worker* __stepping;

static void __follow(__worker* w) { __stepping = w && __in_lockstep(w) ? w : nullptr; }

static void __before_step(__worker* w) {
  for (int i = 0; i < 3; i++) w->program.__index[i] = w->fiber->place >> 11 * i & 2047;
  w->__values = __stepper_of(w->fiber)->seen;
}

static unsigned __next_group(__worker* w) {
  __warp& p = *w->warp;
  // Lanes that spin while others wait for them may be waiting for those. They sit out the rest of the warp's turn.
  const unsigned limit = 1 << 17;
  p.strained = p.strain < limit / 2 ? 0 : p.strained | p.group;
  if (p.strain >= limit) p.parked |= p.strained & p.stepping, p.stepping &= ~p.strained, p.strain = 0;
  if (!p.stepping || ++p.steps % 256 == 0) return 0;
  const __stepper* least = nullptr;
  _KILN_LANES(lane, p.stepping) {
    const __stepper* s = __stepper_of(__fiber_at(w, w->first_rank + lane));
    if (!least || s->stack < least->stack || (s->stack == least->stack && s->code < least->code)) least = s, p.group = 0;
    p.group |= unsigned(s->stack == least->stack && s->code == least->code) << lane;
  }
  p.stepping &= ~p.group;
  if (!p.stepping) p.strain = 0;
  return p.group;
}

static __attribute__((__noinline__)) void __step(__worker* w, void* stack, void* code) {
  __stepper* s = __stepper_of(w->fiber);
  s->stack = (char*)stack, s->code = (char*)code;
  w->warp->stepping |= 1u << w->lane;
  __pass_turn(w);
}

#define _KILN_STEP(w) __kiln::__step(w, __builtin_dwarf_cfa(), __builtin_return_address(0))

unsigned __converged(__task* task) {
  __worker* w = static_cast<__worker*>(task);
  _KILN_STEP(w);
  return w->warp->group;
}

// Reading one address again and again is a surer sign of spinning than reading at all.
static void __note_read(__worker* w, const void* address) {
  const void*& last = __stepper_of(w->fiber)->last_read;
  w->warp->strain += last == address ? 64 : 1, last = address;
}

}

#define _KILN_ACCESS(kind, size)                                  \
  void __tsan_##kind##read##size(void*) {}                        \
  void __tsan_##kind##write##size(void*) {}                       \
  void __tsan_##kind##volatile_read##size(void* address) {        \
    if (__kiln::__worker* w = __kiln::__stepping) __kiln::__note_read(w, address), _KILN_STEP(w); \
  }                                                               \
  void __tsan_##kind##volatile_write##size(void*) {               \
    if (__kiln::__worker* w = __kiln::__stepping) _KILN_STEP(w);  \
  }
#define _KILN_FETCH(bits, type, name) \
  type __tsan_atomic##bits##_fetch_##name(type* p, type x, int) { return __atomic_fetch_##name(p, x, __ATOMIC_SEQ_CST); }
#define _KILN_SWAP(bits, type, name)                                                              \
  int __tsan_atomic##bits##_compare_exchange_##name(type* p, type* old, type x, int, int) {       \
    return __atomic_compare_exchange_n(p, old, x, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);     \
  }
#define _KILN_ATOMICS(bits, type)                                                                                  \
  type __tsan_atomic##bits##_load(type* p, int) { return __atomic_load_n(p, __ATOMIC_SEQ_CST); }                   \
  void __tsan_atomic##bits##_store(type* p, type x, int) { __atomic_store_n(p, x, __ATOMIC_SEQ_CST); }             \
  type __tsan_atomic##bits##_exchange(type* p, type x, int) { return __atomic_exchange_n(p, x, __ATOMIC_SEQ_CST); } \
  _KILN_FETCH(bits, type, add) _KILN_FETCH(bits, type, sub) _KILN_FETCH(bits, type, and)                           \
  _KILN_FETCH(bits, type, or) _KILN_FETCH(bits, type, xor) _KILN_SWAP(bits, type, strong) _KILN_SWAP(bits, type, weak)

// The sanitizers' own libraries are not linked. Clang is told to leave atomics alone, and GCC cannot be.
extern "C" {
void __sanitizer_cov_trace_pc() {
  if (__kiln::__worker* w = __kiln::__stepping) _KILN_STEP(w);
}
_KILN_ACCESS(, 1) _KILN_ACCESS(, 2) _KILN_ACCESS(, 4) _KILN_ACCESS(, 8) _KILN_ACCESS(, 16)
_KILN_ACCESS(unaligned_, 2) _KILN_ACCESS(unaligned_, 4) _KILN_ACCESS(unaligned_, 8) _KILN_ACCESS(unaligned_, 16)
void __tsan_init() {}
void __tsan_read_range(void*, unsigned long) {}
void __tsan_write_range(void*, unsigned long) {}
void __tsan_vptr_read(void*) {}
void __tsan_vptr_update(void*, void*) {}
#ifndef __clang__
_KILN_ATOMICS(8, unsigned char) _KILN_ATOMICS(16, unsigned short) _KILN_ATOMICS(32, unsigned) _KILN_ATOMICS(64, unsigned long)
void __tsan_atomic_thread_fence(int) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void __tsan_atomic_signal_fence(int) {}
#endif
}

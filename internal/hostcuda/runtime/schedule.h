// Taking turns within a block.
//
// A warp runs in rounds: each lane that can run does so until it waits. Between rounds, meetings that
// are complete are released. Once a warp can do no more the next has its turn, and after the last the
// barrier opens. So whatever a release publishes has been read before the next one.
#include <runtime/worker.h>

namespace __kiln {

#define _KILN_LANES(lane, mask) for (unsigned rest = (mask), lane; rest && (lane = __builtin_ctz(rest), true); rest &= rest - 1)

static unsigned __next_group(__worker*);
static void __before_step(__worker*);
static void __watch(__worker*);
static void __unwatch(__worker*);
static void __follow(__worker*);

#ifdef __KILN_LOCKSTEP__
static inline bool __in_lockstep(__worker* w) { return w->program.__turns == __lockstep; }
#else
static inline bool __in_lockstep(__worker*) { return false; }
#endif

static inline unsigned __stride(__worker* w) { return __in_lockstep(w) ? __lockstep_scratch : __fiber_scratch; }
static inline __fiber* __fiber_at(__worker* w, unsigned rank) { return (__fiber*)(w->fibers + rank * __stride(w)); }
static inline __stepper* __stepper_of(__fiber* f) { return (__stepper*)(f + 1); }

static void __start_block(__worker* w) {
  w->alive = w->threads, w->votes = 0;
  for (unsigned rank = 0; rank < w->threads; rank += 32) {
    __warp& p = w->warps[rank / 32];
    p.alive = p.unstarted = p.ready = w->threads - rank < 32 ? (1u << (w->threads - rank)) - 1 : ~0u;
    p.at_barrier = p.at_meeting = p.at_tile = p.stepping = p.parked = p.steps = p.strain = 0;
  }
}

// Returns the lanes whose meetings are complete.
static unsigned __release_meetings(__worker* w) {
  __warp& p = *w->warp;
  unsigned released = 0;
  for (unsigned unsorted = p.at_meeting; unsorted;) {
    const unsigned mask = p.masks[__builtin_ctz(unsorted)];
    unsigned same = 0;
    _KILN_LANES(lane, unsorted) same |= unsigned(p.masks[lane] == mask) << lane;
    if (same == (mask & p.alive)) released |= same;
    unsorted &= ~same;
  }
  if (!released) return 0;
  p.at_meeting &= ~released;
  __builtin_memcpy(p.values, p.given, sizeof p.given);
  p.values[32] = p.alive, w->__values = p.values;
  if (__in_lockstep(w))
    _KILN_LANES(lane, released) __builtin_memcpy(__stepper_of(__fiber_at(w, w->first_rank + lane))->seen, p.values, sizeof p.values);
  return released;
}

// Makes ready the tiles of several warps whose threads have all come or returned.
static void __release_tiles(__worker* w, unsigned warps) {
  for (unsigned i = 0; i < warps; i++) {
    if (!w->warps[i].at_tile) continue;
    const unsigned size = w->warps[i].masks[__builtin_ctz(w->warps[i].at_tile)], first = i & -size;
    const unsigned end = first + size < warps ? first + size : warps;
    bool whole = true;
    for (__warp* p = w->warps + first; p < w->warps + end; p++) {
      whole &= p->at_tile == p->alive;
      _KILN_LANES(lane, p->at_tile) whole &= p->masks[lane] == size;
    }
    for (__warp* p = w->warps + first; whole && p < w->warps + end; p++) p->ready = p->at_tile, p->at_tile = 0;
  }
}

[[noreturn]] static void __deadlock(__worker* w) {
  __warp* p = w->warps;
  while (!p->at_meeting && !p->at_tile) p++;
  const unsigned first_rank = unsigned(p - w->warps) * 32;
  if (p->at_tile)
    __abandon(w, "deadlock: a tile waits for threads that wait elsewhere", nullptr, 0, __fiber_at(w, first_rank + __builtin_ctz(p->at_tile))->place);
  const unsigned lane = __builtin_ctz(p->at_meeting), mask = p->masks[lane];
  unsigned absent = mask & p->at_barrier;
  const char* where = "at __syncthreads";
  if (!absent) {
    where = "with another mask";
    _KILN_LANES(other, mask & p->at_meeting) absent |= unsigned(p->masks[other] != mask) << other;
  }
  char text[160];
  __libc::snprintf(text, sizeof text, "deadlock: a warp function waits for the lanes 0x%08x, of which 0x%08x wait %s", mask, absent, where);
  __abandon(w, text, nullptr, 0, __fiber_at(w, first_rank + lane)->place);
}

// Every warp has had its turn.
static void __end_pass(__worker* w) {
  const unsigned warps = (w->threads + 31) / 32;
  unsigned busy = 0, meeting = 0;
  __release_tiles(w, warps);
  for (__warp* p = w->warps; p < w->warps + warps; p++) busy |= p->ready | p->stepping | p->parked, meeting |= p->at_meeting | p->at_tile;
  if (busy) {
    // The threads may be spinning for a block that has failed.
    const kiln_report* report = __report_of(w);
    if (__atomic_load_n(&report->fault->taken, __ATOMIC_RELAXED) && __atomic_load_n(&report->fault->step, __ATOMIC_RELAXED) == report->step) __leave(w);
  } else if (meeting) {
    __deadlock(w);
  } else if (w->alive) {
    w->__yes = w->votes, w->__all = w->alive, w->votes = 0;
    for (unsigned i = 0; i < warps; i++) w->warps[i].ready = w->warps[i].at_barrier, w->warps[i].at_barrier = 0;
  } else if (--w->__left) {
    __advance(w->__block[0], w->__block[1], w->__block[2], w->__launch);
    __start_block(w);
  } else {
    __leave(w);
  }
}

static __attribute__((__noinline__)) void __next_round(__worker* w) {
  for (;;) {
    if (w->warp->at_meeting && (w->todo = __release_meetings(w))) return;
    if (__in_lockstep(w) && (w->todo = __next_group(w))) return;
    if ((w->first_rank += 32) >= w->threads) {
      __end_pass(w);
      w->first_rank = 0;
    }
    __warp& p = *(w->warp = &w->warps[w->first_rank / 32]);
    w->todo = p.ready, p.stepping |= p.parked, p.ready = p.parked = 0;
    if (w->todo) return;
  }
}

// Asks for the frames of the next fiber but one, and for the fiber that follows them.
static inline __attribute__((__always_inline__)) void __prefetch_after(__fiber* f) {
  for (int line = -1; line < 2; line++) __builtin_prefetch((char*)f + 3 * __fiber_scratch + 64 * line);
}

// Makes the next thread the running one, and reports whether it is new.
static inline __attribute__((__always_inline__)) bool __choose(__worker* w) {
  if (__builtin_expect(!w->todo, 0)) __next_round(w);
  __warp& p = *w->warp;
  const unsigned lane = __builtin_ctz(w->todo);
  w->fiber = __fiber_at(w, w->first_rank + lane);
  w->lane = lane, w->todo &= w->todo - 1;
  __prefetch_after(w->fiber);
  if (__in_lockstep(w)) __before_step(w);
  if (__builtin_expect(!(p.unstarted >> lane & 1), 1)) return false;
  p.unstarted ^= 1u << lane;
  return true;
}

// What a wait gives.
static inline unsigned long long __result(__worker* w) { return (unsigned long long)static_cast<__task*>(w); }

static inline char* __own_room(__worker* w, __fiber* f) { return (char*)f + __stride(w); }

static void __free_room(__worker* w, __fiber* f) {
  if (f->context.frames != __own_room(w, f)) __libc::free(f->context.frames - f->room);
}

static __attribute__((__noinline__)) void __grow(__worker* w, __fiber* f, unsigned long size) {
  if (size > 1 << 20) __abandon(w, "stack overflow: a thread that waits has more than 1 MiB of local variables", nullptr, 0, f->place);
  size = (size + size / 4 + 31) & -32ul;
  char* frames = (char*)__libc::malloc(size);
  if (!frames) __abandon(w, "out of memory for the local variables of threads that wait", nullptr, 0, f->place);
  __free_room(w, f);
  f->context.frames = frames + size, f->room = unsigned(size), w->grown = true;
}

// Gives the running thread, once it has room for its frames.
static inline __attribute__((__always_inline__)) __fiber* __make_room(__worker* w) {
  const unsigned long size = w->top - __stack_pointer();
  if (__builtin_expect(size > w->fiber->room, 0)) __grow(w, w->fiber, size);
  return w->fiber;
}

// In a streak, lanes in a row reach a plain barrier, and nothing changes but w->fiber. This brings the rest up to date.
static inline __attribute__((__always_inline__)) void __end_streak(__worker* w) {
  if (!w->last_old && !w->last_new) return;
  const unsigned lane = unsigned((char*)w->fiber - w->fibers) / __fiber_scratch % 32, passed = (1u << lane) - (1u << w->lane);
  w->warp->at_barrier |= passed, w->warp->unstarted &= ~(passed << 1), w->todo &= ~(passed << 1);
  w->lane = lane, w->last_old = w->last_new = nullptr;
}

static inline __attribute__((__always_inline__)) unsigned long long __switch_from(__worker* w, __fiber* from, bool to_new) {
  if (to_new) return kiln_switch(&from->context, &w->starter, w->top, w->fiber->place);
  return kiln_switch(&from->context, &w->fiber->context, w->top, __result(w));
}

// Lets others run, until the running thread is chosen again.
static inline __attribute__((__always_inline__)) unsigned long long __pass_turn(__worker* w) {
  __fiber* from = __make_room(w);
  return __switch_from(w, from, __choose(w));
}

static __attribute__((__noinline__)) void __bad_mask(__worker* w, unsigned mask) {
  char text[96];
  __libc::snprintf(text, sizeof text, "the mask 0x%08x of a warp function lacks the caller's lane, %u", mask, w->lane);
  __abandon(w, text, nullptr, 0, w->fiber->place);
}

__KILN_CALL __attribute__((__noinline__)) unsigned long long __suspend(__task* task, __wait what, unsigned mask, unsigned long long value) {
  __worker* w = static_cast<__worker*>(task);
  __end_streak(w);
  __warp& p = *w->warp;
  const unsigned bit = 1u << w->lane;
  if (what == __for_block) {
    p.at_barrier |= bit, w->votes += unsigned(value);
  } else if (what == __for_warp) {
    if (!(mask & bit)) __bad_mask(w, mask);
    p.at_meeting |= bit, p.masks[w->lane] = mask, p.given[w->lane] = value;
  } else if (what == __for_tile) {
    p.at_tile |= bit, p.masks[w->lane] = mask;
  } else if (__in_lockstep(w)) {
    return p.strain += 2048, __result(w);
  } else {
    p.ready |= bit;
  }
  return __pass_turn(w);
}

// Reaches a plain barrier, and starts a streak with the lanes that follow the next one without a gap.
static __attribute__((__noinline__)) unsigned long long __start_streak(__worker* w) {
  if (__in_lockstep(w)) return __suspend(w, __for_block, 0, 0);
  __end_streak(w);
  w->warp->at_barrier |= 1u << w->lane;
  __fiber* from = __make_room(w);
  const bool is_new = __choose(w);
  const unsigned alike = w->todo & (is_new ? w->warp->unstarted : ~w->warp->unstarted);
  (is_new ? w->last_new : w->last_old) = (char*)w->fiber + __builtin_ctzl(~((unsigned long)alike >> w->lane >> 1)) * __fiber_scratch;
  return __switch_from(w, from, is_new);
}

__KILN_CALL __attribute__((__noinline__)) unsigned long long __sync(__task* task) {
  __worker* w = static_cast<__worker*>(task);
  __fiber *from = w->fiber, *to = (__fiber*)((char*)from + __fiber_scratch);
  char* top = w->top;
  if (__builtin_expect(__stack_pointer() + from->room < top, 0)) return __start_streak(w);
  if (__builtin_expect((char*)from < w->last_old, 1)) {
    __prefetch_after(to);
    return w->fiber = to, kiln_switch(&from->context, &to->context, top, __result(w));
  }
  if ((char*)from < w->last_new) return w->fiber = to, kiln_switch(&from->context, &w->starter, top, to->place);
  return __start_streak(w);
}

__KILN_CALL unsigned __finish(__task* task) {
  __worker* w = static_cast<__worker*>(task);
  if (!w->fiber) __leave(w);
  __end_streak(w);
  w->warp->alive ^= 1u << w->lane, w->alive--;
  if (__choose(w)) return w->fiber->place;
  kiln_resume(nullptr, &w->fiber->context, w->top, __result(w));
}

__KILN_CALL __attribute__((__noinline__)) void __allocate_shared() {
  static __thread volatile char any;
  any = 0;
}

static void __make_fibers(__worker* w) {
  const unsigned* shape = w->__launch->block;
  w->threads = shape[0] * shape[1] * shape[2];
  const unsigned room = (__stride(w) - sizeof(__fiber) - (__in_lockstep(w) ? sizeof(__stepper) : 0)) & -32u;
  for (unsigned rank = 0, x = 0, y = 0, z = 0; rank < w->threads; rank++) {
    __fiber* f = __fiber_at(w, rank);
    f->context.frames = __own_room(w, f), f->room = room;
    f->place = x | y << 11 | z << 22;
    if (++x == shape[0] && (x = 0, ++y == shape[1])) y = 0, z++;
  }
  __start_block(w);
  w->warp = w->warps, w->first_rank = 0, w->todo = w->warp->ready, w->warp->ready = 0;
  __choose(w);
}

__KILN_CALL void __run(const __program& program, const kiln_launch* launch, unsigned long long first, unsigned long long end, char* scratch) {
  if (first >= end) return;
  __worker* w = (__worker*)scratch;
  w->__launch = launch, w->__left = end - first, w->__spins = 0;
  w->__block[0] = unsigned(first % launch->grid[0]), first /= launch->grid[0];
  w->__block[1] = unsigned(first % launch->grid[1]), w->__block[2] = unsigned(first / launch->grid[1]);
  w->program = program, w->fiber = nullptr, w->last_old = w->last_new = nullptr, w->grown = false, w->__slots = w->slots;
  w->fibers = scratch + __fixed_scratch - 32;  // A fiber and small frames then fill whole lines of the cache.
  w->starter.resume = kiln_start;
  w->starter.kept[0] = (unsigned long)program.__threads, w->starter.kept[1] = (unsigned long)static_cast<__task*>(w);
  if (program.__turns != __straight) __make_fibers(w);
  const char fence = 0x5a;
  char* behind = program.__dynamic ? program.__dynamic + launch->shared : nullptr;
  if (behind) __builtin_memset(behind, fence, __dynamic_guard);

  __watch(w);
  __follow(w);
  kiln_enter(&w->home, &w->starter, &w->top, 0);
  __follow(nullptr);
  __unwatch(w);

  char changed = 0;
  for (unsigned i = 0; behind && i < __dynamic_guard; i++) changed |= behind[i] ^ fence;
  if (changed) {
    char text[128];
    __libc::snprintf(text, sizeof text, "a write past the launch's %u bytes of dynamic shared memory", launch->shared);
    __record(w, text, nullptr, 0, __no_place);
  }
  for (unsigned rank = 0; w->grown && rank < w->threads; rank++) __free_room(w, __fiber_at(w, rank));
}

}

// The state of a task, and how it fails. The runtime includes no header of the host, since an export
// has it in one file with the stand-ins.
#include <kiln/core_calls.h>
#include <runtime/switch.h>

namespace __kiln {
namespace __libc {
void* malloc(unsigned long) __asm__("malloc");
void free(void*) __asm__("free");
int snprintf(char*, unsigned long, const char*, ...) __asm__("snprintf");
int vsnprintf(char*, unsigned long, const char*, __builtin_va_list) __asm__("vsnprintf");
unsigned long fwrite(const void*, unsigned long, unsigned long, void*) __asm__("fwrite");
int fflush(void*) __asm__("fflush");
extern __attribute__((__visibility__("default"))) void* output __asm__("stdout");
}

// A thread. Its frames end where the next one starts, until they need more room.
struct alignas(16) __fiber {
  __context context;
  unsigned room, place;
};

// What a fiber starts with under lockstep.
struct alignas(16) __stepper {
  // Where it has stopped.
  char *stack, *code;
  const void* last_read;
  // Its own copy of a meeting, since it may be stopped again before it has read that.
  unsigned long long seen[33];
};

// The masks have a bit for each lane. One that is alive is running, or is in one of ready to parked, or in todo.
struct __warp {
  unsigned alive, unstarted;
  unsigned ready, at_barrier, at_meeting, at_tile, stepping, parked;
  // Under lockstep: the lanes of the present step, the steps so far, how much lanes seem to spin, and which.
  unsigned group, steps, strain, strained;
  // The mask of each lane at a meeting, or the number of warps in its tile.
  unsigned masks[32];
  unsigned long long given[32], values[33];
};

struct __worker : __task {
  // The shared signal handler calls through this.
  struct { void (*handle)(int, void*, void*, void*); __worker* worker; } guard;
  __program program;
  char *top, *fibers;
  unsigned threads;
  // The running thread and its warp's lanes that are still to run in this round.
  __fiber* fiber;
  __warp* warp;
  unsigned lane, first_rank, todo;
  // The last fiber of a streak of threads that have started, or of new ones. Null otherwise.
  char *last_old, *last_new;
  // Of the block's threads, those that have not returned, and the true votes at the barrier so far.
  unsigned alive, votes;
  // Some fiber has memory from malloc.
  bool grown;
  __context home, starter;
  __warp warps[32];
  unsigned long long slots[32][4];
};

// The place, the block and the thread of a fault that cannot be traced to a thread.
enum : unsigned { __no_place = ~0u };

static inline const kiln_report* __report_of(__worker* w) { return (const kiln_report*)(w->__launch->args + w->program.__report); }

static void __record(__worker* w, const char* message, const char* file, int line, unsigned place) {
  const kiln_report* report = __report_of(w);
  kiln_fault* fault = report->fault;
  unsigned long long free = 0;
  if (!__atomic_compare_exchange_n(&fault->taken, &free, 1, false, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) return;
  fault->kernel = report->kernel, fault->site = ~0u, fault->line = line;
  __atomic_store_n(&fault->step, report->step, __ATOMIC_RELAXED);
  __libc::snprintf(fault->file, sizeof fault->file, "%s", file ? file : "");
  __libc::snprintf(fault->text, sizeof fault->text, "%s", message);
  for (int i = 0; i < 3; i++) {
    fault->block[i] = place == __no_place ? __no_place : w->__block[i];
    fault->thread[i] = place == __no_place ? __no_place : place >> 11 * i & 2047;
  }
}

// Returns from __run, whatever is left.
[[noreturn]] static void __leave(__worker* w) { kiln_resume(nullptr, &w->home, w->top, 0); }

__KILN_CALL void __abandon(__task* task, const char* message, const char* file, int line, unsigned place) {
  __worker* w = static_cast<__worker*>(task);
  __record(w, message, file, line, place);
  __leave(w);
}

// It formats before it takes the stream's lock, which a bad argument would leave taken.
__KILN_CALL int __print(const char* format, __builtin_va_list values) {
  if (!format) return -1;
  __builtin_va_list again;
  __builtin_va_copy(again, values);
  const int size = __libc::vsnprintf(nullptr, 0, format, again);
  __builtin_va_end(again);
  char* text = size < 0 ? nullptr : (char*)__libc::malloc(size + 1ul);
  if (!text) return -2;
  __libc::vsnprintf(text, size + 1ul, format, values);
  __libc::fwrite(text, 1, size, __libc::output);
  __libc::fflush(__libc::output);
  __libc::free(text);
  // CUDA's printf gives the number of its arguments.
  int arguments = 0;
  for (; *format; format++)
    if (*format == '%' && format[1] && *++format != '%') arguments++;
  return arguments;
}

}

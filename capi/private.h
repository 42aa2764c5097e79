// What the library's C and its Go share.
#pragma once
#include "kiln.h"

// cgo has no const in the functions that it exports, but keeps a typedef's.
typedef const char kiln_text;
typedef const int64_t kiln_extent;

// A handle is its kind, a count of its slot's uses, and its slot. kiln_live has the handle that each slot now has.
enum { KILN_SLOT_BITS = 22, KILN_KIND_SHIFT = 56 };
enum kiln_kind { KILN_DEVICE = 1, KILN_PROGRAM, KILN_KERNEL, KILN_BUFFER };
__attribute__((visibility("hidden"))) extern uint64_t kiln_live[1 << KILN_SLOT_BITS];

enum kiln_form { KILN_OF_BUFFER, KILN_OF_INT, KILN_OF_REAL, KILN_OF_COMPLEX, KILN_OF_BYTES };

// An argument that has been set, and not yet launched.
typedef struct {
  uint64_t kernel;
  int32_t position, form;
  // whole is an integer, a buffer's handle, or the number of the bytes.
  int64_t whole;
  double real, imaginary;
  void *bytes;
} kiln_argument;

// A thread's state.
typedef struct {
  int stream;
  char *message;
  kiln_argument *arguments;
  size_t count, room;
} kiln_thread;

#pragma GCC visibility push(hidden)
// kiln_own is the calling thread's state, or NULL before its first call and in a child of fork.
extern __thread kiln_thread *kiln_own __attribute__((tls_model("initial-exec")));
kiln_status kiln_start_thread(void);
void kiln_first_call(kiln_thread *thread);
// kiln_follow_signals adapts to what the calling thread does with the signals that can reach Go's threads.
void kiln_follow_signals(void);
// kiln_ready sees to it that there is one, unless Kiln cannot run.
static inline kiln_status kiln_ready(void) { return kiln_own ? KILN_OK : kiln_start_thread(); }
kiln_status kiln_fail(kiln_status status, const char *format, ...) __attribute__((format(printf, 2, 3), cold));
// kiln_gather moves a kernel's arguments to the end of the list, and counts them. kiln_drop removes so many from there.
size_t kiln_gather(kiln_thread *thread, uint64_t kernel);
void kiln_drop(kiln_thread *thread, size_t count);
// kiln_call_launch calls a driver's function with the words of an ffi.LaunchFrame.
uintptr_t kiln_call_launch(uintptr_t function, uintptr_t frame);
#pragma GCC visibility pop

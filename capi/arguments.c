//go:build unix

// Arguments are kept in C, so that a launch enters Go only once.
#include <stdlib.h>
#include <string.h>

#include "private.h"

// No device takes larger arguments, in all.
enum { MOST_BYTES = 32764 };

static int is_live(uint64_t id, enum kiln_kind kind) {
  return id >> KILN_KIND_SHIFT == kind && __atomic_load_n(&kiln_live[id & ((1 << KILN_SLOT_BITS) - 1)], __ATOMIC_ACQUIRE) == id;
}

size_t kiln_gather(kiln_thread *thread, uint64_t kernel) {
  size_t first = thread->count;
  for (size_t i = first; i-- > 0;) {
    if (thread->arguments[i].kernel != kernel || i == --first) continue;
    kiln_argument other = thread->arguments[first];
    thread->arguments[first] = thread->arguments[i];
    thread->arguments[i] = other;
  }
  return thread->count - first;
}

void kiln_drop(kiln_thread *thread, size_t count) {
  while (count-- > 0) {
    void *bytes = thread->arguments[--thread->count].bytes;
    if (bytes) free(bytes);
  }
}

// make_room first drops the arguments of kernels that have been released.
__attribute__((noinline)) static int make_room(kiln_thread *thread) {
  for (size_t i = 0; i < thread->count;) {
    if (is_live(thread->arguments[i].kernel, KILN_KERNEL)) {
      i++;
    } else {
      kiln_drop(thread, kiln_gather(thread, thread->arguments[i].kernel));
    }
  }
  if (thread->count < thread->room) return 1;
  size_t room = 2 * thread->room + 16;
  kiln_argument *grown = realloc(thread->arguments, room * sizeof *grown);
  if (grown) thread->arguments = grown, thread->room = room;
  return grown != NULL;
}

__attribute__((always_inline)) static inline kiln_status set(kiln_argument a, const void *value) {
  kiln_status status = kiln_ready();
  if (status) return status;
  kiln_thread *thread = kiln_own;
  if (!is_live(a.kernel, KILN_KERNEL))
    return kiln_fail(KILN_BAD_HANDLE, "kiln: argument %d: the handle is not that of a kernel, or has been released", a.position);
  if (a.form == KILN_OF_BUFFER && !is_live(a.whole, KILN_BUFFER))
    return kiln_fail(KILN_BAD_HANDLE, "kiln: argument %d: the handle is not that of a buffer, or has been released", a.position);
  if (a.position < 0 || a.position >= MOST_BYTES) return kiln_fail(KILN_FAILED, "kiln: no kernel has an argument %d", a.position);
  if (a.form == KILN_OF_BYTES && (!value || a.whole < 1 || a.whole > MOST_BYTES))
    return kiln_fail(KILN_FAILED, "kiln: argument %d: a value is not NULL, and has 1 to %d bytes", a.position, MOST_BYTES);
  if ((thread->count == thread->room && !make_room(thread)) || (value && !(a.bytes = malloc(a.whole))))
    return kiln_fail(KILN_OUT_OF_MEMORY, "kiln: argument %d: the host is out of memory", a.position);
  if (value) memcpy(a.bytes, value, a.whole);

  kiln_argument *place = thread->arguments, *end = place + thread->count;
  while (place < end && (place->kernel != a.kernel || place->position != a.position)) place++;
  if (place == end) {
    thread->count++;
  } else {
    free(place->bytes);
  }
  *place = a;
  return KILN_OK;
}

#define ARGUMENT(...) ((kiln_argument){.kernel = kernel.id, .position = position, __VA_ARGS__})

kiln_status kiln_arg_buffer(kiln_kernel kernel, int position, kiln_buffer buffer) {
  return set(ARGUMENT(.form = KILN_OF_BUFFER, .whole = buffer.id), NULL);
}

kiln_status kiln_arg_int(kiln_kernel kernel, int position, int64_t value) { return set(ARGUMENT(.form = KILN_OF_INT, .whole = value), NULL); }

kiln_status kiln_arg_real(kiln_kernel kernel, int position, double value) { return set(ARGUMENT(.form = KILN_OF_REAL, .real = value), NULL); }

kiln_status kiln_arg_complex(kiln_kernel kernel, int position, double real, double imaginary) {
  return set(ARGUMENT(.form = KILN_OF_COMPLEX, .real = real, .imaginary = imaginary), NULL);
}

kiln_status kiln_arg_value(kiln_kernel kernel, int position, const void *value, size_t size) {
  return set(ARGUMENT(.form = KILN_OF_BYTES, .whole = size), value);
}

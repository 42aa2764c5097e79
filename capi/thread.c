//go:build unix

// The state of each thread.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "private.h"

uint64_t kiln_live[1 << KILN_SLOT_BITS];
__thread kiln_thread *kiln_own;

static pthread_key_t key;
static int forked;

static void end_thread(void *state) {
  kiln_thread *thread = state;
  kiln_drop(thread, thread->count);
  free(thread->arguments);
  free(thread->message);
  free(thread);
  kiln_own = NULL;
}

// A child has only the thread that forked.
static void note_fork(void) { forked = 1, kiln_own = NULL; }

__attribute__((constructor)) static void at_load(void) {
  pthread_key_create(&key, end_thread);
  pthread_atfork(NULL, NULL, note_fork);
}

kiln_status kiln_start_thread(void) {
  if (forked) return KILN_FORKED;
  if (!(kiln_own = calloc(1, sizeof *kiln_own))) return KILN_OUT_OF_MEMORY;
  pthread_setspecific(key, kiln_own);
  kiln_first_call(kiln_own);
  return KILN_OK;
}

kiln_status kiln_fail(kiln_status status, const char *format, ...) {
  va_list values;
  va_start(values, format);
  char *last = kiln_own->message; // It may be among the values.
  if (vasprintf(&kiln_own->message, format, values) < 0) kiln_own->message = NULL;
  free(last);
  va_end(values);
  return status;
}

const char *kiln_message(void) {
  if (forked) return "kiln: this process is a child of fork, and lacks the threads that Kiln runs on; call exec, or use Kiln in the parent";
  return kiln_own && kiln_own->message ? kiln_own->message : "";
}

kiln_status kiln_set_message(const char *text) {
  kiln_status status = kiln_ready();
  return status ? status : kiln_fail(KILN_FAILED, "%s", text ? text : "");
}

kiln_status kiln_set_stream(int stream) {
  kiln_status status = kiln_ready();
  if (status) return status;
  if (stream < 0 || stream >= KILN_STREAMS) return kiln_fail(KILN_FAILED, "kiln: there are streams 0 to %d, and no %d", KILN_STREAMS - 1, stream);
  kiln_own->stream = stream;
  return KILN_OK;
}

kiln_status kiln_get_stream(int *stream) {
  kiln_status status = kiln_ready();
  if (status) return status;
  if (!stream) return kiln_fail(KILN_FAILED, "kiln: the place for the result is NULL");
  *stream = kiln_own->stream;
  return KILN_OK;
}

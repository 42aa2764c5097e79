//go:build unix

// The functions that enter Go.
#include "_cgo_export.h"

// Go needs the default floating-point environment, where the host may trap exceptions or flush to zero.
// Putting the host's back also hides the flags that Go has raised. fenv.h would take as long as the rest of a launch.
#if defined(__x86_64__)
typedef unsigned environment;
static environment enter(void) {
  environment host = __builtin_ia32_stmxcsr();
  if ((host & ~0x3Fu) != 0x1F80) __builtin_ia32_ldmxcsr(0x1F80);
  return host;
}
static void leave(environment host) {
  if (__builtin_ia32_stmxcsr() != host) __builtin_ia32_ldmxcsr(host);
}
#else
#include <fenv.h>
typedef fenv_t environment;
static environment enter(void) {
  environment host;
  fegetenv(&host);
  fesetenv(FE_DFL_ENV);
  return host;
}
static void leave(environment host) { fesetenv(&host); }
#endif

// IN_GO is the body of a function, which has the thread's state as t.
#define IN_GO(call)                    \
  {                                    \
    kiln_status status = kiln_ready(); \
    if (status) return status;         \
    kiln_thread *t = kiln_own;         \
    environment outer = enter();       \
    status = call;                     \
    leave(outer);                      \
    return status;                     \
  }

kiln_status kiln_open(const char *kind, int number, int rank, kiln_device *device) IN_GO(kiln_go_open(t, kind, number, rank, device))
kiln_status kiln_device_count(const char *kind, int *count) IN_GO(kiln_go_device_count(t, kind, count))
kiln_status kiln_local_rank(int *rank) IN_GO(kiln_go_local_rank(t, rank))
kiln_status kiln_describe(kiln_device device, kiln_device_info *info) IN_GO(kiln_go_describe(t, device, info))
kiln_status kiln_prefer_l1(kiln_device device) IN_GO(kiln_go_prefer_l1(t, device))
kiln_status kiln_context(kiln_device device, void **context) IN_GO(kiln_go_context(t, device, (uintptr_t *)context))
kiln_status kiln_close(kiln_device device) IN_GO(kiln_go_close(t, device))
kiln_status kiln_shutdown(void) IN_GO(kiln_go_shutdown(t))

kiln_status kiln_stream_handle(kiln_device device, int stream, void **handle) IN_GO(kiln_go_stream_handle(t, device, stream, (uintptr_t *)handle))
kiln_status kiln_wait(kiln_device device, int stream) IN_GO(kiln_go_wait(t, device, stream))

kiln_status kiln_build(kiln_device device, const char *path, const char *flags, kiln_program *program) IN_GO(kiln_go_build(t, device, path, flags, program))
kiln_status kiln_program_log(kiln_program program, const char **log) IN_GO(kiln_go_program_log(t, program, log))
kiln_status kiln_release_program(kiln_program program) IN_GO(kiln_go_release_program(t, program))
kiln_status kiln_get_kernel(kiln_program program, const char *name, kiln_kernel *kernel) IN_GO(kiln_go_get_kernel(t, program, name, kernel))
kiln_status kiln_adopt_kernel(kiln_device device, void *function, const char *symbol, kiln_kernel *kernel)
    IN_GO(kiln_go_adopt_kernel(t, device, (uintptr_t)function, symbol, kernel))
kiln_status kiln_release_kernel(kiln_kernel kernel) IN_GO(kiln_go_release_kernel(t, kernel))
kiln_status kiln_describe_kernel(kiln_kernel kernel, kiln_kernel_info *info) IN_GO(kiln_go_describe_kernel(t, kernel, info))
kiln_status kiln_occupancy(kiln_kernel kernel, int threads, int64_t shared, kiln_occupancy_info *info) IN_GO(kiln_go_occupancy(t, kernel, threads, shared, info))

kiln_status kiln_alloc(kiln_device device, kiln_type type, int64_t size, unsigned flags, kiln_buffer *buffer)
    IN_GO(kiln_go_alloc(t, device, type, size, flags, buffer))
kiln_status kiln_view(kiln_buffer buffer, kiln_type type, int64_t offset, int64_t size, kiln_buffer *view) IN_GO(kiln_go_view(t, buffer, type, offset, size, view))
kiln_status kiln_adopt_buffer(kiln_device device, void *pointer, kiln_type type, int64_t size, kiln_buffer *buffer)
    IN_GO(kiln_go_adopt_buffer(t, device, (uintptr_t)pointer, type, size, buffer))
kiln_status kiln_get_variable(kiln_program program, const char *name, kiln_type type, kiln_buffer *view) IN_GO(kiln_go_get_variable(t, program, name, type, view))
kiln_status kiln_free(kiln_buffer buffer) IN_GO(kiln_go_free(t, buffer))
kiln_status kiln_describe_buffer(kiln_buffer buffer, kiln_type *type, int64_t *size) IN_GO(kiln_go_describe_buffer(t, buffer, type, size))
kiln_status kiln_pointer(kiln_buffer buffer, void **pointer) IN_GO(kiln_go_pointer(t, buffer, (uintptr_t *)pointer))
kiln_status kiln_alloc_host(kiln_device device, int64_t size, void **host) IN_GO(kiln_go_alloc_host(t, device, size, (uintptr_t *)host))
kiln_status kiln_free_host(kiln_device device, void *host) IN_GO(kiln_go_free_host(t, device, (uintptr_t)host))
kiln_status kiln_upload(kiln_buffer to, int64_t offset, const void *from, int64_t size, kiln_mode mode) IN_GO(kiln_go_upload(t, to, offset, (void *)from, size, mode))
kiln_status kiln_download(void *to, kiln_buffer from, int64_t offset, int64_t size, kiln_mode mode) IN_GO(kiln_go_download(t, to, from, offset, size, mode))
kiln_status kiln_copy(kiln_buffer to, int64_t to_offset, kiln_buffer from, int64_t from_offset, int64_t size)
    IN_GO(kiln_go_copy(t, to, to_offset, from, from_offset, size))
kiln_status kiln_zero(kiln_buffer buffer, int64_t offset, int64_t size) IN_GO(kiln_go_zero(t, buffer, offset, size))

static kiln_status launch(kiln_thread *t, kiln_kernel kernel, int in_threads, const int64_t *size, const int64_t *block, int64_t shared) {
  size_t count = kiln_gather(t, kernel.id);
  kiln_status status = kiln_go_launch(t, kernel, count, in_threads, size, block, shared);
  kiln_drop(t, count);
  return status;
}

kiln_status kiln_launch(kiln_kernel kernel, const int64_t grid[3], const int64_t block[3], int64_t shared) IN_GO(launch(t, kernel, 0, grid, block, shared))
kiln_status kiln_launch_for(kiln_kernel kernel, const int64_t threads[3], const int64_t block[3], int64_t shared) IN_GO(launch(t, kernel, 1, threads, block, shared))

uintptr_t kiln_call_launch(uintptr_t function, uintptr_t frame) {
  typedef uintptr_t word;
  const word *a = (const word *)frame;
  return ((word(*)(word, word, word, word, word, word, word, word, word, word, word))function)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]);
}

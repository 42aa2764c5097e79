// Every function of kiln.h, used well and badly. It is C99.
#include <unistd.h>

#include "check.h"

static const char flags[] = "-I 'testdata/with space' -DBASE=2 '-DNAME=\"a b\"' --instantiate 'twice<float>'";
static kiln_device device;
static kiln_program program;

static kiln_buffer doubles(int n, const double *values) {
  kiln_buffer b;
  OK(kiln_alloc(device, KILN_FLOAT64, 8 * n, KILN_UNINITIALIZED, &b));
  OK(kiln_upload(b, 0, values, 8 * n, KILN_BLOCKING));
  return b;
}

static int holds(kiln_buffer b, int n, const double *values) {
  double got[8];
  return kiln_download(got, b, 0, 8 * n, KILN_BLOCKING) == KILN_OK && !memcmp(got, values, 8 * n);
}
#define HOLDS(b, n, ...) TRUE(holds(b, n, (double[]){__VA_ARGS__}))

static void devices(void) {
  kiln_device other;
  kiln_device_info info;
  int count, rank;
  void *context;
  OK(kiln_local_rank(&rank));
  OK(kiln_device_count(NULL, &count));
  TRUE(rank == 3 && count >= 1);
  OK(kiln_open(NULL, 4, KILN_LOCAL_RANK, &device));
  OK(kiln_describe(device, &info));
  TRUE(info.number == 7 % count && info.warp_size == 32 && info.max_threads == 1024 && info.max_block[2] == 64 && info.max_grid[0] == INT32_MAX);
  TRUE(info.free_memory > 0 && info.free_memory <= info.memory && info.shared_memory >= 49152 && strchr(info.name, ':') && info.model[0]);
  OK(kiln_context(device, &context));
  TRUE(!context == !info.is_gpu);
  FAILS(kiln_open("abacus", 0, 0, &other), KILN_FAILED, "abacus");
  FAILS(kiln_open("hip", 0, 0, &other), KILN_ABSENT, "AMD");
  FAILS(kiln_open("cpu", -1, 0, &other), KILN_FAILED, "negative");
  FAILS(kiln_open("cpu", 0, 0, NULL), KILN_FAILED, "NULL");
  FAILS(kiln_describe(other, &info), KILN_BAD_HANDLE, "device");
  OK(kiln_device_count("hip", &count));
  TRUE(count == 0);
}

static void programs(void) {
  kiln_program again;
  kiln_kernel k, same;
  const char *log;
  OK(kiln_build(device, "testdata/kernels.cu", flags, &program));
  OK(kiln_build(device, "./testdata/kernels.cu", flags, &again));
  TRUE(again.id == program.id);
  OK(kiln_release_program(again));
  TRUE(!chdir("testdata"));
  FAILS(kiln_build(device, "kernels.cu", flags, &again), KILN_COMPILE_FAILED, "factor.h");
  TRUE(!chdir(".."));
  OK(kiln_program_log(program, &log));
  TRUE(strstr(log, "this is in the log"));
  FAILS(kiln_build(device, "testdata/kernels.cu", NULL, &again), KILN_COMPILE_FAILED, "factor.h");
  FAILS(kiln_build(device, "testdata/kernels.cu", "-DA='b", &again), KILN_FAILED, "quote");
  FAILS(kiln_build(device, "testdata/none.cu", "", &again), KILN_FAILED, "none.cu");
  FAILS(kiln_build(device, NULL, "", &again), KILN_FAILED, "NULL");
  FAILS(kiln_get_kernel(program, "axpi", &k), KILN_FAILED, "axpy");

  kiln_kernel_info info;
  kiln_occupancy_info occupancy;
  OK(kiln_get_kernel(program, "axpy", &k));
  OK(kiln_get_kernel(program, "axpy", &same));
  OK(kiln_prefer_l1(device));
  OK(kiln_release_kernel(same));
  OK(kiln_describe_kernel(k, &info));
  OK(kiln_occupancy(k, 128, 0, &occupancy));
  TRUE(info.parameters == 4 && info.max_threads == 1024 && occupancy.threads == 128 && occupancy.grid >= occupancy.blocks && occupancy.blocks >= 1);
  OK(kiln_release_kernel(k));
  FAILS(kiln_release_kernel(k), KILN_BAD_HANDLE, "kernel");
  FAILS(kiln_arg_int(k, 0, 0), KILN_BAD_HANDLE, "kernel");
  FAILS(kiln_release_kernel((kiln_kernel){program.id}), KILN_BAD_HANDLE, "kernel");
  FAILS(kiln_adopt_kernel(device, NULL, NULL, &k), KILN_FAILED, "adopt");
}

static void set_axpy(kiln_kernel k, kiln_buffer x, kiln_buffer y, int64_t n) {
  OK(kiln_arg_int(k, 3, n));
  OK(kiln_arg_real(k, 0, 99));
  OK(kiln_arg_buffer(k, 1, x));
  OK(kiln_arg_buffer(k, 2, y));
  OK(kiln_arg_int(k, 0, 2));
}

static void launches(void) {
  kiln_kernel axpy, mixed, twice;
  kiln_buffer x = doubles(3, (double[]){1, 2, 3}), y = doubles(3, (double[]){0, 0, 1}), out, offsets, single;
  OK(kiln_get_kernel(program, "axpy", &axpy));
  OK(kiln_get_kernel(program, "mixed", &mixed));
  OK(kiln_get_kernel(program, "twice<float>", &twice));
  OK(kiln_alloc(device, KILN_COMPLEX128, 32, 0, &out));
  OK(kiln_get_variable(program, "offsets", KILN_INT32, &offsets));
  OK(kiln_upload(offsets, 4, (int[]){100}, 4, KILN_ASYNC));

  // The arguments of two kernels may be set in turns.
  struct { char tag; double low, high; } span = {1, 0.5, 4};
  OK(kiln_arg_buffer(mixed, 0, out));
  OK(kiln_arg_value(mixed, 2, &span, sizeof span));
  set_axpy(axpy, x, y, 3);
  OK(kiln_arg_complex(mixed, 1, 6, -7));
  OK(kiln_arg_int(mixed, 3, INT64_C(1) << 40));
  span.tag = 0;
  OK(kiln_launch_for(axpy, (int64_t[]){3, 1, 1}, NULL, 0));
  OK(kiln_launch(mixed, one, one, 8));
  HOLDS(y, 3, 6, 12, 19);
  HOLDS(out, 4, 6, -7, 4.5, 1099511627776.0 + 100 + 4);

  FAILS(kiln_launch(axpy, one, one, 0), KILN_FAILED, "parameter 0");
  set_axpy(axpy, x, y, INT64_C(1) << 31);
  FAILS(kiln_launch(axpy, one, one, 0), KILN_FAILED, "2147483648 does not fit");
  FAILS(kiln_launch(axpy, one, one, 0), KILN_FAILED, "has no argument");
  set_axpy(axpy, x, y, 3);
  FAILS(kiln_launch(axpy, (int64_t[]){(INT64_C(1) << 32) + 1, 1, 1}, one, 0), KILN_FAILED, "at most");
  set_axpy(axpy, x, y, 3);
  OK(kiln_arg_value(axpy, 0, &span, 4));
  FAILS(kiln_launch(axpy, one, one, 0), KILN_FAILED, "8 bytes");
  set_axpy(axpy, x, y, 3);
  OK(kiln_arg_int(axpy, 1, 0));
  FAILS(kiln_launch(axpy, one, one, 0), KILN_FAILED, "kiln_arg_value an address or NULL");
  set_axpy(axpy, x, y, 3);
  OK(kiln_arg_int(axpy, 4, 0));
  FAILS(kiln_launch(axpy, one, one, 0), KILN_FAILED, "no argument 4");
  set_axpy(axpy, x, y, 3);
  FAILS(kiln_launch(axpy, NULL, one, 0), KILN_FAILED, "NULL");
  set_axpy(axpy, x, y, 3);
  OK(kiln_launch(axpy, (int64_t[]){0, 1, 1}, one, 0));
  FAILS(kiln_arg_int(axpy, -1, 0), KILN_FAILED, "-1");
  FAILS(kiln_arg_value(axpy, 0, NULL, 8), KILN_FAILED, "NULL");
  HOLDS(y, 3, 6, 12, 19);

  // A buffer's type is checked, unless it has none.
  float value = 21;
  OK(kiln_arg_buffer(twice, 0, x));
  FAILS(kiln_launch(twice, one, one, 0), KILN_FAILED, "float64, not float");
  OK(kiln_view(x, KILN_BYTES, 4, 4, &single));
  OK(kiln_upload(single, 0, &value, 4, KILN_ASYNC));
  OK(kiln_arg_buffer(twice, 0, single));
  OK(kiln_launch(twice, one, one, 0));
  OK(kiln_download(&value, x, 4, 4, KILN_ASYNC));
  TRUE(value == 42);

  // A kernel outlives its program, but not a buffer its memory.
  OK(kiln_release_program(program));
  FAILS(kiln_get_kernel(program, "axpy", &axpy), KILN_BAD_HANDLE, "program");
  OK(kiln_arg_buffer(twice, 0, single));
  OK(kiln_launch(twice, one, one, 0));
  OK(kiln_arg_buffer(twice, 0, single));
  OK(kiln_free(x));
  FAILS(kiln_launch(twice, one, one, 0), KILN_BAD_HANDLE, "closed");
  FAILS(kiln_arg_buffer(twice, 0, x), KILN_BAD_HANDLE, "buffer");
  OK(kiln_free(single));
}

static void go_kernels(void) {
  kiln_kernel count;
  kiln_buffer x;
  int got[2];
  OK(kiln_build(device, "testdata/kernels.go", "-D Step=5", &program));
  OK(kiln_get_kernel(program, "Count", &count));
  OK(kiln_alloc(device, KILN_INT32, 8, 0, &x));
  for (int64_t threads = 2; threads <= 3; threads++) {
    OK(kiln_arg_buffer(count, 0, x));
    OK(kiln_arg_real(count, 1, 2));
    OK(kiln_launch(count, one, (int64_t[]){threads, 1, 1}, 0));
    if (threads == 3) break;
    OK(kiln_download(got, x, 0, 8, KILN_BLOCKING));
    TRUE(got[0] == 10 && got[1] == 10);
  }
  FAILS(kiln_wait(device, KILN_CURRENT_STREAM), KILN_CHECK_FAILED, "kernels.go:9");
  OK(kiln_wait(device, KILN_ALL_STREAMS));
}

static void memory(void) {
  kiln_buffer x = doubles(4, (double[]){1, 2, 3, 4}), view, none, plain, adopted;
  kiln_type type;
  int64_t size;
  void *base, *part;
  OK(kiln_view(x, KILN_COMPLEX128, 16, 16, &view));
  OK(kiln_describe_buffer(view, &type, &size));
  OK(kiln_pointer(x, &base));
  OK(kiln_pointer(view, &part));
  TRUE(type == KILN_COMPLEX128 && size == 16 && (char *)part - (char *)base == 16);
  OK(kiln_copy(x, 8, x, 0, 24));
  HOLDS(view, 2, 2, 3);
  OK(kiln_zero(view, 8, 8));
  OK(kiln_free(view));
  HOLDS(x, 4, 1, 1, 2, 0);
  OK(kiln_adopt_buffer(device, part, KILN_FLOAT64, 8, &adopted));
  HOLDS(adopted, 1, 2);
  OK(kiln_free(adopted));

  OK(kiln_alloc(device, KILN_FLOAT64, 16, KILN_OUTSIDE_POOL, &plain));
  OK(kiln_copy(plain, 8, x, 16, 8));
  HOLDS(plain, 2, 0, 2);
  OK(kiln_free(plain));
  OK(kiln_alloc(device, KILN_FLOAT32, 0, KILN_OUTSIDE_POOL, &none));
  OK(kiln_upload(none, 0, NULL, 0, KILN_BLOCKING));
  OK(kiln_download(NULL, none, 0, 0, KILN_BLOCKING));
  OK(kiln_free(none));

  FAILS(kiln_free(none), KILN_BAD_HANDLE, "buffer");
  FAILS(kiln_describe_buffer(none, &type, &size), KILN_BAD_HANDLE, "buffer");
  TRUE(type == 0 && size == 0);
  FAILS(kiln_alloc(device, KILN_BYTES, INT64_C(1) << 60, 0, &none), KILN_OUT_OF_MEMORY, "1152921504606846976");
  FAILS(kiln_alloc(device, KILN_BYTES, -1, 0, &none), KILN_FAILED, "negative");
  FAILS(kiln_alloc(device, KILN_FLOAT64, 12, 0, &none), KILN_FAILED, "whole number");
  FAILS(kiln_alloc(device, (kiln_type)16, 8, 0, &none), KILN_FAILED, "kiln_type");
  FAILS(kiln_alloc(device, KILN_BYTES, 8, 4, &none), KILN_FAILED, "flags");
  FAILS(kiln_view(x, KILN_FLOAT64, 4, 8, &view), KILN_FAILED, "multiple of 8");
  FAILS(kiln_upload(x, 8, &size, INT64_MAX, KILN_BLOCKING), KILN_FAILED, "not within");
  FAILS(kiln_download(NULL, x, 0, 8, KILN_BLOCKING), KILN_FAILED, "NULL");
  FAILS(kiln_download(&size, x, 0, 8, (kiln_mode)2), KILN_FAILED, "kiln_mode");
}

// A value goes through pinned memory and all the streams, with one wait at the end.
static void streams(void) {
  kiln_buffer chain[KILN_STREAMS];
  void *memory, *first, *last;
  int current;
  OK(kiln_alloc_host(device, 24, &memory));
  double *host = memory;
  host[1] = 5;
  for (int i = 0; i < KILN_STREAMS; i++) {
    OK(kiln_set_stream(i));
    OK(kiln_alloc(device, KILN_FLOAT64, 8, 0, &chain[i]));
    OK(i ? kiln_copy(chain[i], 0, chain[i - 1], 0, 8) : kiln_upload(chain[0], 0, host + 1, 8, KILN_ASYNC));
  }
  OK(kiln_download(host + 2, chain[KILN_STREAMS - 1], 0, 8, KILN_ASYNC));
  OK(kiln_wait(device, KILN_STREAMS - 1));
  OK(kiln_download(host, chain[3], 0, 8, KILN_BLOCKING));
  OK(kiln_get_stream(&current));
  TRUE(host[2] == 5 && host[0] == 5 && current == KILN_STREAMS - 1);
  OK(kiln_stream_handle(device, KILN_CURRENT_STREAM, &first));
  OK(kiln_stream_handle(device, KILN_STREAMS - 1, &last));
  TRUE(first == last);
  FAILS(kiln_set_stream(KILN_STREAMS), KILN_FAILED, "no 32");
  FAILS(kiln_wait(device, -3), KILN_FAILED, "no -3");
  FAILS(kiln_free_host(device, host + 1), KILN_BAD_HANDLE, "kiln_alloc_host");
  OK(kiln_free_host(device, host));
  OK(kiln_free_host(device, NULL));
  FAILS(kiln_free_host(device, host), KILN_BAD_HANDLE, "kiln_alloc_host");
}

static void endings(void) {
  kiln_device second;
  kiln_buffer x = doubles(1, (double[]){8}), y;
  OK(kiln_open("", 0, 0, &second));
  OK(kiln_alloc(second, KILN_FLOAT64, 8, 0, &y));
  OK(kiln_copy(y, 0, x, 0, 8));
  OK(kiln_close(device));
  FAILS(kiln_close(device), KILN_BAD_HANDLE, "device");
  FAILS(kiln_free(x), KILN_BAD_HANDLE, "buffer");
  FAILS(kiln_release_program(program), KILN_BAD_HANDLE, "program");
  HOLDS(y, 1, 8);
  OK(kiln_shutdown());
  OK(kiln_shutdown());
  FAILS(kiln_free(y), KILN_BAD_HANDLE, "buffer");
  OK(kiln_open(NULL, 0, 0, &device));
  HOLDS(doubles(1, (double[]){9}), 1, 9);
  OK(kiln_shutdown());
}

int main(void) {
  TRUE(!*kiln_message());
  FAILS(kiln_set_message("a binding's 100%s"), KILN_FAILED, "a binding's 100%s");
  FAILS(kiln_set_message(kiln_message() + 2), KILN_FAILED, "binding's 100%s");
  devices();
  programs();
  launches();
  go_kernels();
  memory();
  streams();
  endings();
  puts("done");
  return 0;
}

// Kiln's calls from C and from Fortran, each in turns with the peer's. See peers.go for the protocol.
#include <string.h>
#include <time.h>

#include "with_kiln.h"

enum { N = 256 };

// The loops of calls.f90.
void fortran_launch(kiln_kernel kernel, kiln_buffer x, kiln_buffer y, int n, int count);
void fortran_allocate(kiln_device device, int n, int count);
void fortran_copy(kiln_buffer buffer, float *host, int n, int up, int count);
void fortran_build(kiln_device device, const char *path, int length, int count);

static const int64_t grid[3] = {1, 1, 1}, block[3] = {N, 1, 1};

#ifdef CUDA
#include "bare.h"
#define PEER "driver"
static CUstream stream;
static CUfunction function;
static CUdeviceptr bare_x, bare_y;

static void peer_open(void) {
  CUmemoryPool pool;
  bare_open();
  function = bare_build("peers/c/saxpy.cu", "saxpy");
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) || cuMemAlloc(&bare_x, 4 * N) || cuMemAlloc(&bare_y, 4 * N));
  CHECK(cuDeviceGetDefaultMemPool(&pool, 0) || cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &(cuuint64_t){~0ull}));
}

static int peer_launch(int count) {
  for (int i = 0, n = N; i < count; i++) {
    float a = i;
    CHECK(cuLaunchKernel(function, 1, 1, 1, N, 1, 1, 0, stream, (void *[]){&a, &bare_x, &bare_y, &n}, NULL));
  }
  CHECK(cuStreamSynchronize(stream));
  return 1;
}

static int peer_allocate(size_t size, int count) {
  for (CUdeviceptr buffer; count--;) CHECK(cuMemAllocAsync(&buffer, size, stream) || cuMemFreeAsync(buffer, stream));
  CHECK(cuStreamSynchronize(stream));
  return 1;
}

static int peer_copy(void *buffer, void *host, size_t size, int up, int count) {
  while (count--) {
    CHECK(up ? cuMemcpyHtoDAsync((CUdeviceptr)buffer, host, size, stream) : cuMemcpyDtoHAsync(host, (CUdeviceptr)buffer, size, stream));
    CHECK(cuStreamSynchronize(stream));
  }
  return 1;
}

static int peer_build(const char *path) { return bare_build(path, "k") != NULL; }
#else
// On the CPU the peer has no kernels, and returns 0 for them. The compiler cannot see through these pointers.
#define PEER "C"
static void *(*volatile allocate)(size_t) = malloc, *(*volatile copy)(void *, const void *, size_t) = memcpy;

static void peer_open(void) {}
static int peer_launch(int count) { return 0; }
static int peer_build(const char *path) { return 0; }

static int peer_allocate(size_t size, int count) {
  while (count--) free(allocate(size));
  return 1;
}

static int peer_copy(void *buffer, void *host, size_t size, int up, int count) {
  while (count--) copy(up ? buffer : host, up ? host : buffer, size);
  return 1;
}
#endif

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + 1e-9 * t.tv_nsec;
}

// Each kind of work starts the clock, does the peer's part, and calls turn with whether there was one. Then it does Kiln's.
static double start, theirs;

static void turn(int had_one) {
  theirs = had_one ? now() - start : 0;
  start = now();
}

static void launches(int fortran, int count) {
  static kiln_kernel kernel;
  static kiln_buffer x, y;
  if (!kernel.id) {
    kernel = our_build("peers/c/saxpy.cu", "saxpy");
    OK(kiln_alloc(device, KILN_FLOAT32, 4 * N, 0, &x) || kiln_alloc(device, KILN_FLOAT32, 4 * N, 0, &y));
  }
  start = now();
  turn(peer_launch(count));
  if (fortran) fortran_launch(kernel, x, y, N, count);
  for (int i = 0; !fortran && i < count; i++) {
    OK(kiln_arg_real(kernel, 0, i) || kiln_arg_buffer(kernel, 1, x) || kiln_arg_buffer(kernel, 2, y) || kiln_arg_int(kernel, 3, N));
    OK(kiln_launch(kernel, grid, block, 0));
  }
}

static void allocations(int fortran, size_t size, int count) {
  start = now();
  turn(peer_allocate(size, count));
  if (fortran) fortran_allocate(device, size / 4, count);
  for (kiln_buffer buffer; !fortran && count--;) OK(kiln_alloc(device, KILN_FLOAT32, size, KILN_UNINITIALIZED, &buffer) || kiln_free(buffer));
}

// Both copy between the same two places.
static void copies(int fortran, size_t size, int up, int count) {
  static size_t held;
  static kiln_buffer buffer;
  static float *host;
  static void *pointer;
  if (size != held) {
    OK((held && kiln_free(buffer)) || kiln_alloc(device, KILN_FLOAT32, held = size, 0, &buffer));
    host = realloc(host, size);
    for (size_t i = 0; i < size / 4; i++) host[i] = i;
    OK(kiln_upload(buffer, 0, host, size, KILN_BLOCKING) || kiln_pointer(buffer, &pointer) || kiln_wait(device, KILN_CURRENT_STREAM));
  }
  start = now();
  turn(peer_copy(pointer, host, size, up, count));
  if (fortran) fortran_copy(buffer, host, size / 4, up, count);
  while (!fortran && count--) OK(up ? kiln_upload(buffer, 0, host, size, KILN_BLOCKING) : kiln_download(host, buffer, 0, size, KILN_BLOCKING));
  if (host[size / 4 - 1] != (float)(size / 4 - 1)) fputs("the values came back changed\n", stderr), exit(1);
}

// A build goes from a file to its kernel, and releases both. A known kernel is that of an earlier build.
static void builds(int fortran, int fresh, int count) {
  static int serial;
  char path[32];
  snprintf(path, sizeof path, "new%d.cu", fresh ? ++serial : 0);
  FILE *file = fopen(path, "wx");
  if (file) {
    fprintf(file, "__global__ void k(float a, const float* x, float* y, int n) {\n"
                  "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                  "  if (i < n) y[i] = tanhf(a * x[i]) - expf(y[i]) * %d.f;\n}\n", 3 + serial);
    fclose(file);
  }
  start = now();
  turn(fresh && peer_build(path));
  if (fortran) fortran_build(device, path, strlen(path), count);
  while (!fortran && count--) {
    kiln_program program;
    kiln_kernel kernel;
    OK(kiln_build(device, path, NULL, &program) || kiln_get_kernel(program, "k", &kernel));
    OK(kiln_release_kernel(kernel) || kiln_release_program(program));
  }
}

int main(void) {
  peer_open();
  our_open();
  char language[16], work[64];
  for (int count; scanf("%d %15[^:]: %63[^\n]", &count, language, work) == 3; fflush(stdout)) {
    int fortran = !strcmp(language, "Fortran");
    size_t kib;
    if (!strcmp(work, "launch")) launches(fortran, count);
    else if (sscanf(work, "allocate and free %zu", &kib)) allocations(fortran, kib << 10, count);
    else if (sscanf(work, "%*[a-z] %zu", &kib)) copies(fortran, kib << 10, work[0] == 'u', count);
    else builds(fortran, strstr(work, "new") != NULL, count);
    OK(kiln_wait(device, KILN_CURRENT_STREAM));
    printf("{\"Kiln\": %g", now() - start);
    if (theirs) printf(", \"" PEER "\": %g", theirs);
    puts("}");
  }
  OK(kiln_shutdown());
}

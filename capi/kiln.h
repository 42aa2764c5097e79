/* Kiln compiles compute kernels as a program runs, caches them, and launches them on a GPU or the CPU.
 *
 * Every function may be called from any thread. It returns KILN_OK, or else a status, and leaves a message
 * for that thread. None exits. Sizes and offsets are in bytes, and positions and streams count from 0.
 * A handle of all zeros is never valid, and one that has been released stays invalid.
 */
#ifndef KILN_H
#define KILN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  KILN_OK = 0,
  KILN_FAILED = 1,         /* for a cause that has no status of its own, such as a wrong argument */
  KILN_BAD_HANDLE = 2,     /* it is stale, or of another kind */
  KILN_ABSENT = 3,         /* the machine lacks the device or the compiler */
  KILN_OUT_OF_MEMORY = 4,  /* the device still works */
  KILN_COMPILE_FAILED = 5, /* the message has the log */
  KILN_CHECK_FAILED = 6,   /* an earlier kernel failed a check, and the device still works */
  KILN_POISONED = 7,       /* the GPU is unusable for the rest of the process */
  KILN_FORKED = 8          /* this is a child of fork, where Kiln cannot run */
} kiln_status;

/* Tells of the calling thread's last failure, and is valid until its next. It is never NULL. */
const char *kiln_message(void);
/* Makes a copy of the text that message, and returns KILN_FAILED. It is for the checks of a binding, such as Fortran's. */
kiln_status kiln_set_message(const char *text);

typedef struct { uint64_t id; } kiln_device;
typedef struct { uint64_t id; } kiln_program;
typedef struct { uint64_t id; } kiln_kernel;
typedef struct { uint64_t id; } kiln_buffer;

/* ---- Devices ---- */

/* The rank that stands for kiln_local_rank's. */
#define KILN_LOCAL_RANK (-1)

/* Opens the device (number + rank) mod count of a kind, such as "cuda", "hip", "gpu" or "cpu".
 * NULL or "" means the kind in KILN_DEVICE, or else the best there is. */
kiln_status kiln_open(const char *kind, int number, int rank, kiln_device *device);
/* Counts the devices of a kind, which may be none. */
kiln_status kiln_device_count(const char *kind, int *count);
/* Gives the process's rank within its node, as Open MPI, MPICH or Slurm has set it, or else 0. */
kiln_status kiln_local_rank(int *rank);

typedef struct {
  char name[32];           /* such as "cuda:1" */
  char model[256];         /* the vendor's name for it */
  char capability[32];     /* such as "9.0" */
  char driver_version[32]; /* such as "13.0" */
  int64_t memory, free_memory;
  int64_t shared_memory; /* the most of one block */
  int64_t max_block[3], max_grid[3];
  int32_t number; /* among those of its kind, as cudaSetDevice takes it */
  int32_t is_gpu;
  int32_t multiprocessors, max_threads, warp_size;
} kiln_device_info;

kiln_status kiln_describe(kiln_device device, kiln_device_info *info);
/* Has all the device's kernels prefer the L1 cache to shared memory. */
kiln_status kiln_prefer_l1(kiln_device device);
/* Gives the native context: for CUDA the primary CUcontext, which its runtime and its libraries use too. */
kiln_status kiln_context(kiln_device device, void **context);
/* Waits for the device's work, and releases it with all that was made on it. */
kiln_status kiln_close(kiln_device device);
/* Closes every device, and removes the compilers' temporary files. A device can be opened again afterwards. */
kiln_status kiln_shutdown(void);

/* ---- Streams ----
 * Each device has a pool of streams, which do not wait for CUDA's stream 0. Each thread has a current one, at first 0,
 * to which its launches and copies go. Work that shares a buffer is ordered across streams by itself. */

#define KILN_STREAMS 32
#define KILN_CURRENT_STREAM (-1)
#define KILN_ALL_STREAMS (-2)

kiln_status kiln_set_stream(int stream);
kiln_status kiln_get_stream(int *stream);
/* Gives the native stream, for cuBLAS or cuFFT: with CUDA, a cudaStream_t. */
kiln_status kiln_stream_handle(kiln_device device, int stream, void **handle);
/* Waits for a stream, or for KILN_ALL_STREAMS. */
kiln_status kiln_wait(kiln_device device, int stream);

/* ---- Programs ---- */

/* Builds a file of CUDA C++ or Go, or loads a bundle, PTX or a cubin. The flags, which may be NULL, are quoted as in
 * a shell and spelled as for nvcc. While it is held, the same file, flags and working folder give the same program, at no cost.
 * Release it once for each build. Its kernels outlive it. */
kiln_status kiln_build(kiln_device device, const char *path, const char *flags, kiln_program *program);
/* Gives the compiler's warnings, which are valid while the program is. */
kiln_status kiln_program_log(kiln_program program, const char **log);
kiln_status kiln_release_program(kiln_program program);

/* Finds a kernel by its name in the source. The same name gives the same kernel; release it once for each call. */
kiln_status kiln_get_kernel(kiln_program program, const char *name, kiln_kernel *kernel);
/* Wraps a CUfunction that nvcc compiled into the host program, as cudaGetFuncBySymbol gives it.
 * Drivers before 550 need its mangled name; otherwise symbol may be NULL. */
kiln_status kiln_adopt_kernel(kiln_device device, void *function, const char *symbol, kiln_kernel *kernel);
kiln_status kiln_release_kernel(kiln_kernel kernel);

typedef struct {
  int32_t parameters;
  int32_t max_threads;             /* of a block */
  int32_t registers, local_memory; /* of a thread */
  int32_t static_shared, max_dynamic_shared, constant_memory;
  int32_t ptx_version, binary_version;
} kiln_kernel_info;

kiln_status kiln_describe_kernel(kiln_kernel kernel, kiln_kernel_info *info);

typedef struct {
  int32_t threads; /* of a block */
  int32_t blocks;  /* that one multiprocessor runs at once */
  int64_t grid;    /* the blocks that the device does */
  double fraction; /* of a multiprocessor's warps */
} kiln_occupancy_info;

/* Counts the blocks of so many threads, and so much dynamic shared memory. With 0 threads it finds the best size. */
kiln_status kiln_occupancy(kiln_kernel kernel, int threads, int64_t shared, kiln_occupancy_info *info);

/* ---- Memory ---- */

/* What a buffer holds. A launch checks that against the parameter, unless it is KILN_BYTES. */
typedef enum {
  KILN_BYTES = 0,
  KILN_INT8 = 1, KILN_INT16 = 2, KILN_INT32 = 3, KILN_INT64 = 4,
  KILN_UINT8 = 5, KILN_UINT16 = 6, KILN_UINT32 = 7, KILN_UINT64 = 8,
  KILN_FLOAT16 = 9, KILN_BFLOAT16 = 10, KILN_FLOAT32 = 11, KILN_FLOAT64 = 12,
  KILN_COMPLEX64 = 13, KILN_COMPLEX128 = 14, /* pairs of floats, and of doubles */
  KILN_BOOL = 15
} kiln_type;

#define KILN_UNINITIALIZED 1u /* do not fill it with zeros */
#define KILN_OUTSIDE_POOL 2u  /* take it from the driver itself, as CUDA-aware MPI needs; that is slow */

/* The size may be 0. */
kiln_status kiln_alloc(kiln_device device, kiln_type type, int64_t size, unsigned flags, kiln_buffer *buffer);
/* Gives a part of a buffer, as any type. It is valid while that buffer is, and has a handle of its own to free. */
kiln_status kiln_view(kiln_buffer buffer, kiln_type type, int64_t offset, int64_t size, kiln_buffer *view);
/* Wraps device memory that another library owns, and keeps alive. */
kiln_status kiln_adopt_buffer(kiln_device device, void *pointer, kiln_type type, int64_t size, kiln_buffer *buffer);
/* Gives a program's __constant__ or __device__ variable, as a view. */
kiln_status kiln_get_variable(kiln_program program, const char *name, kiln_type type, kiln_buffer *view);
/* Frees the memory once no queued work uses it, and does not wait. Of a view or adopted memory it frees only the handle. */
kiln_status kiln_free(kiln_buffer buffer);
/* Either result may be NULL. */
kiln_status kiln_describe_buffer(kiln_buffer buffer, kiln_type *type, int64_t *size);
/* Gives the device's address, and orders the current stream as for a kernel that writes the buffer. So call it
 * before another library's work on that stream, and again once Kiln has used the buffer.
 * Wait for the stream before MPI uses the address. */
kiln_status kiln_pointer(kiln_buffer buffer, void **pointer);

/* Gives zeros in pinned host memory, which the device copies at the full speed of the bus. Size 0 gives NULL. */
kiln_status kiln_alloc_host(kiln_device device, int64_t size, void **host);
/* It lasts until its queued copies are done. NULL is ignored. */
kiln_status kiln_free_host(kiln_device device, void *host);

typedef enum {
  KILN_BLOCKING = 0, /* return when the copy is done */
  /* Return when it is queued. Pinned memory then belongs to the device until the stream has been waited for.
   * Any other memory is done with on return: an upload has read it, and a download waits. */
  KILN_ASYNC = 1
} kiln_mode;

kiln_status kiln_upload(kiln_buffer to, int64_t offset, const void *from, int64_t size, kiln_mode mode);
kiln_status kiln_download(void *to, kiln_buffer from, int64_t offset, int64_t size, kiln_mode mode);
/* These two are queued. The ranges of a copy may overlap, or be on two devices. */
kiln_status kiln_copy(kiln_buffer to, int64_t to_offset, kiln_buffer from, int64_t from_offset, int64_t size);
kiln_status kiln_zero(kiln_buffer buffer, int64_t offset, int64_t size);

/* ---- Launches ----
 * Arguments belong to the thread that sets them. Each launch of the kernel takes them, whether or not it succeeds,
 * so one that is not set again is an error. The launch checks them against the kernel's signature. */

kiln_status kiln_arg_buffer(kiln_kernel kernel, int position, kiln_buffer buffer);
/* A number is converted to its parameter's type if it fits. Floats may round. */
kiln_status kiln_arg_int(kiln_kernel kernel, int position, int64_t value);
kiln_status kiln_arg_real(kiln_kernel kernel, int position, double value);
kiln_status kiln_arg_complex(kiln_kernel kernel, int position, double real, double imaginary);
/* Copies a value of any type, such as a struct or a raw pointer, as the kernel lays it out. Only its size is checked. */
kiln_status kiln_arg_value(kiln_kernel kernel, int position, const void *value, size_t size);

/* Queues a kernel in a grid of blocks, with dynamic shared memory. A grid with no blocks runs nothing. */
kiln_status kiln_launch(kiln_kernel kernel, const int64_t grid[3], const int64_t block[3], int64_t shared);
/* The same for a number of threads, rounded up to whole blocks. If block is NULL, Kiln picks it. */
kiln_status kiln_launch_for(kiln_kernel kernel, const int64_t threads[3], const int64_t block[3], int64_t shared);

#ifdef __cplusplus
}
#endif

#endif

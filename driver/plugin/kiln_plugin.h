/* The table by which a shared library adds a kind of device to Kiln. This is C99 and C++.
 *
 * The library exports kiln_plugin_entry, and is named in KILN_PLUGINS. The guide is docs/plugins.md.
 *
 * Threads. Entries are called from any thread, several at once, except that a stream is in one call at a time.
 *
 * Errors. An entry returns a kiln_status. Unless that is KILN_OK, it writes the cause to why, which has
 * room for KILN_WHY bytes with the closing NUL.
 *
 * Growth. Structs only gain members, at their end, and 0 in a new member means what its absence meant.
 * Kiln reads as much of the table as its size says, and each struct that Kiln passes is followed by zeros
 * up to 1,024 bytes. So within a version, any library works with any Kiln. */
#ifndef KILN_PLUGIN_H
#define KILN_PLUGIN_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KILN_PLUGIN_VERSION 1
#define KILN_WHY 1024

typedef enum {
	KILN_OK = 0,
	KILN_FAILED = 1,
	/* The machine has no such device or tool, as opposed to a broken one. */
	KILN_ABSENT = 2,
	/* An allocation has failed, and the device still works. */
	KILN_OUT_OF_MEMORY = 3,
	/* The device will fail every later call of this process. */
	KILN_POISONED = 4
} kiln_status;

/* An address in a device's memory. Kiln adds offsets to it, and kernels use it as a pointer. */
typedef uint64_t kiln_address;

/* A device. Memory, warp_size and max_threads are required; the rest may stay 0. */
typedef struct {
	char model[128];
	/* What code is compiled for, such as sm_80. For "library", Kiln fills in the host's. */
	char arch[64];
	char capability[32], driver_version[32];
	uint64_t memory;
	/* Whether the device answers to the name "gpu", and is preferred to the host's cores. */
	uint32_t gpu;
	uint32_t multiprocessors, warp_size;
	/* The most bytes of shared memory, and the most threads, of a block. */
	uint32_t shared_memory, max_threads;
	uint32_t max_block[3], max_grid[3];
	/* Whether a module takes longer to build than a kernel in it. The kernels of an array expression then share one. */
	uint32_t costly_modules;
} kiln_device_info;

/* Code for the plug-in to build. */
typedef struct {
	/* The code that the plug-in takes. A NUL follows it. */
	const char *code;
	uint64_t size;
	const char *arch;
	uint32_t debug, fast_math;
} kiln_job;

/* Bytes of the plug-in's. Kiln copies them, and then calls release on data unless either is NULL. */
typedef struct {
	void *data;
	uint64_t size;
	void (*release)(void *data);
} kiln_bytes;

/* A kernel that Kiln wants. It is valid during the call. */
typedef struct {
	const char *symbol;
	/* Where each argument starts among a launch's args, and its size. Kiln's own last one is included. */
	const uint32_t *offsets, *sizes;
	/* Where in args there are device addresses, which may be 0. */
	const uint32_t *addresses;
	uint32_t args_count, addresses_count, args_size;
} kiln_signature;

/* What the plug-in says of a kernel. Any member may stay 0. */
typedef struct {
	/* Its largest block, if that is less than the device's, and the block that it runs best in. */
	uint32_t max_threads, best_threads;
	/* The bytes of shared memory that it declares. */
	uint32_t static_shared;
} kiln_attributes;

/* A launch. It is valid during the call, and Kiln has checked it against the limits. */
typedef struct {
	unsigned grid[3], block[3];
	/* The size of a block's dynamic shared memory. */
	unsigned shared, unused;
	/* The arguments, in the kernel's layout, at a multiple of 64 bytes. */
	const char *args;
} kiln_launch;

/* A kernel of "library" or "c" code, which exports it as data, named kiln_kernel_ and then the kernel's symbol. */
typedef struct {
	/* Runs the blocks from first up to end, which are numbered along x first. Calls may run at
	 * once if each has its own scratch: memory with any contents at a multiple of 4,096 bytes,
	 * of fixed + each * (threads of a block) + launch->shared bytes. */
	void (*run)(const kiln_launch *launch, unsigned long long first, unsigned long long end, char *scratch);
	unsigned long long fixed, each;
	/* The shared memory that the kernel declares, its largest block, and the block that it runs best in. */
	unsigned shared, most, best;
	/* About how many operations a thread does, or 0 if that is not known. */
	unsigned cost;
} kiln_kernel;

/* Devices, streams, events, modules and functions are the plug-in's own pointers, and may be NULL. No size is 0. */
typedef struct {
	/* KILN_PLUGIN_VERSION and sizeof(kiln_plugin). */
	uint32_t version, size;
	/* The name that starts those of the devices: lower-case letters, digits, - and _. */
	const char *name;
	/* The code that load, or build, is given: "opencl", "cuda", "hip", "c", "ptx" or "library". */
	const char *takes;

	/* Required. Without stream_create, stream is NULL, and each entry returns when its work is done.
	 * With it, those that have a stream queue their work there. */

	/* Kiln asks for devices 0, 1 and so on until it gets KILN_ABSENT. For device 0, why says what to install. */
	kiln_status (*describe)(uint32_t index, kiln_device_info *info, char *why);
	/* The address is a multiple of 256. Any stream may free it. */
	kiln_status (*mem_alloc)(void *device, void *stream, uint64_t size, kiln_address *address, char *why);
	kiln_status (*mem_free)(void *device, void *stream, kiln_address address, char *why);
	/* The host's memory stays in place until the copy is done. */
	kiln_status (*upload)(void *device, void *stream, kiln_address to, const void *from, uint64_t size, char *why);
	kiln_status (*download)(void *device, void *stream, void *to, kiln_address from, uint64_t size, char *why);
	/* The code is valid during the call, and a NUL follows it. A module is unloaded once no queued work uses it. */
	kiln_status (*load)(void *device, const void *code, uint64_t size, void **module, char *why);
	kiln_status (*unload)(void *device, void *module, char *why);
	/* A function lives as long as its module. */
	kiln_status (*function)(void *device, void *module, const kiln_signature *kernel, void **function, kiln_attributes *attributes, char *why);
	kiln_status (*launch)(void *device, void *stream, void *function, const kiln_launch *launch, char *why);

	/* Optional. */

	/* Without open, device is the index. A device may be open several times at once. */
	kiln_status (*open)(uint32_t index, void **device, char *why);
	kiln_status (*close)(void *device, char *why);
	/* Turns code into what load is given, and Kiln caches that. It is called with no device open, and maybe in
	 * another process. On failure, result may hold a log. It needs tools. */
	kiln_status (*build)(const kiln_job *job, kiln_bytes *result, char *why);
	/* Writes the names and versions of what build uses, in KILN_WHY bytes at most. It is called once, and a new text
	 * makes Kiln build anew. Kiln adds a digest of the library itself. */
	kiln_status (*tools)(char *description, char *why);
	/* Finds a variable of CUDA C++. */
	kiln_status (*variable)(void *device, void *module, const char *symbol, kiln_address *address, uint64_t *size, char *why);

	/* Optional without stream_create, where Kiln does the same with upload and download. */

	/* The ranges do not overlap. */
	kiln_status (*copy)(void *device, void *stream, kiln_address to, kiln_address from, uint64_t size, char *why);
	/* Repeats the low 1, 2 or 4 bytes of pattern, count times. */
	kiln_status (*fill)(void *device, void *stream, kiln_address to, uint32_t pattern, uint32_t width, uint64_t count, char *why);
	/* Host memory, at a multiple of 16 bytes, in which kernels report failed checks. Both or neither. */
	kiln_status (*host_alloc)(void *device, uint64_t size, void **memory, kiln_address *address, char *why);
	kiln_status (*host_free)(void *device, void *memory, char *why);

	/* For a device with queues of its own: all or none. */

	/* A stream runs its work in order, and waits for no other unless told to. It is idle when it is destroyed. */
	kiln_status (*stream_create)(void *device, void **stream, char *why);
	kiln_status (*stream_destroy)(void *device, void *stream, char *why);
	kiln_status (*event_create)(void *device, void **event, char *why);
	kiln_status (*event_destroy)(void *device, void *event, char *why);
	/* Moves an event to the present end of a stream. */
	kiln_status (*event_record)(void *device, void *stream, void *event, char *why);
	/* Makes a stream's later work wait for the point where an event is now, even if it is moved. */
	kiln_status (*event_await)(void *device, void *stream, void *event, char *why);
	/* Sets done if the stream has passed the event. If wait is not 0, it first sleeps until then. */
	kiln_status (*event_query)(void *device, void *event, uint32_t wait, uint32_t *done, char *why);
	/* Gives the time between two events that are done. */
	kiln_status (*event_elapsed)(void *device, void *start, void *end, int64_t *nanoseconds, char *why);

	/* Optional with stream_create, for a device that copies only from and to locked pages. Both or neither. */
	kiln_status (*pin)(void *device, void *memory, uint64_t size, char *why);
	kiln_status (*unpin)(void *device, void *memory, char *why);
} kiln_plugin;

/* Returns a table that lasts. It is given the version that Kiln speaks, for a library that has several. */
#ifdef _WIN32
__declspec(dllexport)
#elif defined __GNUC__
__attribute__((visibility("default")))
#endif
const kiln_plugin *kiln_plugin_entry(uint32_t version);

#ifdef __cplusplus
}
#endif

#endif

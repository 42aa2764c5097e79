/* The calls that Kiln makes for a launch of Saxpy, made from C. */
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <stdlib.h>

#include "kiln_plugin.h"

enum { THREADS = 32 };

static _Alignas(64) struct {
	float a;
	void *x;
	int64_t x_len;
	void *y;
	int64_t y_len;
	void *fault, *output;
	uint64_t step, kernel;
} args = {1, NULL, THREADS, NULL, THREADS};

static void check(int status) {
	if (status) abort();
}

/* The fault is not touched unless a check fails. */
void prepare(void *x, void *y, void *fault) { args.x = x, args.y = y, args.fault = fault; }

/* The entry returns when the kernel has ended, so there is nothing to wait for. */
void launch_tiny(void *stream, void *function, long count, int wait) {
	const kiln_plugin *table = kiln_plugin_entry(KILN_PLUGIN_VERSION);
	kiln_launch launch = {{1, 1, 1}, {THREADS, 1, 1}, .args = (const char *)&args};
	char why[KILN_WHY];
	while (count--) check(table->launch(NULL, stream, function, &launch, why));
}

void launch_opencl(cl_command_queue queue, cl_kernel kernel, long count, int wait) {
	const size_t shape[3] = {THREADS, 1, 1};
	void *memory[] = {args.x, args.y, args.fault};
	while (count--) {
		check(clSetKernelArg(kernel, 0, sizeof args, &args));
		check(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof memory, memory));
		check(clEnqueueNDRangeKernel(queue, kernel, 3, NULL, shape, shape, 0, NULL, NULL));
		if (wait) check(clFinish(queue));
	}
}

static cl_event gate;

/* Until release, the queue runs nothing. */
void hold(cl_context context, cl_command_queue queue) {
	gate = clCreateUserEvent(context, NULL);
	check(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
}

void release(void) { check(clSetUserEventStatus(gate, CL_COMPLETE)), check(clReleaseEvent(gate)); }

/* How a library of kernels for the CPU is called. This is C99 and C++, and includes nothing. */

/* A launch, which all its workers read. */
typedef struct {
	unsigned grid[3], block[3];
	/* The size of a block's dynamic shared memory. */
	unsigned shared, unused;
	/* The arguments, in the kernel's layout, at a multiple of 64 bytes. */
	const char *args;
} kiln_launch;

/* A kernel. A library exports one as data, named kiln_kernel_ and then the kernel's symbol. */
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

/* The last argument of a kernel that has sites. */
typedef struct {
	struct kiln_fault *fault;
	void *output;
	unsigned long long step, kernel;
} kiln_report;

/* The first failure. It is filled in by whoever swaps taken from 0 to 1. */
struct kiln_fault {
	unsigned long long taken, zero, step, kernel;
	unsigned site, block[3], thread[3], unused;
	long long values[2], line;
	char file[1016], text[1024];
};

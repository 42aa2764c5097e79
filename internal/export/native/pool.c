/* The threads that run blocks. They start when a launch needs them, and stay until the code is unloaded. */

enum {
	kilnx_most_workers = 1024,
	/* How long a thread looks for work before it sleeps, and the least work that is worth sharing, in nanoseconds. */
	kilnx_spin = 50000,
	kilnx_worth_sharing = 20000
};

typedef struct {
	const kiln_kernel *code;
	kiln_launch launch;
	struct kiln_fault *fault;
	unsigned long long blocks, chunk, scratch;
	/* The first block that nobody has claimed. It has a cache line to itself. */
	unsigned long long next __attribute__((aligned(128)));
} kilnx_job;

typedef struct {
	void *start;
	unsigned long long size;
} kilnx_memory;

/* Gives memory at least a size, and says whether it could. */
static int kilnx_reserve(kilnx_memory *memory, unsigned long long size) {
	if (memory->start && memory->size >= size) return 1;
	kilnx_free(memory->start);
	memory->size = size ? size : 1;
	if (kilnx_memalign(&memory->start, 4096, memory->size)) memory->start = 0;
	return memory->start != 0;
}

/* Claims the lowest blocks that are left, runs them, and returns their number. None are left after a failure. */
static unsigned long long kilnx_step(kilnx_job *job, unsigned long long count, kilnx_memory *scratch) {
	if (kilnx_load(&job->fault->taken)) return 0;
	unsigned long long first = kilnx_add(&job->next, count);
	if (first >= job->blocks) return 0;
	if (count > job->blocks - first) count = job->blocks - first;
	job->code->run(&job->launch, first, first + count, (char *)scratch->start);
	return count;
}

static struct {
	/* Whoever sets busy has the helpers, and may change all that follows. */
	int busy;
	/* The process in which the helpers run. A forked one starts its own. */
	int process, started, closing;
	unsigned long helpers[kilnx_most_workers];
	kilnx_object mutex, woken, finished;
	kilnx_job *job;
	/* Each job has a new round. A helper counts as inside before it takes a seat. */
	int round, seats, inside;
	/* The scratch of a caller, which whoever sets spare_taken may use. */
	int spare_taken;
	kilnx_memory spare;
} kilnx_pool;

/* Waits until a word does, or does not, have a value. */
static void kilnx_await(int *word, int value, int equal, kilnx_object *condition) {
	for (long long end = kilnx_now() + kilnx_spin; kilnx_now() < end; kilnx_pause())
		if ((kilnx_load(word) == value) == equal) return;
	kilnx_lock(&kilnx_pool.mutex);
	while ((kilnx_load(word) == value) != equal) kilnx_wait(condition, &kilnx_pool.mutex);
	kilnx_unlock(&kilnx_pool.mutex);
}

static void *kilnx_help(void *unused) {
	kilnx_memory scratch = {0, 0};
	kilnx_set_floats(kilnx_plain_floats);
	for (;;) {
		int round = kilnx_load(&kilnx_pool.round);
		if (kilnx_load(&kilnx_pool.closing)) break;
		kilnx_add(&kilnx_pool.inside, 1);
		if (kilnx_add(&kilnx_pool.seats, -1) > 0 && kilnx_reserve(&scratch, kilnx_pool.job->scratch))
			while (kilnx_step(kilnx_pool.job, kilnx_pool.job->chunk, &scratch)) {}
		if (kilnx_add(&kilnx_pool.inside, -1) == 1) {
			kilnx_lock(&kilnx_pool.mutex);
			kilnx_signal(&kilnx_pool.finished);
			kilnx_unlock(&kilnx_pool.mutex);
		}
		kilnx_await(&kilnx_pool.round, round, 0, &kilnx_pool.woken);
	}
	kilnx_free(scratch.start);
	return unused;
}

static void kilnx_wake(int count) {
	kilnx_lock(&kilnx_pool.mutex);
	kilnx_add(&kilnx_pool.round, 1);
	kilnx_unlock(&kilnx_pool.mutex);
	if (count >= kilnx_pool.started) kilnx_broadcast(&kilnx_pool.woken);
	else while (count--) kilnx_signal(&kilnx_pool.woken);
}

/* Calls helpers to a job, unless another launch has them. A thread that cannot start is done without. */
static int kilnx_recruit(kilnx_job *job, int count) {
	if (kilnx_swap(&kilnx_pool.busy, 1)) return 0;
	int process = kilnx_getpid();
	if (kilnx_pool.process != process) {
		kilnx_pool.process = process;
		kilnx_pool.started = kilnx_pool.inside = 0;
		kilnx_mutex_init(&kilnx_pool.mutex, 0);
		kilnx_cond_init(&kilnx_pool.woken, 0);
		kilnx_cond_init(&kilnx_pool.finished, 0);
	}
	kilnx_pool.job = job;
	kilnx_store(&kilnx_pool.seats, count);
	kilnx_wake(count);
	kilnx_object attributes;
	if (kilnx_pool.started < count && !kilnx_attr_init(&attributes)) {
		kilnx_attr_stack(&attributes, 8 << 20);
		while (kilnx_pool.started < count && !kilnx_create(&kilnx_pool.helpers[kilnx_pool.started], &attributes, kilnx_help, 0))
			kilnx_pool.started++;
		kilnx_attr_destroy(&attributes);
	}
	return 1;
}

static void kilnx_dismiss(void) {
	kilnx_store(&kilnx_pool.seats, 0);
	kilnx_await(&kilnx_pool.inside, 0, 1, &kilnx_pool.finished);
	kilnx_store(&kilnx_pool.busy, 0);
}

/* Ends the helpers before their code goes. Later launches run on their callers alone. */
__attribute__((destructor)) static void kilnx_close(void) {
	if (!kilnx_swap(&kilnx_pool.spare_taken, 1)) kilnx_free(kilnx_pool.spare.start);
	if (kilnx_swap(&kilnx_pool.busy, 1) || kilnx_pool.process != kilnx_getpid()) return;
	kilnx_store(&kilnx_pool.closing, 1);
	kilnx_wake(kilnx_pool.started);
	for (int i = 0; i < kilnx_pool.started; i++) kilnx_join(kilnx_pool.helpers[i], 0);
}

/* The caller starts alone, and recruits once the rest looks worth it. The pace is a thread's
 * time in picoseconds, or 0 if that is not known; it is measured for the kernel's next launch. */
static void kilnx_share(kilnx_job *job, int workers, unsigned long long *pace, kilnx_memory *scratch) {
	double threads = (double)job->launch.block[0] * job->launch.block[1] * job->launch.block[2];
	double each = (double)__atomic_load_n(pace, __ATOMIC_RELAXED) * threads / 1000;
	unsigned long long done = 0, count = 1;
	long long start = kilnx_now();
	int helped = 0;
	if (each > 0) count = (job->blocks + 7) / 8;
	while (done < job->blocks) {
		unsigned long long left = job->blocks - done;
		if (left > 1 && each * (double)left > (double)kilnx_worth_sharing) {
			if (!workers) workers = kilnx_cores();
			if (workers > kilnx_most_workers) workers = kilnx_most_workers;
			if ((unsigned long long)workers > left) workers = (int)left;
			count = job->chunk = left / (16ULL * (unsigned)workers) + 1;
			if (workers > 1 && (helped = kilnx_recruit(job, workers - 1))) break;
		}
		unsigned long long ran = kilnx_step(job, count, scratch);
		if (!ran) return;
		done += ran;
		each = (double)(kilnx_now() - start + 1) / (double)done;
		count = (job->blocks + 7) / 8;
	}
	if (helped) {
		unsigned long long own = 0, ran;
		start = kilnx_now();
		while ((ran = kilnx_step(job, job->chunk, scratch))) own += ran;
		if (own) each = (double)(kilnx_now() - start + 1) / (double)own;
		kilnx_dismiss();
	}
	__atomic_store_n(pace, (unsigned long long)(each * 1000 / threads) + 1, __ATOMIC_RELAXED);
}

/* Runs all of a job, and says whether there was memory for that. */
static int kilnx_run(kilnx_job *job, int workers, unsigned long long *pace) {
	kilnx_memory own = {0, 0}, *scratch = kilnx_swap(&kilnx_pool.spare_taken, 1) ? &own : &kilnx_pool.spare;
	int ready = kilnx_reserve(scratch, job->scratch);
	if (ready) {
		unsigned long floats = kilnx_set_floats(kilnx_plain_floats);
		double operations = (double)job->code->cost * (double)job->blocks * job->launch.block[0] * job->launch.block[1] * job->launch.block[2];
		if (workers == 1 || job->blocks == 1 || (job->code->cost && operations < 1e5)) kilnx_step(job, job->blocks, scratch);
		else kilnx_share(job, workers, pace, scratch);
		kilnx_set_floats(floats);
	}
	if (scratch == &own) kilnx_free(own.start);
	else kilnx_store(&kilnx_pool.spare_taken, 0);
	return ready;
}

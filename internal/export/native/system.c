#if !defined(__linux__) || !defined(__LP64__)
#error "exported kernels are for 64-bit Linux"
#endif

/* The C library, under other names: the kernels' source may declare its functions in its own way. */
typedef __SIZE_TYPE__ kilnx_size;
typedef struct { unsigned long long opaque[16]; } kilnx_object;
typedef struct { long seconds, nanoseconds; } kilnx_time;
int kilnx_snprintf(char *, kilnx_size, const char *, ...) __asm__("snprintf");
int kilnx_memalign(void **, kilnx_size, kilnx_size) __asm__("posix_memalign");
void kilnx_free(void *) __asm__("free");
int kilnx_clock(int, kilnx_time *) __asm__("clock_gettime");
int kilnx_getpid(void) __asm__("getpid");
int kilnx_affinity(int, kilnx_size, unsigned long long *) __asm__("sched_getaffinity");
int kilnx_attr_init(kilnx_object *) __asm__("pthread_attr_init");
int kilnx_attr_stack(kilnx_object *, kilnx_size) __asm__("pthread_attr_setstacksize");
int kilnx_attr_destroy(kilnx_object *) __asm__("pthread_attr_destroy");
int kilnx_create(unsigned long *, const kilnx_object *, void *(*)(void *), void *) __asm__("pthread_create");
int kilnx_join(unsigned long, void **) __asm__("pthread_join");
int kilnx_mutex_init(kilnx_object *, const void *) __asm__("pthread_mutex_init");
int kilnx_lock(kilnx_object *) __asm__("pthread_mutex_lock");
int kilnx_unlock(kilnx_object *) __asm__("pthread_mutex_unlock");
int kilnx_cond_init(kilnx_object *, const void *) __asm__("pthread_cond_init");
int kilnx_wait(kilnx_object *, kilnx_object *) __asm__("pthread_cond_wait");
int kilnx_signal(kilnx_object *) __asm__("pthread_cond_signal");
int kilnx_broadcast(kilnx_object *) __asm__("pthread_cond_broadcast");

#define kilnx_load(place) __atomic_load_n(place, __ATOMIC_SEQ_CST)
#define kilnx_store(place, value) __atomic_store_n(place, value, __ATOMIC_SEQ_CST)
#define kilnx_add(place, value) __atomic_fetch_add(place, value, __ATOMIC_SEQ_CST)
#define kilnx_swap(place, value) __atomic_exchange_n(place, value, __ATOMIC_SEQ_CST)

/* Nanoseconds of the monotonic clock. */
static long long kilnx_now(void) {
	kilnx_time now;
	kilnx_clock(1, &now);
	return now.seconds * 1000000000LL + now.nanoseconds;
}

/* The cores that the calling thread may run on. */
static int kilnx_cores(void) {
	unsigned long long mask[128] = {0};
	int count = 0;
	kilnx_affinity(0, sizeof mask, mask);
	for (int i = 0; i < 128; i++) count += mask[i] ? __builtin_popcountll(mask[i]) : 0;
	return count ? count : 1;
}

/* Kernels need rounding to nearest, denormals and no traps, whatever the program has set. This swaps the settings. */
#if defined(__x86_64__)
enum { kilnx_plain_floats = 0x1f80 };
static unsigned long kilnx_set_floats(unsigned long settings) {
	unsigned was, next = (unsigned)settings;
	__asm__ volatile("stmxcsr %0\n\tldmxcsr %1" : "=m"(was) : "m"(next) : "memory");
	return was;
}
static void kilnx_pause(void) { __asm__ volatile("pause"); }
#else
enum { kilnx_plain_floats = 0 };
static unsigned long kilnx_set_floats(unsigned long settings) {
	unsigned long was;
	__asm__ volatile("mrs %0, fpcr\n\tmsr fpcr, %1" : "=&r"(was) : "r"(settings) : "memory");
	return was;
}
static void kilnx_pause(void) { __asm__ volatile("yield"); }
#endif

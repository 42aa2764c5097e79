/* Kernels written against entry.h, which comes before this. Each takes the address of some words. */
#include <stdint.h>

#define KERNEL(name, cost, body)                                                                                  \
	static void name(const kiln_launch *l, unsigned long long first, unsigned long long end, char *scratch) { \
		volatile uint64_t *words = *(uint64_t **)l->args;                                                 \
		for (uint64_t block = first; block < end; block++) body                                           \
	}                                                                                                         \
	const kiln_kernel kiln_kernel_##name = {name, 100, 8, 0, 1024, 512, cost};

uint64_t total = 5;
const uint64_t fixed = 1;

KERNEL(count, 1, { words[0] = ++total; })

/* Each block adds one to what the block before it has found. */
KERNEL(chain, 0, {
	while (!words[block]) {}
	words[block + 1] = words[block] + 1;
})

/* Each block fills its scratch and finds it unchanged, counts itself, and leaves the scratch's address. */
KERNEL(own, 0, {
	uint64_t size = 100 + 8 * l->block[0] + l->shared;
	uint64_t bad = (uintptr_t)scratch % 4096 + (uintptr_t)l->args % 64;
	for (uint64_t i = 0; i < size; i++) ((volatile char *)scratch)[i] = block + i;
	for (uint64_t i = 0; i < size; i++) bad += ((volatile char *)scratch)[i] != (char)(block + i);
	words[2 * block] += 1 + bad;
	words[2 * block + 1] = (uintptr_t)scratch;
})

/* Each block counts itself in words[0], and all but the first spin until words[1] is set. */
KERNEL(hold, 0, {
	__atomic_fetch_add(words, 1, __ATOMIC_SEQ_CST);
	while (block && !words[1]) {}
})

package kernels

import "github.com/kiln/kiln/gpu"

func shareOfSum(t gpu.Thread, words int) (sum uint32) {
	scratch := gpu.DynamicShared[uint32](t)
	for i := t.Rank(); i < words; i += t.BlockThreads() {
		scratch[i] = uint32(i + 1)
	}
	t.Barrier()
	for i := t.Rank(); i < words; i += t.BlockThreads() {
		sum += scratch[words-1-i]
	}
	return sum
}

// DynamicOnly sums 1 to words, by way of that much dynamic shared memory.
func DynamicOnly(t gpu.Thread, out *uint32, words int) {
	if sum := shareOfSum(t, words); t.BlockIdx().X == 0 {
		gpu.AtomicAdd(out, sum)
	}
}

// WithStatic is DynamicOnly with static shared memory too.
func WithStatic(t gpu.Thread, out *uint32, words int) {
	total := gpu.Shared[uint32](t)
	if t.Rank() == 0 {
		*total = 0
	}
	gpu.AtomicAdd(total, shareOfSum(t, words))
	t.Barrier()
	if t.Index() == 0 {
		*out = *total
	}
}

package samples

import "github.com/kiln/kiln/gpu"

// Arithmetic has every thread add to, subtract from, lower and raise the elements of out.
func Arithmetic[T gpu.Atomic](t gpu.Thread, in, out []T) {
	for i := range t.Stride(len(in)) {
		gpu.AtomicAdd(&out[0], in[i])
		gpu.AtomicSub(&out[1], in[i])
		gpu.AtomicMin(&out[2], in[i])
		gpu.AtomicMax(&out[3], in[i])
		gpu.AtomicUpdate(&out[4], in[i], func(old, v T) T { return old + v + v })
	}
}

// Steps applies add, sub, min, max, swap, store and compare-and-swap, each to a cell of
// its own, and writes what they return. A thread has 7 cells and 8 results.
func Steps[T gpu.Atomic](t gpu.Thread, in, cells, out []T) {
	for i := range t.Stride(len(in)) {
		v, cell, old := in[i], cells[7*i:], out[8*i:]
		old[0] = gpu.AtomicAdd(&cell[0], v)
		old[1] = gpu.AtomicSub(&cell[1], v)
		old[2] = gpu.AtomicMin(&cell[2], v)
		old[3] = gpu.AtomicMax(&cell[3], v)
		old[4] = gpu.AtomicSwap(&cell[4], v)
		old[5] = gpu.AtomicLoad(&cell[5])
		gpu.AtomicStore(&cell[5], v)
		found, swapped := gpu.AtomicCompareAndSwap(&cell[6], v, 7)
		if old[6] = found; swapped {
			old[7] = 1
		}
	}
}

// Bitwise applies and, or and xor to three cells for each thread, and writes what they return.
func Bitwise[T gpu.Integer](t gpu.Thread, in, cells, out []T) {
	for i := range t.Stride(len(in)) {
		out[3*i] = gpu.AtomicAnd(&cells[3*i], in[i])
		out[3*i+1] = gpu.AtomicOr(&cells[3*i+1], in[i])
		out[3*i+2] = gpu.AtomicXor(&cells[3*i+2], in[i])
	}
}

// Histogram counts bytes in shared memory, and adds up the blocks' counts.
func Histogram(t gpu.Thread, in []uint8, out []uint32) {
	bins := gpu.Shared[[256]uint32](t)
	for bin := t.Rank(); bin < len(bins); bin += t.BlockThreads() {
		bins[bin] = 0
	}
	t.Barrier()
	for i := range t.Stride(len(in)) {
		gpu.AtomicAdd(&bins[in[i]], 1)
	}
	t.Barrier()
	for bin := t.Rank(); bin < len(bins); bin += t.BlockThreads() {
		gpu.AtomicAdd(&out[bin], bins[bin])
	}
}

// Handover has each block publish a part, and the last to finish add them up in state[1].
func Handover(t gpu.Thread, parts, state []int) {
	gpu.AtomicStore(&parts[t.Index()], t.Index()*t.Index())
	gpu.Fence()
	if gpu.AtomicAdd(&state[0], 1) == len(parts)-1 {
		gpu.Fence()
		for i := range parts {
			state[1] += gpu.AtomicLoad(&parts[i])
		}
	}
}

package samples

import "github.com/kiln/kiln/gpu"

// In these kernels a thread returns at once unless its element of live is set.

// Compose is associative and does not commute: each value is a map ax+b of 16-bit numbers, and it applies first and then second.
func Compose(first, second uint32) uint32 {
	a, b := first>>16, first&0xffff
	return (second>>16*a)<<16 | (second>>16*b+second)&0xffff
}

// Identity is that of Compose.
const Identity = 1 << 16

// Shuffles writes each of the four shuffles by n.
func Shuffles[T gpu.Number](t gpu.Thread, n int, in, out []T) {
	i := place(t)
	out[4*i] = gpu.Shuffle(t, in[i], n)
	out[4*i+1] = gpu.ShuffleXor(t, in[i], n)
	out[4*i+2] = gpu.ShuffleUp(t, in[i], n)
	out[4*i+3] = gpu.ShuffleDown(t, in[i], n)
}

// Votes writes the ballot, and then any and all in two bits.
func Votes(t gpu.Thread, live, votes []bool, out []uint64) {
	i := place(t)
	if !live[i] {
		return
	}
	out[2*i] = gpu.Ballot(t, votes[i])
	if gpu.WarpAny(t, votes[i]) {
		out[2*i+1] |= 1
	}
	if gpu.WarpAll(t, votes[i]) {
		out[2*i+1] |= 2
	}
}

// WarpArithmetic writes the sum, the least, the greatest, and the inclusive and exclusive sums.
func WarpArithmetic[T gpu.Number](t gpu.Thread, live []bool, in, out []T) {
	if i := place(t); live[i] {
		v := in[i]
		row := [5]T{gpu.WarpSum(t, v), gpu.WarpMin(t, v), gpu.WarpMax(t, v), gpu.WarpInclusiveSum(t, v), gpu.WarpExclusiveSum(t, v)}
		copy(out[5*i:], row[:])
	}
}

// BlockArithmetic is WarpArithmetic for a block.
func BlockArithmetic[T gpu.Number](t gpu.Thread, live []bool, in, out []T) {
	if i := place(t); live[i] {
		v := in[i]
		inclusive, _ := gpu.BlockInclusiveSum(t, v)
		exclusive, _ := gpu.BlockExclusiveSum(t, v)
		row := [5]T{gpu.BlockSum(t, v), gpu.BlockMin(t, v), gpu.BlockMax(t, v), inclusive, exclusive}
		copy(out[5*i:], row[:])
	}
}

// WarpComposed writes the reduction and both scans by Compose.
func WarpComposed(t gpu.Thread, live []bool, in, out []uint32) {
	if i := place(t); live[i] {
		out[3*i] = gpu.WarpReduce(t, in[i], Compose)
		out[3*i+1] = gpu.WarpInclusiveScan(t, in[i], Compose)
		out[3*i+2] = gpu.WarpExclusiveScan(t, in[i], Identity, Compose)
	}
}

// BlockComposed is WarpComposed for a block, with the totals of the scans after it.
func BlockComposed(t gpu.Thread, live []bool, in, out []uint32) {
	if i := place(t); live[i] {
		out[5*i] = gpu.BlockReduce(t, in[i], Compose)
		out[5*i+1], out[5*i+3] = gpu.BlockInclusiveScan(t, in[i], Compose)
		out[5*i+2], out[5*i+4] = gpu.BlockExclusiveScan(t, in[i], Identity, Compose)
	}
}

// RepeatedSums has one block operation alone in a loop, which each thread leaves after its own number of turns.
func RepeatedSums(t gpu.Thread, turns []int, x []uint32) {
	i := place(t)
	for range turns[i] {
		x[i] = 3*x[i] + gpu.BlockSum(t, x[i])
	}
}

// RepeatedScans is RepeatedSums with the exclusive sum less the total.
func RepeatedScans(t gpu.Thread, turns []int, x []uint32) {
	i := place(t)
	for range turns[i] {
		prefix, total := gpu.BlockExclusiveSum(t, x[i])
		x[i] = 3*x[i] + prefix - total
	}
}

// Sums writes the block's sum for every thread.
func Sums(t gpu.Thread, x []float32) { x[place(t)] = gpu.BlockSum(t, x[place(t)]) }

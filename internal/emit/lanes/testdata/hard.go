// Package hard has kernels that are easy to get wrong when threads run side by side. Each thread owns four words of out.
package hard

import (
	"math"

	"github.com/kiln/kiln/gpu"
)

func id(t gpu.Thread) int { return t.BlockIdx().X*t.BlockThreads() + t.Rank() }

// A store between two that a vectoriser would join must stay between them.
func WideStoreBetweenHalves(t gpu.Thread, out []int64, in []int32, a int) {
	if i := id(t); i < len(out) {
		word := out[i : i+1]
		halves := &gpu.Reinterpret[[2]int32](out)[i]
		halves[0] = int32(i)
		word[0] = int64(a)
		halves[1] = int32(a + i)
	}
}

func FloatStoreBetweenHalves(t gpu.Thread, out []int64, in []int32, a int) {
	i := id(t)
	whole, real := &gpu.Reinterpret[[2]int32](out)[i], &gpu.Reinterpret[[2]float32](out)[i]
	whole[0] = int32(i)
	real[0] = float32(i)
	whole[1] = int32(a + i)
}

func BytesBetweenHalves(t gpu.Thread, out []int64, in []int32, a int) {
	i := id(t)
	halves, parts := &gpu.Reinterpret[[2]int32](out)[i], &gpu.Reinterpret[[4]int16](out)[i]
	halves[0] = int32(i)
	parts[0], parts[1], parts[2], parts[3] = int16(a), 2, int16(i), 4
	halves[1] = int32(a + i)
}

// The compiler cannot tell that the two views are one.
func Aliases(t gpu.Thread, out []int64, in []int32, a int) {
	i, other := id(t), out[min(uint(in[0])>>63, uint(in[0]+100)>>63):]
	x := out[2*i]
	other[2*i+1] = int64(i)
	out[2*i] = x + out[2*i+1]
	other[2*i] += 3
	out[2*i+1] += out[2*i]
}

// A mask of bytes is true where they are 255.
func BytesAsBools(t gpu.Thread, out []int64, in []int32, a int) {
	i := id(t)
	gpu.Reinterpret[[32]uint8](out)[i][0] = uint8(i & 1 * 255)
	t.Barrier()
	if gpu.Reinterpret[[32]bool](out)[i][0] {
		gpu.AtomicAdd(&out[4*i+1], 7)
	}
}

// A wait with a limit on its turns is still a wait.
func CountedWait(t gpu.Thread, out []int64, in []int32, a int) {
	flag := &out[4*(id(t)-t.Rank())+1]
	if t.Rank() == 0 {
		for range math.MaxInt {
			if gpu.AtomicLoad(flag) != 0 {
				out[4*id(t)] = 1
				break
			}
		}
	}
	if t.Rank() == t.BlockThreads()-1 {
		gpu.AtomicStore(flag, 1)
	}
}

// Each thread waits for the next in its block, and the last for the block before.
func Relay(t gpu.Thread, out []int64, in []int32, a int) {
	i, from := id(t), id(t)+1
	if t.Rank() >= 40 {
		return
	}
	if t.Rank() == 39 {
		from = i - 39 - t.BlockThreads()
	}
	var got int64
	for from >= 0 && got == 0 {
		got = gpu.AtomicLoad(&out[4*from])
	}
	gpu.AtomicStore(&out[4*i], got+1)
}

// A barrier waits for threads that have work to do before they return.
func BarrierAwaitsReturn(t gpu.Thread, out []int64, in []int32, a int) {
	cell := gpu.Shared[int](t)
	if t.Rank() != 3 {
		t.Barrier()
		out[id(t)] = int64(*cell)
		return
	}
	*cell = a
}

func WarpBarrierAwaitsReturn(t gpu.Thread, out []int64, in []int32, a int) {
	cells := gpu.Shared[[32]int](t)
	if t.Lane() != 0 {
		t.WarpBarrier()
		out[id(t)] = int64(cells[t.Warp()])
		return
	}
	cells[t.Warp()] = a + t.Warp()
}

func BarrierInShrinkingLoop(t gpu.Thread, out []int64, in []int32, a int) {
	cells, rank, sum := gpu.Shared[[1024]int](t), t.Rank(), 0
	for live := t.BlockThreads(); rank < live; live /= 2 {
		cells[rank] = sum + rank
		t.Barrier()
		sum += cells[live-1-rank]
		t.Barrier()
	}
	out[id(t)] = int64(sum)
}

// Indices, quotients and comparisons wrap in the middle of a block.
func Wraps(t gpu.Thread, out []int64, in []int32, a int) {
	i := id(t)
	x, down := a+i, a-3*i
	var bits int64
	for n, c := range [...]bool{x < a, int32(x) < 0, uint32(down) >= 1<<31, down > a, uint8(x) == 3, x*a < 77, uint(x) < uint(a)+9} {
		if c {
			bits |= 1 << n
		}
	}
	out[4*i] = bits + int64(int32(x))<<8
	out[4*i+1] = int64(x/100 + x%64 + x>>5 + x&63 + int(uint32(x)/(uint32(a)|64)))
	out[4*i+2] = int64(min(x, a+50) ^ max(down, a-100) ^ int(int16(down)))
	out[4*i+3] = int64(math.Float64bits(float64(x)) ^ math.Float64bits(float64(uint(down))) ^ uint64(math.Float32bits(float32(i-50))))
}

// Counters start apart, wrap, and are read after the loop and after its neighbour.
func Counters(t gpu.Thread, out []int64, in []int32, a int) {
	i := id(t)
	at, small, sum := a+i, int8(i), 0
outer:
	for turn := 0; turn < 9; turn++ {
		for j := i; j < i+int(in[i]&3); j++ {
			at += int(in[j])
			if at&15 == 0 {
				break outer
			}
		}
		small += 50
	}
	for ; at&7 != 0; at++ {
		sum += int(in[at&1023])
	}
	out[4*i], out[4*i+1], out[4*i+2] = int64(at), int64(small), int64(sum)
}

// A loop that only computes must leave alone the threads that wait outside it.
func MaskedLoop(t gpu.Thread, out []int64, in []int32, a int) {
	i := id(t)
	n, steps := uint32(in[i]+51), 0
	for range 2 + a&1 {
		if i%40 < 21 {
			for m := n; m != 1; steps++ {
				if m&1 == 0 {
					m /= 2
					continue
				}
				m = 3*m + 1
			}
		}
		n += uint32(steps & 7)
	}
	out[i] = int64(n)<<32 | int64(steps)
}

func SmallLocals(t gpu.Thread, out []int64, in []int32, a int) {
	var cells [9]int
	for j := range 20 {
		cells[uint(in[id(t)+j])%9] += j
	}
	t.Barrier()
	out[id(t)] = int64(cells[uint(a)%9])
}

func LargeLocals(t gpu.Thread, out []int64, in []int32, a int) {
	var cells [300]int
	shared := gpu.Shared[[1024]int](t)
	cells[in[id(t)]+50], shared[t.Rank()] = id(t), a
	t.Barrier()
	out[id(t)] = int64(cells[in[id(t)]+50] + cells[7] + shared[0])
}

// Truth reads as bools some bytes that are neither 0 nor 1.
func Truth(t gpu.Thread, out []int64, in []int32, a int) {
	i := t.BlockIdx().X*t.BlockThreads() + t.Rank()
	flags := gpu.Reinterpret[bool](in)
	if flags[4*i] {
		out[i] = 1
	}
	if flags[4*i] == flags[8] || !flags[4*i+1] {
		out[i] += 2
	}
}

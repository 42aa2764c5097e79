package samples

import "github.com/kiln/kiln/gpu"

// place numbers the threads of a grid, block by block.
func place(t gpu.Thread) int {
	block, grid := t.BlockIdx(), t.GridDim()
	return ((block.Z*grid.Y+block.Y)*grid.X+block.X)*t.BlockThreads() + t.Rank()
}

// Places writes 12 numbers that tell where each thread is.
func Places(t gpu.Thread, out []int) {
	thread, block := t.ThreadIdx(), t.BlockDim()
	row := [12]int{
		t.Index(), t.IndexY(), t.IndexZ(), thread.X, thread.Y, thread.Z,
		block.X, block.Y, block.Z, t.Lane(), t.Warp(), t.WarpSize(),
	}
	copy(out[len(row)*place(t):], row[:])
}

// Visit adds to each element the index of the thread that gets it, plus 1. Threads stop at stop.
func Visit(t gpu.Thread, stop int, out []int) {
	for i := range t.Stride(len(out)) {
		if i >= stop {
			break
		}
		out[i] += t.Index() + 1
	}
}

// Tile is the side of a block of Transpose.
const Tile = 8

// Transpose turns a matrix through static shared memory.
//
//kiln:block Tile, Tile
func Transpose(t gpu.Thread, rows, columns int, in, out []float32) {
	tile := gpu.Shared[[Tile][Tile + 1]float32](t)
	x, y := t.ThreadIdx().X, t.ThreadIdx().Y
	if row, column := t.IndexY(), t.Index(); row < rows && column < columns {
		tile[y][x] = in[row*columns+column]
	}
	t.Barrier()
	if row, column := t.BlockIdx().Y*Tile+x, t.BlockIdx().X*Tile+y; row < rows && column < columns {
		out[column*rows+row] = tile[x][y]
	}
}

func counter(t gpu.Thread) *int32 { return gpu.Shared[int32](t) }

// Chains counts in shared memory: in one place that a loop reaches three times, and in two that share a helper.
func Chains(t gpu.Thread, out []int32) {
	one, two := counter(t), counter(t)
	*one, *two = 10, 20
	for i := range 3 {
		count := counter(t)
		if i == 0 {
			*count = 0
		}
		*count++
		out[0] = *count
	}
	out[1], out[2] = *one, *two
}

// Reverse mirrors each block's part of x through dynamic shared memory, and writes that memory's length.
func Reverse(t gpu.Thread, x []float64, length []int) {
	gpu.DynamicShared[float64](t)[t.Rank()] = x[t.Index()]
	t.Barrier()
	shared := gpu.DynamicShared[float64](t)
	x[t.Index()] = shared[t.BlockThreads()-1-t.Rank()]
	length[t.Index()] = len(shared)
}

// Neighbours swaps pairs of elements through shared memory, with a barrier for the warp alone.
func Neighbours(t gpu.Thread, x []int32) {
	shared := gpu.DynamicShared[int32](t)
	shared[t.Rank()] = x[t.Index()]
	t.WarpBarrier()
	x[t.Index()] = shared[t.Rank()^1]
}

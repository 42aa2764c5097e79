package kernels

import "github.com/kiln/kiln/gpu"

// These kernels take what their namesakes in basic.cu do.

// Nothing has no parameters.
func Nothing(gpu.Thread) {}

// Saxpy adds a*x to y.
func Saxpy(t gpu.Thread, a float32, x, y []float32, n int32) {
	if i := t.Index(); i < int(n) {
		y[i] += a * x[i]
	}
}

// Add is not atomic, so launches that overlap lose counts.
func Add(t gpu.Thread, x []int32, amount, n int32) {
	if i := t.Index(); i < int(n) {
		x[i] += amount
	}
}

// Pace is the nanoseconds of one round of CopyLate's loop. The suite measures it.
const Pace = 1

// CopyLate copies n values, after work that takes about a nanosecond for each tick.
func CopyLate(_ gpu.Thread, to, from []int32, n int32, ticks int64) {
	state := uint32(1)
	for range ticks / Pace {
		state ^= state << 13
		state ^= state >> 17
		state ^= state << 5
	}
	if state != 0 { // It always is, which no compiler knows.
		copy(to[:n], from)
	}
}

// SumQuads adds up each group of four.
func SumQuads(t gpu.Thread, quads [][4]float32, sums []float32, n int32) {
	if i := t.Index(); i < int(n) {
		q := quads[i]
		sums[i] = q[0] + q[1] + q[2] + q[3]
	}
}

// Number gives each element its own position, counted from 1.
func Number(t gpu.Thread, out []int32, width, height, depth int) {
	if x, y, z := t.Index(), t.IndexY(), t.IndexZ(); x < width && y < height && z < depth {
		i := (z*height+y)*width + x
		gpu.AtomicAdd(&out[i], int32(i+1))
	}
}

// ReportShape writes the grid, the block and the size of a warp.
func ReportShape(t gpu.Thread, out []uint32) {
	if t.Index()+t.IndexY()+t.IndexZ() > 0 {
		return
	}
	grid, block := t.GridDim(), t.BlockDim()
	for i, n := range [...]int{grid.X, grid.Y, grid.Z, block.X, block.Y, block.Z, t.WarpSize()} {
		out[i] = uint32(n)
	}
}

// Tile is the height of DeclaredShape's block.
const Tile = 4

// DeclaredShape is ReportShape with a block of its own.
//
//kiln:block 16, Tile
func DeclaredShape(t gpu.Thread, out []uint32) { ReportShape(t, out) }

// Mark writes a pattern whose period is a prime.
func Mark(t gpu.Thread, out []byte, n int) {
	if i := t.Index(); i < n {
		out[i] = byte(i % 251)
	}
}

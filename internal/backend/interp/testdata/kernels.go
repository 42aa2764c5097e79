// Package kernels holds the kernels of the interpreter's benchmarks.
package kernels

import (
	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/gpu/gmath"
)

func Saxpy(t gpu.Thread, a float32, x, y []float32) {
	if i := t.Index(); i < len(y) {
		y[i] += a * x[i]
	}
}

// TreeSum adds up each block's elements in shared memory.
//
//kiln:block 256
func TreeSum(t gpu.Thread, x, sums []float32) {
	part, me := gpu.Shared[[256]float32](t), t.ThreadIdx().X
	part[me] = x[t.Index()]
	for half := 128; half > 0; half /= 2 {
		t.Barrier()
		if me < half {
			part[me] += part[me+half]
		}
	}
	if me == 0 {
		sums[t.BlockIdx().X] = part[0]
	}
}

// BlockSum does the same with shuffles.
//
//kiln:block 256
func BlockSum(t gpu.Thread, x, sums []float32) {
	if sum := gpu.BlockSum(t, x[t.Index()]); t.Rank() == 0 {
		sums[t.BlockIdx().X] = sum
	}
}

// StrideSum adds up many elements in each thread first, as a GPU does best too.
//
//kiln:block 256
func StrideSum(t gpu.Thread, x, total []float32) {
	var sum float32
	for i := range t.Stride(len(x)) {
		sum += x[i]
	}
	if sum = gpu.BlockSum(t, sum); t.Rank() == 0 {
		gpu.AtomicAdd(&total[0], sum)
	}
}

func NBody(t gpu.Thread, bodies [][4]float32, forces [][3]float32) {
	i := t.Index()
	if i >= len(bodies) {
		return
	}
	me := bodies[i]
	var x, y, z float32
	for _, other := range bodies {
		dx, dy, dz := other[0]-me[0], other[1]-me[1], other[2]-me[2]
		square := dx*dx + dy*dy + dz*dz + 0.01
		pull := other[3] / (square * gmath.Sqrt(square))
		x, y, z = x+dx*pull, y+dy*pull, z+dz*pull
	}
	forces[i] = [3]float32{x, y, z}
}

func Mandelbrot(t gpu.Thread, side int, counts []int32) {
	i := t.Index()
	if i >= len(counts) {
		return
	}
	re, im := float32(i%side)/float32(side)*3-2, float32(i/side)/float32(side)*3-1.5
	var x, y float32
	var n int32
	for ; n < 256 && x*x+y*y < 4; n++ {
		x, y = x*x-y*y+re, 2*x*y+im
	}
	counts[i] = n
}

// Package kernels holds the Go kernels that are timed. peers/kernels.cu has the same algorithms in CUDA C++.
package kernels

import (
	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/gpu/gmath"
)

// Saxpy sets out to a*x + y.
func Saxpy(t gpu.Thread, out []float32, a float32, x, y []float32) {
	if i := t.Index(); i < len(out) {
		out[i] = a*x[i] + y[i]
	}
}

// Reduce sums x into one value for each block.
//
//kiln:block 256
func Reduce(t gpu.Thread, out, x []float32) {
	partial, me := gpu.Shared[[256]float32](t), t.ThreadIdx().X
	var sum float32
	for i := range t.Stride(len(x)) {
		sum += x[i]
	}
	partial[me] = sum
	for step := 128; step > 0; step /= 2 {
		t.Barrier()
		if me < step {
			partial[me] += partial[me+step]
		}
	}
	if me == 0 {
		out[t.BlockIdx().X] = partial[0]
	}
}

// Transpose mirrors an n×n matrix, where n is a multiple of 32.
//
//kiln:block 32, 8
func Transpose(t gpu.Thread, out, in []float32, n int) {
	tile, me, block := gpu.Shared[[32][33]float32](t), t.ThreadIdx(), t.BlockIdx()
	for j := 0; j < 32; j += 8 {
		tile[me.Y+j][me.X] = in[(block.Y*32+me.Y+j)*n+block.X*32+me.X]
	}
	t.Barrier()
	for j := 0; j < 32; j += 8 {
		out[(block.X*32+me.Y+j)*n+block.Y*32+me.X] = tile[me.X][me.Y+j]
	}
}

// Stencil takes one step of heat flow on an n×n grid.
func Stencil(t gpu.Thread, out, in []float32, n int) {
	if x, y := t.Index(), t.IndexY(); x > 0 && y > 0 && x < n-1 && y < n-1 {
		i := y*n + x
		out[i] = 0.2*in[i] + 0.2*(in[i-1]+in[i+1]+in[i-n]+in[i+n])
	}
}

// Histogram counts the bytes of some words.
//
//kiln:block 256
func Histogram(t gpu.Thread, out []float32, words []uint32) {
	counts, me := gpu.Shared[[256]uint32](t), t.ThreadIdx().X
	counts[me] = 0
	t.Barrier()
	for i := range t.Stride(len(words)) {
		word := words[i]
		for shift := 0; shift < 32; shift += 8 {
			gpu.AtomicAdd(&counts[word>>shift&255], 1)
		}
	}
	t.Barrier()
	out[t.Index()] = float32(counts[me])
}

// Body is a position and a mass.
type Body struct{ X, Y, Z, M float32 }

// NBody finds the acceleration of each body. Their number is a multiple of 256.
//
//kiln:block 256
func NBody(t gpu.Thread, out []float32, bodies []Body) {
	tile, me, i := gpu.Shared[[256]Body](t), t.ThreadIdx().X, t.Index()
	self := bodies[i]
	var ax, ay, az float32
	for start := 0; start < len(bodies); start += 256 {
		tile[me] = bodies[start+me]
		t.Barrier()
		for j := range tile {
			other := tile[j]
			dx, dy, dz := other.X-self.X, other.Y-self.Y, other.Z-self.Z
			inverse := gmath.Rsqrt(dx*dx + dy*dy + dz*dz + 0.01)
			pull := other.M * inverse * inverse * inverse
			ax, ay, az = ax+dx*pull, ay+dy*pull, az+dz*pull
		}
		t.Barrier()
	}
	out[3*i], out[3*i+1], out[3*i+2] = ax, ay, az
}

// MatMul multiplies n×n matrices, where n is a multiple of 64. Each thread has 4×4 results.
//
//kiln:block 16, 16
func MatMul(t gpu.Thread, out, a, b []float32, n int) {
	tileA, tileB := gpu.Shared[[64][16]float32](t), gpu.Shared[[16][64]float32](t)
	me, row, column := t.ThreadIdx(), t.BlockIdx().Y*64, t.BlockIdx().X*64
	var sums [4][4]float32
	for start := 0; start < n; start += 16 {
		for i := range 4 {
			tileA[me.Y+16*i][me.X] = a[(row+me.Y+16*i)*n+start+me.X]
			tileB[me.Y][me.X+16*i] = b[(start+me.Y)*n+column+me.X+16*i]
		}
		t.Barrier()
		for k := range 16 {
			for i := range 4 {
				for j := range 4 {
					sums[i][j] += tileA[me.Y*4+i][k] * tileB[k][me.X*4+j]
				}
			}
		}
		t.Barrier()
	}
	for i := range 4 {
		for j := range 4 {
			out[(row+me.Y*4+i)*n+column+me.X*4+j] = sums[i][j]
		}
	}
}

// MatVec4 multiplies a matrix of 4-bit weights, with a scale for each 32, by a vector. Each warp has a row.
//
//kiln:block 32, 8
func MatVec4(t gpu.Thread, out []float32, weights []uint32, scales, x []float32) {
	row, words := t.IndexY(), len(x)/8
	var sum float32
	for w := t.ThreadIdx().X; w < words; w += 32 {
		packed := weights[row*words+w]
		var part float32
		for j := range 8 {
			part += float32(int32(packed>>(4*j)&15)-8) * x[8*w+j]
		}
		sum += part * scales[(row*words+w)/4]
	}
	for step := 16; step > 0; step /= 2 {
		sum += gpu.ShuffleXor(t, sum, step)
	}
	if t.ThreadIdx().X == 0 {
		out[row] = sum
	}
}

func normal(x float32) float32 { return 0.5 * gmath.Erfc(-0.70710678*x) }

// BlackScholes prices call options.
func BlackScholes(t gpu.Thread, out, price, strike, years []float32, rate, volatility float32) {
	if i := t.Index(); i < len(out) {
		spread := volatility * gmath.Sqrt(years[i])
		d := (gmath.Log(price[i]/strike[i]) + (rate+0.5*volatility*volatility)*years[i]) / spread
		out[i] = price[i]*normal(d) - strike[i]*gmath.Exp(-rate*years[i])*normal(d-spread)
	}
}

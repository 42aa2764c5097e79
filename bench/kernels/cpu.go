package kernels

import (
	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/gpu/gmath"
)

// Gravity is NBody with no tile, for any number of bodies.
func Gravity(t gpu.Thread, out []float32, bodies []Body) {
	i := t.Index()
	if i >= len(bodies) {
		return
	}
	self := bodies[i]
	var ax, ay, az float32
	for _, other := range bodies {
		dx, dy, dz := other.X-self.X, other.Y-self.Y, other.Z-self.Z
		inverse := 1 / gmath.Sqrt(dx*dx+dy*dy+dz*dz+0.01)
		pull := other.M * inverse * inverse * inverse
		ax, ay, az = ax+dx*pull, ay+dy*pull, az+dz*pull
	}
	out[3*i], out[3*i+1], out[3*i+2] = ax, ay, az
}

// Mandelbrot counts the steps in which each point of an n×n picture escapes, up to a limit.
func Mandelbrot(t gpu.Thread, out []float32, n, limit int) {
	column, row := t.Index(), t.IndexY()
	if column >= n || row >= n {
		return
	}
	cx, cy := 3*float32(column)/float32(n)-2, 3*float32(row)/float32(n)-1.5
	var x, y float32
	steps := 0
	for ; steps < limit && x*x+y*y <= 4; steps++ {
		x, y = x*x-y*y+cx, 2*x*y+cy
	}
	out[row*n+column] = float32(steps)
}

// Tile is the number of values that a block of ReduceTiles sums.
const Tile = 1 << 14

// ReduceTiles sums x into one value for each block, which has a run of x to itself.
//
//kiln:block 256
func ReduceTiles(t gpu.Thread, out, x []float32) {
	start := t.BlockIdx().X * Tile
	var sum float32
	for i := start + t.ThreadIdx().X; i < min(start+Tile, len(x)); i += 256 {
		sum += x[i]
	}
	if sum = gpu.BlockSum(t, sum); t.ThreadIdx().X == 0 {
		out[t.BlockIdx().X] = sum
	}
}

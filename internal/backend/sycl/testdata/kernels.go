package kernels

import (
	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/gpu/gmath"
)

func Exact(t gpu.Thread, values []float32) {
	v := values[6*t.Index():]
	x, y := v[0], v[1]
	v[2], v[3], v[4], v[5] = x/y, gmath.Sqrt(x), float32(x*y)-x, x+1e8-1e8
}

func Root(t gpu.Thread, x []float32) { x[t.Index()] = gmath.Rsqrt(x[t.Index()]) }

func Single(_ gpu.Thread, x []float32) { x[0] = x[0]*4.0 + gmath.Sin(x[0]) }

func Double(_ gpu.Thread, x []float64) { x[0] *= 4 }

func Warps(t gpu.Thread, out []int64) {
	i := t.Index()
	if i%5 == 0 {
		return
	}
	out[3*i], out[3*i+1], out[3*i+2] = int64(gpu.Ballot(t, i%2 == 0)), int64(gpu.WarpSum(t, i<<30)), int64(gpu.WarpMax(t, int8(i)))
}

func Reverse(t gpu.Thread, out []int32) {
	cells, i := gpu.Shared[[64]int32](t), t.Rank()&63
	cells[i] = int32(i)
	gpu.Fence()
	t.Barrier()
	out[i] = cells[63-i]
}

func Large(_ gpu.Thread, out []int32, values [1000]int32) { out[0] = values[0] + values[999] }

package lazy_test

import (
	"testing"

	"github.com/kiln/kiln/array"
)

func TestKernelCounts(t *testing.T) {
	dev := open(t, "likegpu")
	const rows, columns, bytes = 64, 1024, 4 * 64 * 1024
	x, y, row := array.From(dev, normals(rows*columns), rows, columns), array.From(dev, normals(rows*columns), rows, columns), array.From(dev, normals(columns))
	shared, long := x.Mul(y).Tanh(), array.From(dev, normals(1<<20), 2, 1<<19)
	_, gradients := array.Gradient(func(x *array.Array) *array.Array { return x.Softmax(1).Mul(y).Sum() }, x)
	for name, c := range map[string]struct {
		results []*array.Array
		kernels int
		read    int64
	}{
		"a chain":               {[]*array.Array{x.Add(row).Gelu().Add(y)}, 1, 2*bytes + 4*columns},
		"softmax":               {[]*array.Array{x.Softmax(1)}, 1, bytes},
		"softmax of columns":    {[]*array.Array{x.Softmax(0)}, 1, bytes},
		"layer norm":            {[]*array.Array{x.LayerNorm(1e-5).Mul(row)}, 1, bytes + 4*columns},
		"several results":       {[]*array.Array{shared, shared.Sum(1), x.Max(1), shared.Neg()}, 1, 2 * bytes},
		"through views":         {[]*array.Array{x.Exp().Transpose().Slice(0, 0, columns/2).Sum(1).Sqrt()}, 1, bytes / 2},
		"through a reshape":     {[]*array.Array{x.Add(y).Reshape(256, 256).Sum(1)}, 1, 2 * bytes},
		"two ways of reducing":  {[]*array.Array{x.Sub(x.Mean(0)).Sum(1)}, 2, 2*bytes + 4*columns},
		"a gradient":            {gradients, 1, 2 * bytes},
		"softmax of a long row": {[]*array.Array{long.Softmax(1)}, 3, 0},
	} {
		kernels, err := array.Explain(c.results...)
		var read int64
		for _, k := range kernels {
			read += k.Read
		}
		if err != nil || len(kernels) != c.kernels || c.read != 0 && read != c.read {
			t.Errorf("%s: got %+v, %v; want %d kernels that read %d bytes", name, kernels, err, c.kernels, c.read)
		}
	}
}

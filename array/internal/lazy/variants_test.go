package lazy_test

import (
	"testing"

	"github.com/kiln/kiln/array"
	"github.com/kiln/kiln/array/internal/lazy"
	"github.com/kiln/kiln/array/internal/likegpu"
)

func TestBatchSizesShareFewKernels(t *testing.T) {
	for name, build := range map[string]func(x *array.Array) *array.Array{
		"chain":       func(x *array.Array) *array.Array { return x.Add(x.Index(0, 0)).Gelu() },
		"softmax":     func(x *array.Array) *array.Array { return x.Softmax(1) },
		"column sums": func(x *array.Array) *array.Array { return x.Sum(0) },
		"mean":        func(x *array.Array) *array.Array { return x.Mean() },
		"transposed":  func(x *array.Array) *array.Array { return x.Transpose().Copy() },
	} {
		for _, device := range []string{"interp", likegpu.Name} {
			for _, columns := range []int{33, 768} {
				dev := open(t, device)
				const most = 4096
				all := array.From(dev, make([]float32, most*columns), most, columns)
				for rows := 1; rows <= most; rows += 1 + rows/32 {
					if _, err := array.Explain(build(all.Slice(0, 0, rows))); err != nil {
						t.Fatal(err)
					}
				}
				if n := lazy.Variants(dev); n > 12 {
					t.Errorf("%s of %d columns has %d kernels on %s", name, columns, n, device)
				}
				dev.Close()
			}
		}
	}
}

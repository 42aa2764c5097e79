package difftest

import (
	"math"
	"slices"

	"github.com/kiln/kiln/internal/ir"
)

// Edges returns the values of a type at which operations tend to go wrong, as ir.Eval holds them.
func Edges(t ir.Type) []int64 {
	var values []int64
	if t.IsFloat() {
		for _, x := range []float64{
			0, 0.1, 0.5, 1, 1.5, 2.5, 3, 127.5, 128, 255.9, 256, 32768, 65504, 65520, 65536, 1<<23 + 1, 1 << 31, 1 << 32, 1<<52 + 1, 1 << 63, 1 << 64,
			0x1p-25, 6e-8, 1 + 0x1p-23, 1 + 0x1p-24, 1 + 0x1p-52, 0x1p-126, 1e-40, 5e-324, math.MaxFloat32, math.MaxFloat64, math.Inf(1),
		} {
			values = append(values, ir.FloatBits(t, x), ir.FloatBits(t, -x))
		}
		values = append(values, ir.FloatBits(t, math.NaN()))
	} else {
		// The last two round wrongly if they become a float32 by way of a float64.
		values = []int64{0, 1, 2, 3, 7, 8, 10, 15, 16, 31, 32, 33, 63, 64, 65, -1, -2, -7, 0x3c00, 0x7c00, 0x5a3c96e187f0d24b, 1<<62 + 1<<38 + 1, -1<<63 + 1<<39 + 1}
		for _, bits := range []int{7, 8, 15, 16, 31, 32, 63} {
			values = append(values, 1<<bits-1, 1<<bits, 1<<bits+1, -1<<bits)
		}
	}
	for i, n := range values {
		values[i] = ir.Wrap(t, n)
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// edges holds Edges for each type of number.
var edges = func() (all [ir.Ptr][]int64) {
	for t := ir.I8; t < ir.Ptr; t++ {
		all[t] = Edges(t)
	}
	return all
}()

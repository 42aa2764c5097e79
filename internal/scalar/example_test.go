package scalar_test

import (
	"fmt"

	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/scalar"
)

func Example() {
	b := ir.NewBuilder(new(ir.Kernel))
	g, x, y := b.Float(ir.F32, 1), b.Float(ir.F32, 3), b.Float(ir.F32, 2)
	div := scalar.Lookup("div")
	result, _ := scalar.Emit(b, div.Code, x, y)
	slope, _ := scalar.Emit(b, div.Slopes[1].Code, g, x, y, result)
	// The builder has folded the constants.
	fmt.Println(ir.FloatOf(ir.F32, result.N), ir.FloatOf(ir.F32, slope.N))
	// Output: 1.5 -0.75
}

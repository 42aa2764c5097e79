package clike_test

import (
	"fmt"

	"github.com/kiln/kiln/internal/emit/clike"
	"github.com/kiln/kiln/internal/ir"
)

// Signed sums are done without a sign, so that they wrap as Go's do.
func ExampleDialect_Operation() {
	b := ir.NewBuilder(new(ir.Kernel))
	x, y := b.OpN(ir.Param, ir.I16, 0), b.OpN(ir.Param, ir.I16, 2)
	fmt.Println(clike.C.Operation(b.Op(ir.Add, ir.I16, x, y), "x", "y"))
	// Output: (i16)((u32)x + (u32)y)
}

func ExampleQuote() {
	fmt.Println(clike.Quote([]byte(`a "b" ??/ */`)))
	// Output: "a \042b\042 \077\077/ \052/"
}

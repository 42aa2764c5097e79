package lanes_test

import (
	"fmt"
	"strings"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/emit/lanes"
	"github.com/kiln/kiln/internal/ir"
)

// A barrier between two stores leaves two loops for the vectoriser.
func ExampleKernel() {
	k := &ir.Kernel{Kernel: driver.Kernel{Symbol: "Fill", Params: []driver.Param{{Type: &driver.Type{Kind: driver.Address, Size: 8, Align: 8}}}}}
	b := ir.NewBuilder(k)
	i := b.OpN(ir.ThreadIndex, ir.U32, 0)
	cell := b.OpN(ir.Offset, ir.Ptr, 4, b.OpN(ir.Param, ir.Ptr, 0), i)
	b.Op(ir.Store, ir.Void, cell, i)
	b.Op(ir.Barrier, ir.Void)
	b.OpN(ir.Store, ir.Void, 4, cell, i)

	fmt.Println(strings.Count(lanes.Kernel(k, lanes.Options{}), "KILN_INDEPENDENT for"))
	// Output: 2
}

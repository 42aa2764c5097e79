package host

import (
	"math"
	"sync/atomic"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/prim"
	"github.com/kiln/kiln/internal/report"
)

// Fault is a failure that a device has found by itself.
type Fault struct {
	Block, Thread [3]uint32
	File          string
	Line          int
	Text          string
}

// Nowhere is the Block and Thread of a fault that cannot be traced to one.
var Nowhere = [3]uint32{math.MaxUint32, math.MaxUint32, math.MaxUint32}

// Argument returns the report.Argument of a call that has one.
func Argument(call *driver.Call) report.Argument {
	var argument [1]report.Argument
	bytes := prim.Reinterpret[byte](argument[:])
	copy(bytes, call.Args[len(call.Args)-len(bytes):])
	return argument[0]
}

// Report records the fault, unless its stream has an earlier one. It returns false if the argument leads nowhere.
func (f Fault) Report(argument report.Argument) bool {
	memory, err := Bytes(driver.Pointer(argument.Fault), int64(prim.SizeOf[report.Fault]()))
	if err != nil {
		return false
	}
	if to := &prim.Reinterpret[report.Fault](memory)[0]; atomic.CompareAndSwapUint64(&to.Taken, 0, 1) {
		atomic.StoreUint64(&to.Step, argument.Step)
		to.Kernel, to.Site = argument.Kernel, report.Described
		to.Block, to.Thread, to.Line = f.Block, f.Thread, int64(f.Line)
		to.File[copy(to.File[:len(to.File)-1], f.File)] = 0
		to.Text[copy(to.Text[:len(to.Text)-1], f.Text)] = 0
	}
	return true
}

package interp

import (
	"errors"
	"fmt"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/backend/host"
	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/report"
)

// fault is what the interpreter finds wrong with a running kernel.
type fault struct {
	block, thread [3]uint32
	pos           ir.Pos
	// text calls the failed thread "this thread", since the report says which it is.
	text string
	// illegal marks a bad access, which is an error even if the kernel cannot report.
	illegal bool
}

// errStopped is the panic with which a machine leaves a kernel that has a fault.
var errStopped = errors.New("the kernel has been stopped")

func (m *machine) newFault(thread lane, pos ir.Pos, format string, args ...any) *fault {
	return &fault{block: m.block, thread: unflatten(uint64(thread), m.shape), pos: pos, text: fmt.Sprintf(format, args...)}
}

// fail ends the kernel. It does not return.
func (m *machine) fail(thread lane, pos ir.Pos, format string, args ...any) {
	m.stop(m.newFault(thread, pos, format, args...))
	panic(errStopped)
}

// failAccess is fail for an access that the hardware would refuse.
func (m *machine) failAccess(thread lane, pos ir.Pos, format string, args ...any) {
	f := m.newFault(thread, pos, format, args...)
	f.illegal = true
	m.stop(f)
	panic(errStopped)
}

func (l *launch) stop(f *fault) {
	if l.stopped.CompareAndSwap(false, true) {
		l.fault = f
	}
}

// recovered takes the panic, if any, that ended a machine's work.
func (m *machine) recovered(cause any) {
	if cause == nil || cause == any(errStopped) {
		return
	}
	access, ok := cause.(interface{ Addr() uintptr })
	if !ok {
		panic(cause)
	}
	f := m.newFault(m.running.threads.first(), m.segments[m.running.segment].pos, "illegal address: %#x was freed while the kernel ran", access.Addr())
	f.illegal = true
	m.stop(f)
}

// place writes an index with as many axes as its box has.
func place(index, size [3]uint32) string {
	switch {
	case size[2] > 1:
		return fmt.Sprintf("(%d,%d,%d)", index[0], index[1], index[2])
	case size[1] > 1:
		return fmt.Sprintf("(%d,%d)", index[0], index[1])
	}
	return fmt.Sprint(index[0])
}

func (m *machine) name(thread lane) string {
	return "thread " + place(unflatten(uint64(thread), m.shape), m.shape)
}

// argument returns a call's report.Argument, which is zero if the kernel takes none.
func (f *function) argument(call *driver.Call) report.Argument {
	if len(f.description.Sites) == 0 {
		return report.Argument{}
	}
	return host.Argument(call)
}

// report tells the host of a fault.
func (f *function) report(found *fault, call *driver.Call) error {
	described := host.Fault{Block: found.block, Thread: found.thread, File: found.pos.File, Line: found.pos.Line, Text: found.text}
	if described.Report(f.argument(call)) || !found.illegal {
		return nil // A kernel with nowhere to report just ends.
	}
	return fmt.Errorf("%v: %s (kernel %s, block %v, thread %v)", found.pos, found.text, f.description.Name, found.block, found.thread)
}

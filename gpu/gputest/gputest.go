// Package gputest runs a kernel as the Go compiler built it, so that Delve, go test
// -cover and t.Errorf work inside it. Barriers, shared memory and warp operations work
// as on a device.
//
// Threads take turns, in the same order in every run. Blocks run one after another, along
// x first. In a block, each thread runs until it returns or must wait for others. So a
// thread that spins on memory for a later thread's write spins forever.
//
// What a device leaves undefined has every bit set, which is NaN or -1: shared memory
// when a block starts, and a shuffle from a lane that is not there.
package gputest

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/kiln/kiln/gpu"
)

// Run calls kernel once for each thread of a shape, and returns when all have returned.
// The first panic or deadlock ends the launch, and is returned as an [*Error].
func Run(shape Shape, kernel func(t gpu.Thread)) error {
	if err := shape.resolve(); err != nil {
		return fmt.Errorf("gputest: %w", err)
	}
	l := newLaunch(shape, kernel)
	l.run()
	if l.failure != nil {
		return l.failure
	}
	return nil
}

// Error is a thread's panic, or a wait that could never end.
type Error struct {
	// File and Line are the innermost place that is outside the kernel library.
	File string
	Line int
	// Block and Thread are the thread's BlockIdx and ThreadIdx.
	Block, Thread gpu.Dim
	// Err is the panic's value if that is an error, and else describes the failure.
	Err error
	// Stack is the thread's stack trace.
	Stack string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s:%d: thread %s of block %s: %v", e.File, e.Line, text(e.Thread), text(e.Block), e.Err)
}

// Unwrap returns Err.
func (e *Error) Unwrap() error { return e.Err }

func text(d gpu.Dim) string { return fmt.Sprintf("(%d,%d,%d)", d.X, d.Y, d.Z) }

const module = "github.com/kiln/kiln/"

// library has the prefixes of the functions in which a user does not look for a mistake.
var library = []string{
	"runtime.", "internal/runtime/", "sync/atomic.", "math.", "math/",
	module + "gpu.", module + "gpu/gmath.", module + "gpu/gputest.", module + "internal/prim.",
}

// errorHere describes the thread on whose stack it is called.
func (t *thread) errorHere(err error) *Error {
	e := &Error{Block: dim(t.launch.blockIndex), Thread: dim(t.index), Err: err, Stack: string(debug.Stack())}
	frames := runtime.CallersFrames(t.launch.memory.callers())
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if !slices.ContainsFunc(library, func(prefix string) bool { return strings.HasPrefix(frame.Function, prefix) }) {
			e.File, e.Line = frame.File, frame.Line
			break
		}
	}
	return e
}

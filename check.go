package kiln

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
)

// CheckError is a Go kernel's failed check: an index out of range, a nil pointer, a
// division by zero or a panic. The bad operation did not happen, and the device still works.
// On the device cpu it is also a fault of CUDA C++, or a write just outside a buffer.
//
// It is returned once by the next wait for the kernel's stream, and once by the
// next download of each buffer that the kernel wrote or that was computed from one.
// If nothing has returned it, closing the stream or the device does.
type CheckError struct {
	// File and Line locate the check, or what the debugger found.
	File string
	Line int
	// Kernel is the kernel's name in the source.
	Kernel string
	// Block is the failed thread's block in the grid, and Thread its place in that block.
	// They are -1 along each axis if that is not known.
	Block, Thread [3]int
	// Message says what went wrong, with the values.
	Message string
}

// Error gives the place, the message and the thread.
func (e *CheckError) Error() string {
	place := ""
	if e.File != "" {
		place = fmt.Sprintf("%s:%d: ", e.File, e.Line)
	}
	if e.Block[0] < 0 {
		return fmt.Sprintf("%s%s (kernel %s)", place, e.Message, e.Kernel)
	}
	return fmt.Sprintf("%s%s (kernel %s, block %v, thread %v)", place, e.Message, e.Kernel, e.Block, e.Thread)
}

// failure is a failed check, and the step of a queue at which it happened.
type failure struct {
	err *CheckError
	// abort takes the place of err, for work that a library has given up.
	abort error
	q     *queue
	step  uint64
	// reported says that some call has returned err.
	reported atomic.Bool
}

func (f *failure) report() error {
	f.reported.Store(true)
	if f.abort != nil {
		return f.abort
	}
	return new(*f.err)
}

// maxFailures is how many a resource, or a queue, keeps. One is enough to be reported.
const maxFailures = 8

// maxOrphans is how many a device keeps of all the streams that were dropped. The buffers that a failure has spoilt still report it.
const maxOrphans = 256

// add drops the failures that downloads have reported, of this queue and of those that have ended, so that a program that never waits keeps few.
func (r *reports) add(f *failure) {
	kept, orphans := 0, 0
	r.pending = slices.DeleteFunc(r.pending, func(old *failure) bool {
		switch {
		case old.reported.Load():
			return old.q == f.q || old.q.ended.Load()
		case old.q == f.q:
			kept++
		case old.q.dropped.Load():
			orphans++
			return orphans > maxOrphans
		}
		return false
	})
	if kept < maxFailures {
		r.pending = append(r.pending, f)
	}
}

// takeFailures removes the pending failures up to a step of a queue, or for nil of all queues. It returns
// each queue's first, but prefers one that nothing has reported, and when closing returns only such a one.
func (d *Device) takeFailures(q *queue, step uint64, closing bool) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	type taken struct {
		*failure
		known bool
	}
	var firsts []taken
	d.reports.pending = slices.DeleteFunc(d.reports.pending, func(f *failure) bool {
		if q != nil && f.q != q || f.step > step {
			return false
		}
		i := slices.IndexFunc(firsts, func(first taken) bool { return first.q == f.q })
		switch known := f.reported.Swap(true); {
		case closing && known:
		case i < 0:
			firsts = append(firsts, taken{f, known})
		case !known && (firsts[i].known || f.step < firsts[i].step):
			firsts[i] = taken{f, known}
		}
		return true
	})
	var errs []error
	for _, f := range firsts {
		errs = append(errs, f.report())
	}
	return errors.Join(errs...)
}

// anyStep is later than all steps.
const anyStep = math.MaxUint64

// waited ends a wait for the queue's steps up to one, with their failures.
func (q *queue) waited(step uint64) error {
	if !q.inbox.used.Load() {
		return nil
	}
	q.review()
	return q.dev.takeFailures(q, step, false)
}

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

// Whether a kernel failed is known only once it is done, so each resource carries
// the launches that its contents came from, as causes. They follow the data and not
// the order of streams, since a stream that waits for another waits for all its
// work. The device's mu guards all of this. After a copy between devices, a cause may be another device's.

type failure struct {
	err *CheckError
	// abort takes the place of err, for work that a library has given up.
	abort error
	q     *queue
	step  uint64
	// reported says that some call has returned err.
	reported atomic.Bool
}

// cause is the latest launch of a watch that a resource's contents depend on.
type cause struct {
	watch *watch
	step  uint64
}

func (c cause) failed() bool {
	f := c.watch.failure.Load()
	return f != nil && c.step >= f.step
}

// open is asked before failed, since another device's cause may fail in between.
func (c cause) open() bool { return c.watch.failure.Load() == nil && c.step > c.watch.cleared.Load() }

func withCause(causes []cause, c cause) []cause {
	for i := range causes {
		if causes[i].watch == c.watch {
			causes[i].step = max(causes[i].step, c.step)
			return causes
		}
	}
	return append(causes, c)
}

// inherit gives what a step writes the causes of all that it uses. Only
// overwriting ends a failure, since whoever was told of it may not be the one who goes on with the data.
func (r *reports) inherit(uses []use) {
	merged, found, failures := r.merged[:0], false, 0
	for _, u := range uses {
		for _, c := range u.causes {
			open := c.open()
			failed := !open && c.failed() && (u.access != writes || !c.watch.failure.Load().reported.Load())
			switch w := c.watch; {
			case !failed && !open:
			case &w.q.dev.reports != r: // Its place is for its own device.
				if known := len(merged); !failed || failures < maxFailures {
					if merged = withCause(merged, c); failed {
						failures += len(merged) - known
					}
				}
			case w.place < len(merged) && merged[w.place].watch == w:
				merged[w.place].step = max(merged[w.place].step, c.step)
			case !failed || failures < maxFailures:
				if w.place, merged = len(merged), append(merged, c); failed {
					failures++
				}
			}
			found = true
		}
	}
	if !found {
		return
	}
	for _, u := range uses {
		if u.access.changes() {
			u.causes = append(u.causes[:0], merged...)
		}
	}
	r.merged = merged
}

// handOver makes a buffer's known failures those of the pinned memory that it is downloaded to.
func (r *resource) handOver(to *resource) {
	r.dev.mu.Lock()
	defer r.dev.mu.Unlock()
	for _, c := range r.causes {
		if c.failed() {
			to.causes = withCause(to.causes, c)
		}
	}
	r.causes = slices.DeleteFunc(r.causes, cause.failed)
}

// verified calls wait, which waits for the resource's contents, and then reports a failure that they come from.
func (r *resource) verified(wait func() error) error {
	// Another goroutine may write the resource meanwhile, so the causes from before count too.
	causes := r.addCauses(make([]cause, 0, 4))
	if err := wait(); err != nil {
		return err
	}
	if causes = r.addCauses(causes); len(causes) == 0 {
		return nil
	}
	for _, c := range causes {
		c.watch.q.review()
	}
	r.dev.mu.Lock()
	defer r.dev.mu.Unlock()
	var errs []error
	for _, c := range causes {
		if c.failed() {
			errs = append(errs, c.watch.failure.Load().report())
		}
	}
	r.causes = slices.DeleteFunc(r.causes, func(c cause) bool {
		return !c.open() && (!c.failed() || c.step <= c.watch.q.passed.Load() && slices.Contains(causes, c))
	})
	return errors.Join(errs...)
}

func (r *resource) addCauses(causes []cause) []cause {
	r.dev.mu.Lock()
	defer r.dev.mu.Unlock()
	for _, c := range r.causes {
		causes = withCause(causes, c)
	}
	return causes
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

// add drops the failures that downloads have reported, of this queue and of those that have ended, so that a program that never waits keeps few.
func (r *reports) add(f *failure) {
	kept := 0
	r.pending = slices.DeleteFunc(r.pending, func(old *failure) bool {
		if old.q == f.q && !old.reported.Load() {
			kept++
		}
		return (old.q == f.q || old.q.ended.Load()) && old.reported.Load()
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

package kiln

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"weak"

	"github.com/kiln/kiln/driver"
)

// resource is something that queued work uses: device memory, pinned memory, a module or a graph.
type resource struct {
	dev *Device
	// noun names the resource in errors.
	noun string
	// address and size are those of device memory that Kiln has allocated.
	address driver.Pointer
	size    int64
	// burden is about what it takes of the host's memory, and of what a driver keeps for good. Tracking adds that of the resource itself, and of its size.
	burden int64
	// release ends any resource that is not from the pool. It is called once no queued work uses it.
	release func() error
	// closing, if set, is called as the resource is closed.
	closing func() error
	// adopted says that another library owns it.
	adopted bool
	// lent, if the memory is the caller's, is closed by release.
	lent chan struct{}
	// watcher is set once an array reads the memory.
	watcher atomic.Pointer[watcher]

	// A weak pointer costs more to make than device memory does, so the owner is
	// held as young until the next sweep. The device's sweeping guards both.
	young *owner
	owner weak.Pointer[owner]

	// The device's mu guards the rest.
	index  int
	closed bool
	// holds counts the graphs that use the resource. While there are any, it lingers once it is closed.
	holds   int
	lingers bool
	// spares is where the recording that allocated the memory looks for some that lingers.
	spares map[int64][]*resource
	// born is the step that made the resource usable.
	born   stamp
	stamps []stamp
	first  [1]stamp
	// causes are the launches whose failure would spoil the contents.
	causes []cause
}

// owner is what users' handles point to. Once none does, its resource is released.
//
// That takes a weak pointer and not a cleanup, so that an allocation that finds
// no memory can release all garbage at once, and know when that is done.
type owner struct {
	*resource
}

// track starts a resource's life.
func (d *Device) track(r *resource) *owner {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.trackLocked(r)
}

func (d *Device) trackLocked(r *resource) *owner {
	o := &owner{r}
	r.dev, r.young = d, o
	if r.stamps = r.first[:0]; r.born.q != nil {
		r.stamps = append(r.stamps, r.born)
	}
	r.index = len(d.resources)
	d.resources = append(d.resources, r)
	const record, guards = 1 << 10, 8 << 10
	if r.burden += record; d.local && r.size > 0 {
		r.burden += r.size + guards
	} else {
		// A GPU fills memory far faster than the host collects, so a sixteenth of it counts as the least growth.
		r.burden += r.size / max(d.info.Memory/16/leastGrowth, 1)
	}
	d.pacer.add(r.burden)
	return o
}

// grow adds to the burden.
func (r *resource) grow(burden int64) {
	r.dev.mu.Lock()
	defer r.dev.mu.Unlock()
	if !r.closed {
		r.burden += burden
		r.dev.pacer.add(burden)
	}
}

// usableOn is called with the mu of d held.
func (r *resource) usableOn(d *Device) error {
	if r.dev != d {
		return fmt.Errorf("the %s belongs to another Device, %s", r.noun, r.dev.info.Name)
	}
	if r.closed {
		return fmt.Errorf("the %s is %w", r.noun, ErrClosed)
	}
	return nil
}

// check is usableOn for a caller that holds no lock.
func (r *resource) check(d *Device) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return r.usableOn(d)
}

// settle counts the only queue's work so far as part of making the resource, which unordered queues wait for.
func (r *resource) settle() {
	r.dev.mu.Lock()
	defer r.dev.mu.Unlock()
	if len(r.stamps) > 0 {
		r.born = r.stamps[0]
	}
}

// close releases the resource after the work that uses it, and does not wait for that.
func (r *resource) close() error {
	d := r.dev
	if !d.gate.enter() {
		return nil // Closing the device releases everything.
	}
	defer d.gate.leave()
	q, first := r.untrack()
	if !first {
		return nil
	}
	if r.closing != nil {
		d.note(r.closing())
	}
	last := []use{{r, releases}}
	if r.release != nil && d.local && r.idle() { // A GPU's driver may wait for all its streams.
		return r.release()
	}
	if r.release != nil {
		d.gate.spawn(func() { d.note(r.releaseWhenIdle()) })
		return nil
	}
	if r.size == 0 {
		return nil
	}
	free := func(driver.Stream) error { return q.giveMemory(spare{r.address, r.size}) }
	err := q.submit(last, free)
	if errors.Is(err, errStreamClosed) {
		q = d.reaper.q
		err = q.submit(last, free)
	}
	if err != nil {
		return fmt.Errorf("kiln: free: %w", d.diagnose(err))
	}
	return nil
}

// untrack marks the resource closed. It returns the queue to free it on: the
// only one that uses it, where the memory can be reused at once, or else one
// that can wait for all of them without delaying anybody.
func (r *resource) untrack() (q *queue, first bool) {
	d := r.dev
	d.mu.Lock()
	defer d.mu.Unlock()
	if r.closed && !r.lingers {
		return nil, false
	}
	if !r.closed && r.spares != nil {
		r.spares[r.size] = append(r.spares[r.size], r)
	}
	// Memory that is lent or adopted goes back to its owner, whoever holds it.
	r.closed, r.lingers = true, r.holds > 0 && !r.adopted && r.lent == nil
	if r.lingers {
		return nil, false
	}
	d.used -= r.size
	d.pacer.add(-r.burden)
	end := len(d.resources) - 1
	moved := d.resources[end]
	d.resources[r.index], moved.index = moved, r.index
	d.resources[end], d.resources = nil, d.resources[:end]
	if len(r.stamps) == 1 {
		return r.stamps[0].q, true
	}
	return d.reaper.q, true
}

// letGo ends a graph's hold.
func (r *resource) letGo() error {
	r.dev.mu.Lock()
	r.holds--
	lingers := r.lingers
	r.dev.mu.Unlock()
	if !lingers {
		return nil
	}
	return r.close()
}

// bequeath returns a new resource that the work so far with this one counts as using.
func (r *resource) bequeath(release func() error) *owner {
	o := r.dev.track(&resource{noun: r.noun, release: release})
	r.dev.mu.Lock()
	defer r.dev.mu.Unlock()
	o.stamps = append(o.stamps, r.stamps...)
	return o
}

// idle reports whether the work that has been queued with the resource is known to be done.
func (r *resource) idle() bool {
	r.dev.mu.Lock()
	defer r.dev.mu.Unlock()
	return !slices.ContainsFunc(r.stamps, func(s stamp) bool { return s.used > s.q.passed.Load() })
}

// releaseWhenIdle waits for the queues that use a closed resource.
func (r *resource) releaseWhenIdle() error {
	return errors.Join(r.waitIdle(context.Background()), r.dev.releasing.pass(r.release))
}

// waitIdle waits for the work that has been queued with the resource.
func (r *resource) waitIdle(ctx context.Context) error {
	r.dev.mu.Lock()
	stamps := slices.Clone(r.stamps)
	r.dev.mu.Unlock()
	for _, s := range stamps {
		if s.used > s.q.passed.Load() {
			if err := s.q.drain(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

package kiln

import (
	"runtime"
	"runtime/metrics"
	"slices"
	"sync/atomic"
	"time"
	"weak"
)

// sweep closes the resources whose owners have been collected, after a new collection if asked.
func (d *Device) sweep(collect bool) {
	// Reading a weak pointer during a collection keeps its target alive, so no other search may run then.
	d.sweeping.Lock()
	dropped := d.findDropped(collect)
	d.sweeping.Unlock()
	d.closeEach(dropped)
}

func (d *Device) closeEach(resources []*resource) {
	for _, r := range resources {
		d.note(r.close())
	}
}

// findDropped is called with sweeping held. What it returns is no longer a burden.
func (d *Device) findDropped(collect bool) []*resource {
	d.tendGuest()
	d.mu.Lock()
	all, live := slices.Clone(d.resources), d.pacer.burden
	d.mu.Unlock()
	for _, r := range all {
		if r.young != nil {
			r.owner, r.young = weak.Make(r.young), nil
		}
	}
	if collect {
		d.collect()
	}
	dropped := slices.DeleteFunc(all, func(r *resource) bool { return r.owner.Value() != nil })
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, r := range dropped {
		if !r.closed {
			d.pacer.add(-r.burden)
			live, r.burden = live-r.burden, 0
		}
	}
	if collect {
		// What was closed meanwhile counts as live, or a program that closes all that it makes would collect again and again.
		d.pacer.aim(goalFor(max(live, d.pacer.burden)))
	}
	return dropped
}

func (d *Device) collect() {
	runtime.GC()
	d.tendGuest()
	if d.guest.Load() != nil && len(d.appendQueues(nil)) > ownStreams {
		// Dropped arrays have only now let go of their streams, which would count as live and raise the goal each time.
		runtime.GC()
	}
}

// sweepAfterGC sweeps after each collection, until the device is closed.
func (d *Device) sweepAfterGC() {
	runtime.AddCleanup(new(*Device), func(d *Device) {
		if d.gate.enter() {
			defer d.gate.leave()
			d.gate.spawn(func() {
				d.sweep(false)
				d.sweepAfterGC()
			})
		}
	}, d)
}

// pacer starts a collection whenever the burden of a device's resources has doubled. Go's own pace
// will not do: it takes a dropped resource for live until that is swept, and so waits longer each time.
// The device's mu guards it.
//
// Package array keeps a pace of its own, since it alone can find its dropped handles: by their number, and by device memory.
type pacer struct {
	burden, goal int64
	due          atomic.Bool
}

const leastGrowth = 64 << 20

func (p *pacer) add(burden int64) {
	p.burden += burden
	if due := p.burden > p.goal+leastGrowth; due != p.due.Load() {
		p.due.Store(due)
	}
}

func (p *pacer) aim(goal int64) {
	p.goal = goal
	p.add(0)
}

// goalFor allows for the program's heap: the larger it is, the dearer a collection, and so the rarer.
func goalFor(live int64) int64 {
	heap := []metrics.Sample{{Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	return 2*live + int64(heap[0].Value.Uint64())/2
}

// forgetPeak lowers a goal that was set when more was in use.
func (d *Device) forgetPeak() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.pacer.aim(min(d.pacer.goal, goalFor(d.pacer.burden)))
}

// keepPace is called before a resource is made, by a goroutine that is inside the gate and has locked no stream.
func (d *Device) keepPace() {
	if !d.pacer.due.Load() {
		return
	}
	var dropped []*resource
	if d.sweeping.Lock(); d.pacer.due.Load() {
		dropped = d.findDropped(true)
	}
	if d.sweeping.Unlock(); len(dropped) == 0 {
		return
	}
	// A free takes its turn on a stream, whose launch may be blocked until the caller goes on.
	const patience = 100 * time.Millisecond
	closed := make(chan struct{})
	d.gate.spawn(func() {
		defer close(closed)
		d.closeEach(dropped)
	})
	select {
	case <-closed:
	case <-time.After(patience):
	}
}

package kiln

import (
	"context"
	"runtime"
	"runtime/metrics"
	"slices"
	"sync/atomic"
	"time"
	"weak"
)

// sweep closes the resources whose owners have been collected, after a new collection if asked.
func (d *Device) sweep(collect bool) {
	// Reading a weak pointer during a collection keeps its target alive, so no other sweep may run then.
	d.sweeping.Lock()
	defer d.sweeping.Unlock()
	d.tendGuest()
	d.mu.Lock()
	all := slices.Clone(d.resources)
	d.mu.Unlock()
	for _, r := range all {
		if r.young != nil {
			r.owner, r.young = weak.Make(r.young), nil
		}
	}
	var closed int64
	if collect {
		closed = d.collect()
	}
	for _, r := range all {
		if r.owner.Value() == nil {
			d.note(r.close())
		}
	}
	if collect {
		d.mu.Lock()
		defer d.mu.Unlock()
		// What the program closed meanwhile counts as live, or one that closes all that it makes would collect again and again.
		d.pacer.aim(goalFor(d.pacer.burden + closed))
	}
}

// collect runs the collector, and returns by how much the burden fell meanwhile.
func (d *Device) collect() (closed int64) {
	before := d.burden()
	runtime.GC()
	closed = max(before-d.burden(), 0)
	d.tendGuest()
	if d.guest.Load() != nil && len(d.appendQueues(nil)) > ownStreams {
		// Dropped arrays have only now let go of their streams, which would count as live and raise the goal each time.
		runtime.GC()
	}
	return closed
}

func (d *Device) burden() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.pacer.burden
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
	// relief is set while the sweep that was due runs, and closed when the wait for it is over.
	relief <-chan struct{}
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
	if relief := d.relieve(); relief != nil {
		<-relief
	}
}

// relieve starts the sweep that is due, unless one runs. Nobody waits long for that, since
// a free takes its turn on a stream, whose launch may be blocked until the waiter goes on.
func (d *Device) relieve() <-chan struct{} {
	const patience = time.Second
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.pacer.relief == nil && d.pacer.due.Load() {
		ctx, done := context.WithTimeout(context.Background(), patience)
		d.pacer.relief = ctx.Done()
		d.gate.spawn(func() {
			defer done()
			d.sweep(true)
			d.mu.Lock()
			defer d.mu.Unlock()
			d.pacer.relief = nil
		})
	}
	return d.pacer.relief
}

package kiln

import (
	"runtime"
	"runtime/metrics"
	"slices"
	"sync/atomic"
	"weak"
)

// sweep closes the resources whose owners have been collected, after a new collection if asked.
func (d *Device) sweep(collect bool) {
	// Reading a weak pointer during a collection keeps its target alive, so no other sweep may run then.
	d.sweeping.Lock()
	defer d.sweeping.Unlock()
	d.sweepLocked(collect)
}

func (d *Device) sweepLocked(collect bool) {
	d.tendGuest()
	d.mu.Lock()
	all := slices.Clone(d.resources)
	d.mu.Unlock()
	for _, r := range all {
		if r.young != nil {
			r.owner, r.young = weak.Make(r.young), nil
		}
	}
	if collect {
		runtime.GC()
		d.tendGuest()
	}
	for _, r := range all {
		if r.owner.Value() == nil {
			d.note(r.close())
		}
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

// keepPace is called before a resource is made, by a goroutine that has locked no stream.
func (d *Device) keepPace() {
	if !d.pacer.due.Load() {
		return
	}
	d.sweeping.Lock()
	defer d.sweeping.Unlock()
	if !d.pacer.due.Load() {
		return
	}
	d.sweepLocked(true)
	if d.guest.Load() != nil && len(d.appendQueues(nil)) > ownStreams {
		// Dropped arrays have only now let go of their streams, which would count as live and raise the goal each time.
		d.sweepLocked(true)
	}
	// The larger the program's heap, the dearer a collection, and so the rarer.
	heap := []metrics.Sample{{Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.pacer.goal = 2*d.pacer.burden + int64(heap[0].Value.Uint64())/2
	d.pacer.due.Store(false)
}

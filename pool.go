package kiln

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kiln/kiln/driver"
)

// MemoryStats is the state of a device's memory, in bytes.
type MemoryStats struct {
	Total int64 `json:"total"`
	// Free is what no process has reserved. Kiln's pool keeps freed memory until [Device.Trim].
	Free int64 `json:"free"`
	// Used is the size of this Device's open buffers.
	Used int64 `json:"used"`
}

// Memory reports on the device's memory.
func (d *Device) Memory() (stats MemoryStats, err error) {
	err = d.call("query memory", func() (err error) {
		stats.Free, err = d.native.FreeMemory()
		d.mu.Lock()
		defer d.mu.Unlock()
		stats.Total, stats.Used = d.info.Memory, d.used
		if errors.Is(err, errors.ErrUnsupported) {
			stats.Free, err = max(stats.Total-stats.Used, 0), nil
		}
		return err
	})
	return stats, err
}

// Trim waits for queued work, and gives back to the system the memory that Kiln
// keeps for reuse: that of closed buffers, and the host memory that stages copies.
func (d *Device) Trim(ctx context.Context) error {
	return d.call("trim", func() error { return d.trim(ctx) })
}

func (d *Device) trim(ctx context.Context) error {
	d.sweep(false)
	d.forgetPeak()
	for _, q := range d.appendQueues(nil) {
		if err := q.submit(nil, func(driver.Stream) error { return q.keepSpares(0) }); err != nil && !errors.Is(err, errStreamClosed) {
			return err
		}
	}
	if err := cmp.Or(d.drain(ctx), d.awaitFrees(ctx)); err != nil {
		return err
	}
	return cmp.Or(d.native.Trim(), d.staging.trim())
}

// makingRoom calls try until it finds memory. The collector cannot see device
// memory, so when there is none, it collects, and then waits for the queued frees.
func (d *Device) makingRoom(try func() error) error {
	d.keepPace()
	d.room.RLock()
	err := try()
	d.room.RUnlock()
	if errors.Is(err, ErrOutOfMemory) {
		err = d.tryAlone(try, func() error { d.sweep(true); return nil })
	}
	if errors.Is(err, ErrOutOfMemory) && !errors.Is(err, errLimit) {
		// The long wait holds up nobody else. The second is only for what was queued and dropped meanwhile.
		if err = d.trim(context.Background()); err == nil {
			err = d.tryAlone(try, func() error { d.sweep(true); return d.trim(context.Background()) })
		}
	}
	return err
}

// tryAlone calls try while no other allocation runs, and if there is no memory, again after free.
func (d *Device) tryAlone(try, free func() error) error {
	d.room.Lock()
	defer d.room.Unlock()
	err := try()
	if errors.Is(err, ErrOutOfMemory) {
		if err = free(); err == nil {
			err = try()
		}
	}
	return err
}

// allocate takes memory from the pool.
func (q *queue) allocate(size int64, zero bool) (*owner, error) {
	if q.recording != nil {
		return q.recording.allocate(size, zero)
	}
	return q.dev.allocating(size, func() (*owner, error) { return q.tryAllocate(size, zero) })
}

// allocating makes room for an attempt to allocate, and explains its lack.
func (d *Device) allocating(size int64, try func() (*owner, error)) (o *owner, err error) {
	if most := min(d.info.Memory, cmp.Or(d.config.limit, d.info.Memory)); size > most {
		return nil, fmt.Errorf("%w: %d bytes is more than the %d that %s may use", ErrOutOfMemory, size, most, d.info.Name)
	}
	err = d.makingRoom(func() (err error) {
		o, err = try()
		return err
	})
	if errors.Is(err, ErrOutOfMemory) {
		d.mu.Lock()
		defer d.mu.Unlock()
		return nil, fmt.Errorf("%d bytes on %s, with %d in open buffers: %w", size, d.info.Name, d.used, err)
	}
	return o, err
}

var errLimit = fmt.Errorf("%w: past the limit set by WithMemoryLimit", ErrOutOfMemory)

func (q *queue) tryAllocate(size int64, zero bool) (*owner, error) {
	d := q.dev
	if !d.reserve(size) {
		return nil, errLimit
	}
	r := &resource{noun: "buffer", size: size}
	err := q.submit(nil, func(native driver.Stream) (err error) {
		if size == 0 {
			return nil
		}
		step := q.queued.Load()
		r.born = stamp{q, step, step}
		if r.address, err = q.takeMemory(size); err != nil || !zero {
			return err
		}
		if err = native.Fill(r.address, 0, 1, size); err != nil {
			_ = native.Free(r.address) // the fill's error is the cause
		}
		return err
	})
	if err != nil {
		d.reserve(-size)
		return nil, err
	}
	return d.track(r), nil
}

// reserve counts bytes against the limit, if they fit.
func (d *Device) reserve(size int64) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.config.limit > 0 && d.used+size > d.config.limit {
		return false
	}
	d.used += size
	d.counters.MemoryPeak = max(d.counters.MemoryPeak, d.used)
	return true
}

// spare is memory that a queue has freed, and may use again without asking the driver.
type spare struct {
	address Pointer
	size    int64
}

// A GPU's driver takes as long to allocate and free as a small kernel does to run, so a queue keeps some small buffers.
// On the host it keeps any: a caller that is ahead of the queue would otherwise get new pages for every result.
const maxSpares, maxSpareOfGPU = 16, 4 << 20

// takeMemory is called with the queue locked, as are the next two.
func (q *queue) takeMemory(size int64) (Pointer, error) {
	for i, s := range slices.Backward(q.spares) {
		if s.size == size {
			q.spares = slices.Delete(q.spares, i, i+1)
			return s.address, nil
		}
	}
	return q.native.Alloc(size)
}

func (q *queue) giveMemory(s spare) error {
	d := q.dev
	if q == d.reaper.q || !d.local && s.size > maxSpareOfGPU {
		return q.native.Free(s.address)
	}
	q.spares = append(q.spares, s)
	kept, bytes := 0, int64(0)
	for _, s := range slices.Backward(q.spares) {
		if kept == maxSpares || bytes+s.size > d.info.Memory/16 {
			break
		}
		kept, bytes = kept+1, bytes+s.size
	}
	if bytes > q.mostSpare && q.tracked != nil {
		q.tracked.grow(bytes - q.mostSpare)
		q.mostSpare = bytes
	}
	return q.keepSpares(kept)
}

// keepSpares frees the oldest, until there are so many.
func (q *queue) keepSpares(most int) (err error) {
	for len(q.spares) > most {
		err = cmp.Or(err, q.native.Free(q.spares[0].address))
		q.spares = slices.Delete(q.spares, 0, 1)
	}
	return err
}

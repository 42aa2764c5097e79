package kiln

import (
	"context"
	"fmt"
	"os"
	"runtime"

	"github.com/kiln/kiln/internal/ffi"
	"github.com/kiln/kiln/internal/hostmem"
	"github.com/kiln/kiln/internal/prim"
)

// Pinned is host memory that a device reads and writes directly, so that [Copy]
// moves it at the full speed of the bus and returns at once.
type Pinned[T any] struct {
	view
}

// checkHostSize refuses a size that would end the process in make.
func checkHostSize(size int64) error {
	if err := hostmem.Check(size); err != nil {
		return fmt.Errorf("%w: %w", ErrOutOfMemory, err)
	}
	return nil
}

// AllocPinned returns n zeros of pinned host memory. Pinning is slow, so reuse the result.
func AllocPinned[T any](at Place, n int) (p *Pinned[T], err error) {
	s := streamOf(at)
	err = s.call("allocate pinned memory", func(q *queue) error {
		size, err := bytesFor[T](n)
		if err != nil {
			return err
		}
		if err := checkHostSize(size); err != nil {
			return err
		}
		q.dev.keepPace()
		host, unpin, err := q.dev.pin(int(size))
		if err == nil {
			o := q.dev.track(&resource{noun: "pinned memory", burden: size, release: unpin})
			p = &Pinned[T]{view{owner: o, address: Pointer(ffi.Address(host)), size: size, host: host, home: s}}
		}
		return err
	})
	return p, err
}

// pin returns Go memory that the driver has locked. Being Go's, it stays safe to touch after unpin.
func (d *Device) pin(size int) (host []byte, unpin func() error, err error) {
	page := os.Getpagesize()
	length := (size/page + 1) * page
	raw := make([]byte, length+page)
	start := -int(ffi.Address(raw)) & (page - 1)
	pages := raw[start : start+length]
	pinner := new(runtime.Pinner)
	pinner.Pin(&pages[0])
	if err := d.native.Pin(pages); err != nil {
		pinner.Unpin()
		return nil, nil, err
	}
	return pages[:size:size], func() error {
		defer pinner.Unpin()
		return d.native.Unpin(pages)
	}, nil
}

func (p *Pinned[T]) memory() *view {
	if p == nil {
		return nil
	}
	return &p.view
}

// Values returns the memory itself. Between a Copy and the next [Pinned.Wait] it belongs to the device.
func (p *Pinned[T]) Values() []T { return prim.Reinterpret[T](p.host) }

// Len returns the number of elements.
func (p *Pinned[T]) Len() int { return int(p.size / sizeOf[T]()) }

// Slice returns a view of the elements from start up to end.
func (p *Pinned[T]) Slice(start, end int) (*Pinned[T], error) {
	v, err := slice[T](p, start, end)
	if err != nil {
		return nil, err
	}
	return &Pinned[T]{v}, nil
}

// Wait returns once the queued copies from and to the memory are done.
// Like [Buffer.Read], it reports a [*CheckError] that the values come from.
func (p *Pinned[T]) Wait(ctx context.Context) error {
	v, err := viewOf(p)
	if err != nil {
		return fmt.Errorf("kiln: wait: %w", err)
	}
	return v.owner.dev.call("wait", func() error {
		return v.owner.verified(func() error { return v.owner.waitIdle(ctx) })
	})
}

// Close unpins the memory, for all its views, once its queued copies are done.
// It does not wait for that. The values stay valid, as ordinary Go memory.
func (p *Pinned[T]) Close() error { return p.memory().close() }

package kiln

import (
	"context"
	"errors"
	"fmt"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/prim"
)

// Lend returns a buffer whose memory is values itself, with no copy, on a device that
// runs on the host: cpu or interp. On any other the error wraps [errors.ErrUnsupported].
//
// The buffer is ordered like any other. The caller may touch values only while no queued
// work uses it: after a wait for that work, or once [Buffer.Close] has returned. For a lent buffer
// Close waits, and returns a [*CheckError] that the values come from.
//
// Until then no part of values can be lent again, since Kiln could not order
// the two buffers' work. Use [Buffer.Slice] for views, and share the buffer.
func Lend[T any](at Place, values []T) (b *Buffer[T], err error) {
	s := streamOf(at)
	err = s.call("lend", func(q *queue) error {
		d := q.dev
		size, err := bytesFor[T](len(values))
		if err != nil {
			return err
		}
		local, ok := d.native.(driver.LocalDevice)
		if !ok {
			return fmt.Errorf("%w: %s has memory of its own, so use Upload", errors.ErrUnsupported, d.info.Name)
		}
		d.keepPace()
		r, address := &resource{noun: "buffer", burden: size, lent: make(chan struct{})}, Pointer(0)
		memory := prim.Reinterpret[byte](values)
		if size > 0 {
			if address, err = local.Lend(memory); err != nil {
				return fmt.Errorf("%w; close the buffer that it was lent to, or take a Slice of that", err)
			}
		}
		r.release = func() (err error) {
			if size > 0 {
				err = d.native.Unpin(memory)
			}
			memory = nil
			close(r.lent)
			return err
		}
		b = &Buffer[T]{view: view{owner: d.track(r), address: address, size: size, home: s}}
		return nil
	})
	return b, err
}

// takeBack closes lent memory, and returns once the device has let go of it.
func (r *resource) takeBack() error {
	d := r.dev
	// Whoever closes it first, be that the device, releases it.
	defer func() { <-r.lent }()
	if !d.gate.enter() {
		return nil
	}
	defer d.gate.leave()
	if _, first := r.untrack(); !first {
		return nil
	}
	err := r.verified(func() error { return r.waitIdle(context.Background()) })
	if err = errors.Join(err, r.release()); err != nil {
		return fmt.Errorf("kiln: close lent buffer: %w", d.diagnose(err))
	}
	return nil
}

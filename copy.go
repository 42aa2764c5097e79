package kiln

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/hostmem"
	"github.com/kiln/kiln/internal/prim"
)

// Elements is a [*Buffer] or a [*Pinned] of T.
type Elements[T any] interface {
	Memory
	holds(T)
}

func (*Buffer[T]) holds(T) {}
func (*Pinned[T]) holds(T) {}

// operate runs the body of a method of some memory, on that memory's stream.
func operate(subject string, m Memory, body func(q *queue, v *view) error) error {
	v, err := viewOf(m)
	if err != nil {
		return fmt.Errorf("kiln: %s: %w", subject, err)
	}
	defer runtime.KeepAlive(v.owner)
	return v.stream().call(subject, func(q *queue) error {
		if err := v.owner.check(q.dev); err != nil {
			return err
		}
		return body(q, v)
	})
}

func sameLength[T any](dst, src int64) error {
	if dst != src {
		return fmt.Errorf("the source has %d elements and the destination has %d", src/sizeOf[T](), dst/sizeOf[T]())
	}
	return nil
}

// Upload returns a new buffer that holds a copy of values. See [Buffer.Write].
func Upload[T any](at Place, values []T) (*Buffer[T], error) {
	b, err := AllocUninitialized[T](at, len(values))
	if err != nil {
		return nil, err
	}
	if err := b.Write(context.Background(), values); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	b.owner.settle()
	return b, nil
}

// Write queues a copy of src, which has the buffer's length. When it returns,
// src is free to change. It waits only while over 32 MiB of its stream's copies
// are still to run; if ctx ends then, the buffer is partly written.
func (b *Buffer[T]) Write(ctx context.Context, src []T) error {
	return operate("write", b, func(q *queue, v *view) error {
		if err := sameLength[T](v.size, int64(len(src))*sizeOf[T]()); err != nil {
			return err
		}
		if err := v.beforeWrite(v.stream()); err != nil {
			return err
		}
		return q.upload(ctx, v, prim.Reinterpret[byte](src))
	})
}

// Read waits for the queued writes to the buffer, and copies it to dst, which
// has its length. If ctx ends first, dst is not written after Read returns.
// If the values come from a kernel that failed a check, the first Read returns the [*CheckError].
func (b *Buffer[T]) Read(ctx context.Context, dst []T) error {
	return operate("read", b, func(q *queue, v *view) error {
		if err := sameLength[T](int64(len(dst))*sizeOf[T](), v.size); err != nil {
			return err
		}
		defer q.review()
		return v.owner.verified(func() error { return q.download(ctx, prim.Reinterpret[byte](dst), v) })
	})
}

// Download is [Buffer.Read] into a new slice, with no deadline.
func (b *Buffer[T]) Download() ([]T, error) {
	v, err := viewOf(b)
	if err == nil {
		err = checkHostSize(v.size)
	}
	if err != nil {
		return nil, fmt.Errorf("kiln: read: %w", err)
	}
	values := hostmem.Make[T](b.Len())
	if err := b.Read(context.Background(), values); err != nil {
		return nil, err
	}
	return values, nil
}

// Copy queues a copy between buffers, or between a buffer and pinned memory, on
// the stream of dst if that is a buffer, and else of src. The lengths are equal,
// and the two may overlap.
//
// A copy between GPUs of one driver is queued too, and is direct where the
// hardware allows. Between other devices it goes through the host, and waits for src.
func Copy[T any](dst, src Elements[T]) error {
	to, toErr := viewOf(dst)
	from, fromErr := viewOf(src)
	if toErr != nil || fromErr != nil {
		return fmt.Errorf("kiln: copy: %w", errNoBuffer)
	}
	defer runtime.KeepAlive(from.owner)
	defer runtime.KeepAlive(to.owner)
	var lead Memory = dst
	if to.host != nil {
		lead = src
	}
	return operate("copy", lead, func(q *queue, lead *view) error {
		if err := sameLength[T](to.size, from.size); err != nil {
			return err
		}
		if err := to.beforeWrite(lead.stream()); err != nil {
			return err
		}
		if to.host == nil && from.host == nil && to.owner.dev != from.owner.dev {
			return q.copyAcross(to, from)
		}
		return q.copy(to, from)
	})
}

func (q *queue) copy(to, from *view) error {
	if to.host != nil && from.host != nil {
		return errors.New("both sides are host memory; use the built-in copy")
	}
	uses := []use{{from.owner.resource, reads}, {to.owner.resource, writes}}
	if to.meets(from) && to.host == nil && from.host == nil && to.address != from.address {
		return q.copyThroughSpare(to, from)
	}
	if q.recording != nil {
		do := func(native driver.Stream, v []view) error { return v[0].copyFrom(native, &v[1]) }
		return q.recording.work("", do, need{view: *to, access: writes}, need{view: *from})
	}
	return q.submit(uses, func(native driver.Stream) error {
		if to.host != nil && to.size > 0 {
			from.owner.handOver(to.owner.resource)
		}
		return to.copyFrom(native, from)
	})
}

// meets reports whether two views share an address, as adopted memory may with any buffer.
func (v *view) meets(other *view) bool {
	return max(v.address, other.address) < min(v.address+Pointer(v.size), other.address+Pointer(other.size))
}

// copyFrom takes a view that is the same, or apart.
func (v *view) copyFrom(native driver.Stream, from *view) error {
	switch {
	case v.size == 0:
		return nil
	case from.host != nil:
		return native.Upload(v.address, from.host)
	case v.host != nil:
		return native.Download(v.host, from.address)
	case v.address == from.address:
		return nil
	}
	return native.Copy(v.address, from.address, v.size)
}

func (q *queue) copyThroughSpare(to, from *view) error {
	o, err := q.allocate(to.size, false)
	if err != nil {
		return fmt.Errorf("the ranges overlap, which takes a spare buffer: %w", err)
	}
	spare := new(o.whole(nil))
	if err = q.copy(spare, from); err == nil {
		err = q.copy(to, spare)
	}
	return errors.Join(err, spare.close())
}

package kiln

import (
	"bytes"
	"context"
	"encoding/binary"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/prim"
)

// Fill queues setting every element to value.
func (b *Buffer[T]) Fill(value T) error {
	return operate("fill", b, func(q *queue, v *view) error {
		if err := v.beforeWrite(v.stream()); err != nil || v.size == 0 {
			return err
		}
		return q.fill(v, prim.Reinterpret[byte]([]T{value}))
	})
}

// filling repeats a pattern of 1, 2 or 4 bytes, or else the bytes that the view has been seeded with.
type filling struct {
	pattern uint32
	width   int
	seeded  int64
}

func (q *queue) fill(v *view, element []byte) error {
	for _, width := range [...]int{1, 2, 4} {
		if len(element)%width != 0 || v.address%Pointer(width) != 0 || !bytes.Equal(element[width:], element[:len(element)-width]) {
			continue
		}
		var pattern [4]byte
		copy(pattern[:], element[:width])
		return q.submitFill(v, filling{pattern: binary.LittleEndian.Uint32(pattern[:]), width: width})
	}
	// The driver has no wider fill, so upload some elements and keep doubling them.
	const seedSize = 32 << 10
	seed := bytes.Repeat(element, max(1, int(min(v.size, seedSize))/len(element)))
	if err := q.upload(context.Background(), new(v.part(0, int64(len(seed)))), seed); err != nil {
		return err
	}
	return q.submitFill(v, filling{seeded: int64(len(seed))})
}

func (q *queue) submitFill(v *view, f filling) error {
	if q.recording != nil {
		do := func(native driver.Stream, v []view) error { return f.queue(native, &v[0]) }
		return q.recording.work("", do, need{view: *v, access: writes, demands: demands{align: Pointer(f.width)}})
	}
	return q.submit([]use{{v.owner.resource, writes}}, func(native driver.Stream) error { return f.queue(native, v) })
}

func (f filling) queue(native driver.Stream, v *view) (err error) {
	if f.seeded == 0 {
		return native.Fill(v.address, f.pattern, f.width, v.size/int64(f.width))
	}
	for done := f.seeded; done < v.size && err == nil; done *= 2 {
		err = native.Copy(v.address+Pointer(done), v.address, min(done, v.size-done))
	}
	return err
}

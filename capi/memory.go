//go:build unix

package main

// #include "private.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/gpu"
)

type bytes = *kiln.Buffer[kiln.Raw]

type buffer struct {
	bytes   bytes
	element C.kiln_type
	// typed is the same memory as a Buffer of that type, which launches check.
	typed kiln.Memory
	// isView says that freeing it leaves the memory alone.
	isView bool
	// lentTo is the stream of the last kiln_pointer, until Kiln uses the memory again. Views share it.
	lentTo *atomic.Pointer[kiln.Stream]
}

// touch queues a step that counts as writing the memory. Another stream that meets it waits for all that this one has queued by then.
func (b *buffer) touch(s *kiln.Stream) error {
	return s.Do(func(uintptr) error { return nil }, b.bytes)
}

// reclaim comes before each use. Another library's work follows the step of kiln_pointer, which any wait may have seen done since.
func (b *buffer) reclaim() error {
	s := b.lentTo.Load()
	if s == nil {
		return nil
	}
	defer b.lentTo.CompareAndSwap(s, nil)
	return b.touch(s)
}

func as[T any](b bytes) (kiln.Memory, error) { return kiln.Reinterpret[T](b) }

var types = [...]func(bytes) (kiln.Memory, error){
	C.KILN_BYTES: as[kiln.Raw], C.KILN_BOOL: as[bool],
	C.KILN_INT8: as[int8], C.KILN_INT16: as[int16], C.KILN_INT32: as[int32], C.KILN_INT64: as[int64],
	C.KILN_UINT8: as[uint8], C.KILN_UINT16: as[uint16], C.KILN_UINT32: as[uint32], C.KILN_UINT64: as[uint64],
	C.KILN_FLOAT16: as[gpu.Float16], C.KILN_BFLOAT16: as[gpu.BFloat16], C.KILN_FLOAT32: as[float32], C.KILN_FLOAT64: as[float64],
	C.KILN_COMPLEX64: as[complex64], C.KILN_COMPLEX128: as[complex128],
}

// addBuffer frees the memory if it fails.
func (d *device) addBuffer(b *buffer) (_ C.kiln_buffer, err error) {
	e := &entry{buffer: b}
	b.lentTo = cmp.Or(b.lentTo, new(atomic.Pointer[kiln.Stream]))
	if int(b.element) >= len(types) {
		err = fmt.Errorf("%d is not a kiln_type", int32(b.element))
	} else if b.typed, err = types[b.element](b.bytes); err == nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		err = d.add(C.KILN_BUFFER, e)
	}
	if err != nil {
		err = errors.Join(err, b.free())
	}
	return C.kiln_buffer{e.id}, err
}

func (b *buffer) free() error {
	if b.isView {
		return nil
	}
	return cmp.Or(b.reclaim(), b.bytes.Close())
}

func (b *buffer) part(offset, size C.int64_t) (bytes, error) {
	if has := C.int64_t(b.bytes.Len()); offset < 0 || size < 0 || offset > has || size > has-offset {
		return nil, fmt.Errorf("%d bytes at offset %d are not within the buffer's %d", size, offset, has)
	}
	return b.bytes.Slice(int(offset), int(offset+size))
}

// partOf returns a range of a buffer, for use on the thread's current stream.
func partOf(t *thread, h C.kiln_buffer, offset, size C.int64_t) (bytes, *device, error) {
	e, err := find(C.KILN_BUFFER, h.id)
	if err != nil {
		return nil, nil, err
	}
	part, err := e.buffer.part(offset, size)
	if err != nil {
		return nil, nil, err
	}
	s, err := e.device.current(t)
	return part.On(s), e.device, cmp.Or(err, e.buffer.reclaim())
}

//export kiln_go_alloc
func kiln_go_alloc(t *thread, h C.kiln_device, element C.kiln_type, size C.int64_t, flags C.uint, result *C.kiln_buffer) status {
	return fromDevice(t, h, result, func(d *device) (none C.kiln_buffer, err error) {
		alloc := kiln.Alloc[kiln.Raw]
		switch flags {
		case 0:
		case C.KILN_UNINITIALIZED:
			alloc = kiln.AllocUninitialized[kiln.Raw]
		case C.KILN_OUTSIDE_POOL, C.KILN_OUTSIDE_POOL | C.KILN_UNINITIALIZED:
			alloc = kiln.AllocUnpooled[kiln.Raw]
		default:
			return none, fmt.Errorf("allocate: %#x has flags that Kiln does not", flags)
		}
		s, err := d.current(t)
		if err != nil {
			return none, err
		}
		b, err := alloc(s, int(size))
		if err != nil {
			return none, err
		}
		return d.addBuffer(&buffer{bytes: b, element: element})
	})
}

//export kiln_go_view
func kiln_go_view(t *thread, h C.kiln_buffer, element C.kiln_type, offset, size C.int64_t, result *C.kiln_buffer) status {
	return giving(t, result, func() (C.kiln_buffer, error) {
		e, err := find(C.KILN_BUFFER, h.id)
		if err != nil {
			return C.kiln_buffer{}, err
		}
		part, err := e.buffer.part(offset, size)
		if err != nil {
			return C.kiln_buffer{}, err
		}
		return e.device.addBuffer(&buffer{bytes: part, element: element, isView: true, lentTo: e.buffer.lentTo})
	})
}

//export kiln_go_adopt_buffer
func kiln_go_adopt_buffer(t *thread, h C.kiln_device, pointer C.uintptr_t, element C.kiln_type, size C.int64_t, result *C.kiln_buffer) status {
	return fromDevice(t, h, result, func(d *device) (C.kiln_buffer, error) {
		b, err := kiln.Adopt[kiln.Raw](d.Device, kiln.Pointer(pointer), int(size))
		if err != nil {
			return C.kiln_buffer{}, err
		}
		return d.addBuffer(&buffer{bytes: b, element: element})
	})
}

//export kiln_go_get_variable
func kiln_go_get_variable(t *thread, h C.kiln_program, name *C.kiln_text, element C.kiln_type, result *C.kiln_buffer) status {
	return giving(t, result, func() (C.kiln_buffer, error) {
		e, err := find(C.KILN_PROGRAM, h.id)
		if err != nil {
			return C.kiln_buffer{}, err
		}
		b, err := kiln.Variable[kiln.Raw](e.program.Module, text(name))
		if err != nil {
			return C.kiln_buffer{}, err
		}
		return e.device.addBuffer(&buffer{bytes: b, element: element, isView: true})
	})
}

//export kiln_go_free
func kiln_go_free(t *thread, h C.kiln_buffer) status {
	return call(t, func() error {
		var b *buffer
		err := locked(C.KILN_BUFFER, h.id, func(e *entry) error {
			b = e.buffer
			e.device.remove(e)
			return nil
		})
		if err != nil {
			return err
		}
		return b.free()
	})
}

//export kiln_go_describe_buffer
func kiln_go_describe_buffer(t *thread, h C.kiln_buffer, element *C.kiln_type, size *C.int64_t) status {
	return call(t, func() error {
		e, err := find(C.KILN_BUFFER, h.id)
		var itsType C.kiln_type
		var itsSize C.int64_t
		if err == nil {
			itsType, itsSize = e.buffer.element, C.int64_t(e.buffer.bytes.Len())
		}
		if element != nil {
			*element = itsType
		}
		if size != nil {
			*size = itsSize
		}
		return err
	})
}

//export kiln_go_pointer
func kiln_go_pointer(t *thread, h C.kiln_buffer, result *C.uintptr_t) status {
	return giving(t, result, func() (C.uintptr_t, error) {
		e, err := find(C.KILN_BUFFER, h.id)
		if err != nil {
			return 0, err
		}
		s, err := e.device.current(t)
		if err != nil {
			return 0, err
		}
		b := e.buffer
		if err = b.reclaim(); err == nil {
			err = b.touch(s)
		}
		b.lentTo.Store(s)
		return C.uintptr_t(b.bytes.Pointer()), err
	})
}

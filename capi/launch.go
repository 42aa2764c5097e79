//go:build unix

package main

// #include "private.h"
import "C"

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/ffi"
)

func init() {
	ffi.CallLaunch = func(f ffi.Func, frame *ffi.LaunchFrame) uintptr {
		// The frame is part of a stream, which the caller holds.
		return uintptr(C.kiln_call_launch(C.uintptr_t(f), C.uintptr_t(ffi.Address(frame[:]))))
	}
}

// kiln_go_launch takes the last so many of the thread's arguments.
//
//export kiln_go_launch
func kiln_go_launch(t *thread, h C.kiln_kernel, count C.size_t, inThreads C.int, size, block *C.kiln_extent, shared C.int64_t) status {
	return call(t, func() error { return launch(t, h, count, inThreads, size, block, shared) })
}

// launch is apart, since Go inlines no call within the closure of an exported function.
func launch(t *thread, h C.kiln_kernel, count C.size_t, inThreads C.int, size, block *C.kiln_extent, shared C.int64_t) error {
	e, err := find(C.KILN_KERNEL, h.id)
	if err != nil {
		return err
	}
	k := e.kernel.current.Load()
	var space [8]any
	args := slices.Grow(space[:0], len(e.kernel.params))[:len(e.kernel.params)]
	if err := e.kernel.arrange(args, unsafe.Slice(t.arguments, t.count)[t.count-count:]); err != nil {
		return fmt.Errorf("launch %s: %w", k.Name(), err)
	}
	if size == nil {
		return errors.New("launch: the grid, or the number of threads, is NULL")
	}
	n := unsafe.Slice(size, 3)
	// Each method copies the shape twice, so only those are called that change it.
	var shape kiln.Shape
	if inThreads != 0 {
		shape = kiln.For(int(n[0]), int(n[1]), int(n[2]))
	} else {
		shape = kiln.Grid(int(n[0]), int(n[1]), int(n[2]))
	}
	if block != nil {
		n = unsafe.Slice(block, 3)
		shape = shape.Block(int(n[0]), int(n[1]), int(n[2]))
	}
	if shared != 0 {
		shape = shape.Shared(int(shared))
	}
	if t.stream != 0 {
		s, err := e.device.current(t)
		if err != nil {
			return err
		}
		shape = shape.On(s)
	}
	return k.Launch(shape, args...)
}

// arrange puts each argument that has been set in its place.
func (k *kernel) arrange(args []any, given []C.kiln_argument) error {
	for i := range given {
		a := &given[i]
		if int(a.position) >= len(args) {
			return fmt.Errorf("it has %d parameters, and so no argument %d, counting from 0", len(args), a.position)
		}
		switch place := &args[a.position]; a.form {
		case C.KILN_OF_BUFFER:
			e, err := find(C.KILN_BUFFER, handle(a.whole))
			if err == nil && e.buffer.lentTo.Load() != nil {
				err = e.buffer.reclaim()
			}
			if err != nil {
				return fmt.Errorf("parameter %d (%s): %w", a.position, k.params[a.position], err)
			}
			*place = e.buffer.typed
		case C.KILN_OF_INT:
			*place = boxed((*int64)(&a.whole))
		case C.KILN_OF_REAL:
			*place = boxed((*float64)(&a.real))
		case C.KILN_OF_COMPLEX:
			*place = complex(float64(a.real), float64(a.imaginary))
		default:
			*place = unsafe.Slice((*kiln.Raw)(a.bytes), a.whole)
		}
	}
	if len(given) < len(args) {
		i := slices.Index(args, nil)
		return fmt.Errorf("parameter %d (%s) has no argument; each launch clears them", i, k.params[i])
	}
	return nil
}

// boxed returns a number as an interface that points to it where it is. A copy would be
// allocated, which is a tenth of Kiln's part in a launch. Launch keeps none of its arguments.
func boxed[T int64 | float64](number *T) any {
	var box any = T(0)
	(*[2]unsafe.Pointer)(unsafe.Pointer(&box))[1] = unsafe.Pointer(number)
	return box
}

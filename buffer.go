package kiln

import (
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/abi"
)

// Pointer is a raw address in a device's memory. As a kernel's argument it is
// passed unchecked: the caller keeps the memory alive, and orders its use.
type Pointer = driver.Pointer

// Span is raw memory for a slice parameter, which is passed as a [Pointer] is: unchecked.
type Span = driver.Span

// Buffer is device memory that holds values of T, or a view of part of such
// memory. T is a number, a bool, a [Pointer], one of package gpu's floats, or an
// array or struct of those.
//
// A buffer's copies and fills go to the stream that it was made on, or that [Buffer.On] names.
// Memory that becomes unreachable is freed, but closing it frees it sooner.
type Buffer[T any] struct {
	_ [0]*T // Package abi finds the element type here.
	view
}

// view is a range of a resource. It is not generic, so that a launch can read any buffer's.
type view struct {
	owner   *owner
	address Pointer
	size    int64
	// host is the range itself, if it is pinned host memory.
	host []byte
	home *Stream
	// borrowed says that closing the view leaves its owner alone.
	borrowed bool
}

// whole returns the view of all of some new device memory, whose work goes to a stream.
func (o *owner) whole(home *Stream) view {
	return view{owner: o, address: o.address, size: o.size, home: home}
}

// Memory is a [*Buffer] or a [*Pinned] of any element type.
type Memory interface {
	memory() *view
}

func (b *Buffer[T]) memory() *view {
	if b == nil {
		return nil
	}
	return &b.view
}

var errNoBuffer = errors.New("the buffer is nil, or was not made by Kiln")

func viewOf(m Memory) (*view, error) {
	if m != nil {
		if v := m.memory(); v != nil && v.owner != nil {
			return v, nil
		}
	}
	return nil, errNoBuffer
}

// stream returns where the view's work goes.
func (v *view) stream() *Stream {
	if v.home == nil || v.home.q.sealed.Load() {
		return v.owner.dev.main
	}
	return v.home
}

// part returns the view of a range of bytes.
func (v view) part(offset, size int64) view {
	if v.host != nil {
		v.host = v.host[offset : offset+size]
	}
	v.address, v.size = v.address+Pointer(offset), size
	return v
}

func sizeOf[T any]() int64 { return int64(reflect.TypeFor[T]().Size()) }

// bytesFor checks an element type and a length, and returns their size.
func bytesFor[T any](n int) (int64, error) {
	if err := abi.CheckElement(reflect.TypeFor[T]()); err != nil {
		return 0, err
	}
	if n < 0 {
		return 0, fmt.Errorf("the length %d is negative", n)
	}
	if int64(n) > math.MaxInt64/sizeOf[T]() {
		return 0, fmt.Errorf("%w: %d elements of %d bytes", ErrOutOfMemory, n, sizeOf[T]())
	}
	return int64(n) * sizeOf[T](), nil
}

// Alloc returns a buffer of n zeros. If the device's memory is exhausted, it
// first frees unreachable buffers and waits for the work that holds closed ones.
func Alloc[T any](at Place, n int) (*Buffer[T], error) {
	s := streamOf(at)
	return besideGuest(s, func() (*Buffer[T], error) { return alloc[T](s, n, true) })
}

// AllocUninitialized is Alloc without the zeroing: the buffer may hold what an earlier one did.
func AllocUninitialized[T any](at Place, n int) (*Buffer[T], error) {
	s := streamOf(at)
	return besideGuest(s, func() (*Buffer[T], error) { return alloc[T](s, n, false) })
}

func alloc[T any](s *Stream, n int, zero bool) (b *Buffer[T], err error) {
	err = s.call("allocate", func(q *queue) error {
		size, err := bytesFor[T](n)
		if err != nil {
			return err
		}
		o, err := q.allocate(size, zero)
		if err == nil {
			b = &Buffer[T]{view: o.whole(s)}
		}
		return err
	})
	return b, err
}

// Adopt wraps n elements of device memory that another library owns, and keeps
// alive until Kiln's work on it is done. Closing the buffer frees nothing.
// Kiln orders the work that goes through this buffer and its views, and no other.
func Adopt[T any](at Place, address Pointer, n int) (b *Buffer[T], err error) {
	s := streamOf(at)
	err = s.call(fmt.Sprintf("adopt %#x", address), func(q *queue) error {
		size, err := bytesFor[T](n)
		if err == nil && size > 0 {
			err = errors.Join(checkAlignment[T](address), q.dev.native.CheckRange(address, size))
		}
		if err == nil {
			q.dev.keepPace()
			b = &Buffer[T]{view: view{owner: q.dev.track(&resource{noun: "buffer", adopted: true}), address: address, size: size, home: s}}
		}
		return err
	})
	return b, err
}

func checkAlignment[T any](address Pointer) error {
	if t := reflect.TypeFor[T](); address%Pointer(t.Align()) != 0 {
		return fmt.Errorf("%v needs an address that is a multiple of %d", t, t.Align())
	}
	return nil
}

// Len returns the number of elements.
func (b *Buffer[T]) Len() int { return int(b.size / sizeOf[T]()) }

// Device returns the device that holds the memory.
func (b *Buffer[T]) Device() *Device { return b.owner.dev }

// Pointer returns the address of the first element. It is valid while the buffer is open and reachable.
func (b *Buffer[T]) Pointer() Pointer { return b.address }

// Slice returns a view of the elements from start up to end.
func (b *Buffer[T]) Slice(start, end int) (*Buffer[T], error) {
	v, err := slice[T](b, start, end)
	if err != nil {
		return nil, err
	}
	return &Buffer[T]{view: v}, nil
}

func slice[T any](m Memory, start, end int) (view, error) {
	v, err := viewOf(m)
	if err != nil {
		return view{}, fmt.Errorf("kiln: slice: %w", err)
	}
	each := sizeOf[T]()
	if start < 0 || end < start || int64(end) > v.size/each {
		return view{}, fmt.Errorf("kiln: slice [%d:%d] is out of range for length %d", start, end, v.size/each)
	}
	return v.part(int64(start)*each, int64(end-start)*each), nil
}

// On returns a view of the whole buffer whose copies and fills go to a
// stream, or for nil to the device's own.
func (b *Buffer[T]) On(at Place) *Buffer[T] {
	if b == nil {
		return nil
	}
	moved := *b
	moved.home = streamOf(at)
	return &moved
}

// Reinterpret returns a view of the same bytes as elements of another type.
func Reinterpret[To, From any](b *Buffer[From]) (*Buffer[To], error) {
	v, err := viewOf(b)
	if err == nil {
		_, err = bytesFor[To](0)
	}
	if err == nil {
		if err = checkAlignment[To](v.address); v.size%sizeOf[To]() != 0 {
			err = fmt.Errorf("%d bytes are not a whole number of %d-byte elements", v.size, sizeOf[To]())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("kiln: reinterpret as %v: %w", reflect.TypeFor[To](), err)
	}
	return &Buffer[To]{view: *v}, nil
}

// Close frees the memory, for all its views, once the queued work that uses it
// is done. It does not wait for that, unless the memory is from [Lend].
// Closing twice, or closing nil, does nothing.
func (b *Buffer[T]) Close() error { return b.memory().close() }

func (v *view) close() error {
	if v == nil || v.owner == nil || v.borrowed {
		return nil
	}
	var err error
	if all := (view{owner: v.owner, size: math.MaxInt64}); !v.owner.dev.gate.isShut() {
		err = all.beforeWrite(v.stream())
	}
	if v.owner.lent != nil {
		return errors.Join(err, v.owner.takeBack())
	}
	return errors.Join(err, v.owner.close())
}

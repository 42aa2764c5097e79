package array

import (
	"context"
	"errors"
	"fmt"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array/internal/lazy"
	"github.com/kiln/kiln/internal/hostmem"
	"github.com/kiln/kiln/internal/prim"
)

// Eval queues the work that computes some arrays, and keeps their values on the device. What they share is computed
// once, and in the same kernels where their shapes allow. It waits for compiling, but not for the kernels.
func Eval(ctx context.Context, arrays ...*Array) error {
	if len(arrays) == 0 {
		return nil
	}
	w := begin("eval", arrays...)
	var space [4]lazy.Value
	if values := w.inputs(space[:0], arrays); w.ready(ctx) {
		w.fail(lazy.Eval(ctx, w.home.lazy(), values...))
	}
	return w.end()
}

func (w *work) inputs(values []lazy.Value, arrays []*Array) []lazy.Value {
	for _, a := range arrays {
		values = append(values, w.input(a))
	}
	return values
}

// ready reports whether an evaluation can start.
func (w *work) ready(ctx context.Context) bool {
	if ctx == nil {
		w.fail(errors.New("the context is nil"))
	}
	return w.err == nil
}

// Values is [Read] into a new slice, with no deadline.
func Values[T Element](a *Array) ([]T, error) {
	if err := checkHostCopy[T](a); err != nil {
		return nil, err
	}
	values := hostmem.Make[T](a.Size())
	if err := Read(context.Background(), a, values); err != nil {
		return nil, err
	}
	return values, nil
}

func checkHostCopy[T Element](a *Array) error {
	w := begin("read", a)
	w.needType(a, TypeOf[T]())
	w.fail(checkRoom(a))
	return w.end()
}

// checkRoom refuses a copy that the host has no memory for, as a lazy array may need. Trying would end the process.
func checkRoom(a *Array) error {
	if err := hostmem.Check(int64(a.Size() * a.Type().Size())); err != nil {
		return fmt.Errorf("%w: %s: %w", kiln.ErrOutOfMemory, a.String(), err)
	}
	return nil
}

func (w *work) needType(a *Array, t Type) {
	if w.err == nil && a.Type() != t {
		w.failf("the array is %s, not %v; Cast converts it", describe(a.value), t)
	}
}

// Read evaluates an array of T, waits for it, and copies its elements to dst, with the last axis varying fastest.
// Dst has the array's size. If ctx ends first, it is not written after Read returns.
func Read[T Element](ctx context.Context, a *Array, dst []T) error {
	w := begin("read", a)
	if w.needType(a, TypeOf[T]()); w.err == nil && len(dst) != a.Size() {
		w.failf("%s has %d elements, not %d", describe(a.value), a.Size(), len(dst))
	}
	w.read(ctx, w.input(a), prim.Reinterpret[byte](dst))
	return w.end()
}

func (w *work) read(ctx context.Context, v lazy.Value, dst []byte) {
	if w.ready(ctx) {
		w.fail(lazy.Read(ctx, w.home.lazy(), v, dst))
	}
}

// Item returns the one element of an array of T.
func Item[T Element](a *Array) (T, error) {
	var item [1]T
	err := Read(context.Background(), a, item[:])
	return item[0], err
}

// Buffer evaluates a contiguous array of T and returns its memory, with no copy. That is valid until the array is closed.
// A kernel that writes it changes the array, but not the arrays that were built from it before.
func Buffer[T Element](ctx context.Context, a *Array) (b *kiln.Buffer[T], err error) {
	w := begin("buffer", a)
	w.needType(a, TypeOf[T]())
	w.refuseTape()
	if w.err == nil && (a.form == literal || !a.value.Contiguous()) {
		w.failf("%s is not contiguous in memory; use Copy", a.String())
	}
	if w.ready(ctx) {
		var bytes *kiln.Buffer[byte]
		if bytes, err = lazy.Buffer(ctx, w.home.lazy(), a.value); err == nil {
			b, err = kiln.Reinterpret[T](bytes)
		}
		w.fail(err)
	}
	return b, w.end()
}

// Kernel is one launch of an evaluation.
type Kernel struct {
	// Kind says how the kernel goes over its shape.
	Kind string `json:"kind"`
	// Operations names the functions and reductions that are fused in it.
	Operations []string `json:"operations"`
	Shape      []int    `json:"shape"`
	Grid       [3]int   `json:"grid"`
	Block      [3]int   `json:"block"`
	// Read and Written count bytes of the device's memory.
	Read    int64 `json:"read"`
	Written int64 `json:"written"`
}

// Explain lists the kernels that [Eval] would launch for some arrays. It compiles and runs nothing.
func Explain(arrays ...*Array) (kernels []Kernel, err error) {
	if len(arrays) == 0 {
		return nil, nil
	}
	w := begin("explain", arrays...)
	if values := w.inputs(nil, arrays); w.err == nil {
		planned, err := lazy.Explain(w.home.lazy(), values...)
		w.fail(err)
		for _, k := range planned {
			kernels = append(kernels, Kernel(k))
		}
	}
	return kernels, w.end()
}

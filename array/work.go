package array

import (
	"errors"
	"fmt"
	"sync"

	"github.com/kiln/kiln/array/internal/lazy"
	"github.com/kiln/kiln/internal/scalar"
)

// work is one operation while it is being built. After a failure its methods do nothing, and return zero values.
type work struct {
	name string
	home home
	// tape is that of the operands, if one is on a tape.
	tape *tape
	err  error
	// made lists the new storage. It is closed at the end, but for the result's, lest a later write evaluate it.
	made []lazy.Value
}

var idleWork = sync.Pool{New: func() any { return new(work) }}

// begin starts an operation on some arrays. Every path from it leads to end, failed or finish.
func begin(name string, operands ...*Array) *work {
	w := idleWork.Get().(*work)
	w.name = name
	for i, a := range operands {
		if !w.admit(a) {
			w.failf("%s is on %v and %s is on %v", firstPlaced(operands[:i]).String(), w.home.stream.Device(), a.String(), a.Device())
		}
	}
	if w.home.stream == nil {
		w.fail(errNoDevice)
	}
	return w
}

func firstPlaced(operands []*Array) *Array {
	for _, a := range operands {
		if a.Device() != nil {
			return a
		}
	}
	return nil
}

var errTwoTapes = errors.New("the operands belong to two calls of Gradient; there are no second derivatives, so use StopGradient on one")

// admit takes in an operand's error, home and tape. It reports whether the devices agree.
func (w *work) admit(a *Array) bool {
	switch {
	case w.err != nil:
		return true
	case a == nil || a.form == unmade:
		if w.err = a.contents().err; w.err == nil {
			w.fail(errNoArray)
		}
		return true
	case a.traced() != nil:
		if w.tape != nil && w.tape != a.step.tape {
			w.fail(errTwoTapes)
		}
		w.tape = a.step.tape
	}
	return w.home.join(a.home)
}

// fail keeps the first error, which may be nil.
func (w *work) fail(err error) {
	if w.err == nil && err != nil {
		w.err = locate(w.name, err)
	}
}

func (w *work) failf(format string, args ...any) { w.fail(fmt.Errorf(format, args...)) }

// end closes what was made, and returns the error.
func (w *work) end() error {
	for _, v := range w.made {
		v.Close()
	}
	clear(w.made)
	err := w.err
	*w = work{made: w.made[:0]}
	idleWork.Put(w)
	return err
}

// finish returns the result, which is a view of the last storage that was made, or else of an operand's.
func (w *work) finish(v lazy.Value) *Array { return w.finishWith(v, nil) }

// finishWith is finish for a result that may be on a tape.
func (w *work) finishWith(v lazy.Value, s *step) *Array {
	if w.err != nil {
		return &Array{err: w.end()}
	}
	a := &Array{value: v, home: w.home, step: s, form: typed}
	if last := len(w.made) - 1; last >= 0 {
		w.made[last], w.made = lazy.Value{}, w.made[:last]
	}
	_ = w.end() // There is no error.
	return a
}

// failed ends an operation that has an error.
func (w *work) failed() *Array { return &Array{err: w.end()} }

// note takes in the outcome of a call that makes storage.
func (w *work) note(v lazy.Value, err error) lazy.Value {
	if err != nil {
		w.fail(err)
		return lazy.Value{}
	}
	w.made = append(w.made, v)
	return v
}

// input returns an operand as a view of storage, in its own type.
func (w *work) input(a *Array) lazy.Value {
	switch {
	case w.err != nil:
		return lazy.Value{}
	case a.form == literal:
		return w.copy(a.as(a.Type()), a.Type())
	}
	return a.value
}

// convert returns an operand in a type. The result may be a constant.
func (w *work) convert(a *Array, t Type) lazy.Value {
	switch {
	case w.err != nil:
		return lazy.Value{}
	case a.form != literal:
		return w.cast(a.value, t)
	case !a.fits(t):
		w.failf("%s does not fit in %v", a.String(), t)
	}
	return a.as(t)
}

// copy makes new storage, which later writes to v leave alone.
func (w *work) copy(v lazy.Value, t Type) lazy.Value {
	if w.err != nil {
		return lazy.Value{}
	}
	return w.note(lazy.Cast(w.home.lazy(), v, scalar.Type(t)))
}

// cast is copy, unless v has the type already.
func (w *work) cast(v lazy.Value, t Type) lazy.Value {
	if typeOf(v) == t {
		return v
	}
	return w.copy(v, t)
}

// widen gives v the type that functions of floats compute in.
func (w *work) widen(v lazy.Value) lazy.Value { return w.cast(v, typeOf(v).wide()) }

// index converts integers to a signed type. Those that are too large for it stay large.
func (w *work) index(v lazy.Value, t Type) lazy.Value {
	from, most := typeOf(v), int64(1)<<(8*t.Size()-1)-1
	if from.Size() > t.Size() || from.Size() == t.Size() && from.isUnsigned() {
		if v = w.apply(fMinimum, v, integer(from, most)); !from.isUnsigned() {
			v = w.apply(fMaximum, v, integer(from, -most))
		}
	}
	return w.cast(v, t)
}

// apply broadcasts the arguments of a function, which have the types that it takes.
func (w *work) apply(f *scalar.Function, args ...lazy.Value) lazy.Value {
	if w.err != nil {
		return lazy.Value{}
	}
	shape := args[0].Shape
	for i := 1; i < len(args); i++ {
		shape, _ = broadcastShapes(shape, args[i].Shape)
	}
	return w.applyOver(shape, f, resultType(f, args), args)
}

func resultType(f *scalar.Function, args []lazy.Value) Type {
	switch f.Class {
	case scalar.Compare, scalar.Test:
		return Bool
	case scalar.Exact:
		return Type(f.Result)
	case scalar.Choice:
		return typeOf(args[1])
	}
	return typeOf(args[0])
}

// applyOver is apply for a known shape and type. It changes args.
func (w *work) applyOver(shape []int, f *scalar.Function, t Type, args []lazy.Value) lazy.Value {
	if w.err != nil {
		return lazy.Value{}
	}
	for i := range args {
		args[i].Layout = stretch(args[i].Layout, shape)
	}
	return w.note(lazy.Apply(w.home.lazy(), f, scalar.Type(t), args...))
}

// reduce keeps the axes, with size 1.
func (w *work) reduce(r lazy.Reducer, v lazy.Value, axes axisSet) lazy.Value {
	if w.err != nil {
		return lazy.Value{}
	}
	return w.note(lazy.Reduce(w.home.lazy(), r, v, uint64(axes)))
}

// fill makes storage that repeats a value.
func (w *work) fill(v lazy.Value, shape []int) lazy.Value {
	return w.copy(w.broadcast(v, shape), typeOf(v))
}

func (w *work) broadcast(v lazy.Value, shape []int) lazy.Value {
	if w.err == nil {
		v.Layout = stretch(v.Layout, shape)
	}
	return v
}

// reshape copies the elements only where strides cannot give them the shape.
func (w *work) reshape(v lazy.Value, shape []int) lazy.Value {
	if w.err != nil {
		return lazy.Value{}
	}
	layout, ok := v.Reshape(shape)
	if !ok {
		v, layout = w.copy(v, typeOf(v)), lazy.Layout{Shape: shape}
	}
	v.Layout = layout
	return v
}

// iota counts the elements of a shape.
func (w *work) iota(shape []int) lazy.Value {
	if w.err != nil {
		return lazy.Value{}
	}
	return w.note(lazy.Iota(w.home.lazy(), shape), nil)
}

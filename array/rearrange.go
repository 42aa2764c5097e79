package array

import (
	"errors"
	"slices"

	"github.com/kiln/kiln/array/internal/lazy"
	"github.com/kiln/kiln/array/internal/ops"
	"github.com/kiln/kiln/internal/scalar"
)

// Concat joins arrays along an axis. Their other sizes are equal, and their types are promoted.
func Concat(axis int, arrays ...*Array) *Array {
	if len(arrays) == 0 {
		return &Array{err: locate("concat", errors.New("there are no arrays"))}
	}
	w := begin("concat", arrays...)
	if axis = w.axis(arrays[0].contents().value, axis); w.err != nil {
		return w.failed()
	}
	shape, t, parts := arrays[0].Shape(), arrays[0].Type(), make([]part, len(arrays))
	shape[axis] = 0
	for i, a := range arrays {
		sizes := a.value.Shape
		if len(sizes) != len(shape) || !slices.Equal(sizes[:axis], shape[:axis]) || !slices.Equal(sizes[axis+1:], shape[axis+1:]) {
			w.failf("%s and %s differ in more than axis %d", arrays[0].String(), a.String(), axis)
			return w.failed()
		}
		parts[i] = part{axis, shape[axis], sizes[axis], 1}
		shape[axis] += sizes[axis]
		w.fail(checkShape(shape))
		var err error
		if t, err = Promote(t, a.Type()); err != nil {
			w.failf("%s and %s: %w", arrays[0].String(), a.String(), err)
		}
	}
	pieces := make([]lazy.Piece, len(arrays))
	for i, a := range arrays {
		pieces[i] = lazy.Piece{At: parts[i].of(lazy.Layout{Shape: shape}), From: w.cast(a.value, t)}
	}
	v := w.assemble(t, shape, false, pieces...)
	if !w.tracing(v) {
		return w.finish(v)
	}
	return w.finishWith(v, w.record(v, func(_ *work, g lazy.Value, i int) lazy.Value {
		g.Layout = parts[i].of(g.Layout)
		return g
	}, arrays...))
}

// assemble makes storage of pieces. If there are gaps between them, they hold zeros.
func (w *work) assemble(t Type, shape []int, gaps bool, pieces ...lazy.Piece) lazy.Value {
	if w.err != nil {
		return lazy.Value{}
	}
	return w.note(lazy.Assemble(w.home.lazy(), scalar.Type(t), shape, gaps, pieces...))
}

func (w *work) atLeastOneAxis(v lazy.Value) lazy.Value {
	if len(v.Shape) > 0 {
		return v
	}
	return w.reshape(v, []int{1})
}

// external makes storage that an operator fills.
func (w *work) external(t Type, shape []int, op lazy.Operator, traits lazy.Traits, inputs ...lazy.Value) lazy.Value {
	if w.err != nil || slices.Contains(shape, 0) {
		return w.fill(number(t, 0), shape)
	}
	return w.note(lazy.External(w.home.lazy(), scalar.Type(t), shape, op, traits, inputs...))
}

// CumSum returns the running sums along an axis, in the type that [Array.Sum] gives.
func (a *Array) CumSum(axis int) *Array {
	w := begin("cumsum", a)
	x := w.atLeastOneAxis(w.input(a))
	along := w.axis(x, axis)
	v := w.cumSum(x, along)
	if !w.tracing(v) {
		return w.finish(v)
	}
	return w.finishWith(v, w.record(v, func(w *work, g lazy.Value, _ int) lazy.Value {
		if g = w.cumSum(flipped(g, along), along); w.err != nil {
			return noGradient
		}
		return flipped(g, along)
	}, a))
}

func (w *work) cumSum(x lazy.Value, axis int) lazy.Value {
	if w.err != nil {
		return lazy.Value{}
	}
	outer, inner := around(x.Shape, axis)
	return w.external(typeOf(x).summed(), x.Shape, ops.CumSum{Type: x.Type, Outer: outer, N: x.Shape[axis], Inner: inner}, lazy.Traits{}, x)
}

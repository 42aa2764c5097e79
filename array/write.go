package array

import (
	"context"

	"github.com/kiln/kiln/array/internal/lazy"
)

// Mode says what an [Assignment] does to its target.
type Mode uint8

// The modes.
const (
	// Write replaces the elements.
	Write Mode = iota
	// Add adds to them.
	Add
	// Skip leaves them alone, and computes nothing. Neither side is looked at.
	Skip
)

// Assignment is a write of an array, or of a view of part of one.
type Assignment struct {
	To *Array
	// From is broadcast to the target's shape, and converted to its type. From a float
	// to an integer, or from a number to a bool, it needs an [Array.Cast].
	From Operand
	Mode Mode
}

// Set is [Assign] of one array in the mode [Write], with no deadline.
func (a *Array) Set(from Operand) error {
	return Assign(context.Background(), Assignment{a, from, Write})
}

// Accumulate is [Array.Set] in the mode [Add].
func (a *Array) Accumulate(from Operand) error {
	return Assign(context.Background(), Assignment{a, from, Add})
}

// Assign queues some writes, whose sources are computed together. The result is as if they were all copied before
// the first write. The arrays that still need the old values are evaluated first.
func Assign(ctx context.Context, assignments ...Assignment) error {
	// The operands are each target and its source.
	operands, modes := make([]*Array, 0, 8), make([]Mode, 0, 4)
	for _, each := range assignments {
		if each.Mode != Skip {
			operands, modes = append(operands, each.To, Number(each.From)), append(modes, each.Mode)
		}
	}
	if len(modes) == 0 {
		return nil
	}
	w := begin("assign", operands...)
	w.refuseTape()
	writes := make([]lazy.Assignment, 0, 4)
	for i := 0; i < len(modes) && w.err == nil; i++ {
		to, from := operands[2*i], operands[2*i+1]
		switch {
		case modes[i] > Skip:
			w.failf("%d is not a mode", modes[i])
		case to.form != typed:
			w.failf("the target %s is a plain number", to.String())
		case modes[i] == Add && to.Type() == Bool:
			w.failf("%s cannot be added to %s; write the result of Or", from.String(), to.String())
		}
		writes = append(writes, lazy.Assignment{To: to.value, From: w.source(from, to.Type(), to.value.Shape), Add: modes[i] == Add})
	}
	if w.ready(ctx) {
		w.fail(lazy.Write(ctx, w.home.lazy(), writes...))
	}
	return w.end()
}

// source gives an operand the type and the shape of a target.
func (w *work) source(from *Array, t Type, shape []int) lazy.Value {
	if w.err != nil {
		return lazy.Value{}
	}
	sizes := from.value.Shape
	for len(sizes) > len(shape) && sizes[0] == 1 {
		sizes = sizes[1:]
	}
	switch {
	case !broadcastsTo(sizes, shape):
		w.failf("%s does not broadcast to %v%s", from.String(), t, shapeText(shape))
	case from.Type().kind() > t.kind():
		w.failf("%s needs a Cast to be written to %v%s", from.String(), t, shapeText(shape))
	}
	v := w.convert(from, t)
	if len(sizes) < len(v.Shape) {
		v = w.reshape(v, sizes)
	}
	return w.broadcast(v, shape)
}

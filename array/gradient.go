package array

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kiln/kiln/array/internal/lazy"
)

// Differentiable is a function of arrays whose gradients can be taken.
type Differentiable interface {
	func(a *Array) *Array | func(a, b *Array) *Array | func(a, b, c *Array) *Array | func(a, b, c, d *Array) *Array |
		func(...*Array) *Array | func([]*Array) *Array
}

// Gradient calls f with some arrays of floats. It returns the result, which has one element, and the gradient of that
// for each input, in the input's shape and type. All are lazy, and all carry any error.
//
// Gradients flow through the arguments of f: an array that it captures is a constant. It may read values, but may not
// write to or from an array that depends on its arguments, or take its [Buffer]. What it computes from them is closed
// at the end, unless [Array.Retain] keeps it. There are no second derivatives.
func Gradient[F Differentiable](f F, inputs ...*Array) (value *Array, gradients []*Array) {
	return differentiate(f, Number(1), true, inputs)
}

// Pullback is [Gradient] for a result of any shape. It gives the gradients of the sum of the result times
// a cotangent, which is broadcast to the result's shape.
func Pullback[F Differentiable](f F, cotangent Operand, inputs ...*Array) (value *Array, gradients []*Array) {
	return differentiate(f, Number(cotangent), false, inputs)
}

// StopGradient returns a copy that no gradient flows through.
func (a *Array) StopGradient() *Array {
	w := begin("stop_gradient", a)
	return w.finish(w.copy(w.input(a), a.Type()))
}

var errNested = errors.New("an array depends on the arguments of another call of Gradient; there are no second derivatives, so use StopGradient")

func differentiate[F Differentiable](f F, cotangent *Array, single bool, inputs []*Array) (*Array, []*Array) {
	results, err := pull(f, cotangent, single, inputs)
	if err != nil {
		results = slices.Repeat([]*Array{{err: err}}, 1+len(inputs))
	}
	return results[0], results[1:]
}

// pull returns the value, and then the gradients.
func pull[F Differentiable](f F, cotangent *Array, single bool, inputs []*Array) ([]*Array, error) {
	if len(inputs) == 0 {
		return nil, locate("gradient", errors.New("there are no inputs"))
	}
	w := begin("gradient", append(slices.Clip(inputs), cotangent)...)
	if w.tape != nil {
		w.fail(errNested)
	}
	for i, a := range inputs {
		if w.err == nil && !a.Type().IsFloat() {
			w.failf("input %d is %s, but only floats have gradients", i, describe(a.value))
		}
	}
	if w.err != nil {
		return nil, w.end()
	}
	t := newTape(w)
	defer t.close()
	args, leaves := t.arguments(w, inputs)
	if cotangent.form != literal {
		cotangent = &Array{value: w.save(cotangent.value), form: typed}
	}
	if w.err != nil {
		return nil, w.end()
	}
	result, err := invoke(f, args)
	w.fail(err)
	w.admitResult(result, single)
	if w.err != nil {
		return nil, w.end()
	}
	return t.unwind(w, result, cotangent, inputs, leaves)
}

// admitResult checks what the function returned. Its scope may have been the function's own, so the work's stays.
// So does its stream, unless the result is being recorded.
func (w *work) admitResult(result *Array, single bool) {
	outside := w.home
	switch {
	case !w.admit(result):
		w.failf("the result is on %v, and the inputs on %v", result.Device(), outside.stream.Device())
	case w.err != nil:
	case !result.Type().IsFloat():
		w.failf("the result is %s, but only floats have gradients", describe(result.value))
	case single && result.Size() != 1:
		w.failf("the result is %s, not one number; reduce it, or use Pullback", result.String())
	}
	if stream, recorded := lazy.Current(w.home.stream); recorded {
		outside.stream = stream
	}
	w.home = outside
}

func invoke[F Differentiable](f F, args []*Array) (*Array, error) {
	var call func() *Array
	arity, isNil := len(args), false
	switch f := any(f).(type) {
	case func(a *Array) *Array:
		arity, isNil, call = 1, f == nil, func() *Array { return f(args[0]) }
	case func(a, b *Array) *Array:
		arity, isNil, call = 2, f == nil, func() *Array { return f(args[0], args[1]) }
	case func(a, b, c *Array) *Array:
		arity, isNil, call = 3, f == nil, func() *Array { return f(args[0], args[1], args[2]) }
	case func(a, b, c, d *Array) *Array:
		arity, isNil, call = 4, f == nil, func() *Array { return f(args[0], args[1], args[2], args[3]) }
	case func(...*Array) *Array:
		isNil, call = f == nil, func() *Array { return f(args...) }
	case func([]*Array) *Array:
		isNil, call = f == nil, func() *Array { return f(args) }
	}
	switch {
	case isNil:
		return nil, errors.New("the function is nil")
	case arity != len(args):
		return nil, fmt.Errorf("the function takes %d arrays, but there are %d inputs", arity, len(args))
	}
	return call(), nil
}

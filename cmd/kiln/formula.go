package main

import (
	"errors"
	"fmt"
	"math/big"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
)

// formula is an EXPRESSION or a part of one: a number, an input's name, or a function of other formulas.
type formula struct {
	// text is how it was written.
	text     excerpt
	function string
	args     []*formula
	// number is a bool, an int64, a uint64 or a float64.
	number array.Operand
}

// The functions that only brackets and &^ can call.
const (
	indexFunction  = "[]"
	andNotFunction = "&^"
)

// fold does the arithmetic of numbers alone, so that -1 or n/2 can be an axis or a bound.
func (f *formula) fold() (err error) {
	var integers []*big.Int
	var floats []float64
	for _, arg := range f.args {
		switch x := arg.number.(type) {
		case int64:
			integers, floats = append(integers, big.NewInt(x)), append(floats, float64(x))
		case uint64:
			integers, floats = append(integers, new(big.Int).SetUint64(x)), append(floats, float64(x))
		case float64:
			floats = append(floats, x)
		default:
			return nil
		}
	}
	op, known := arithmetic[f.function]
	switch {
	case f.function == "neg" && len(f.args) == 1:
		op, integers, floats = arithmetic["mul"], append(integers, big.NewInt(-1)), append(floats, -1)
	case !known || len(f.args) != 2:
		return nil
	}
	switch {
	case len(integers) < 2:
		f.number = op.floats(floats[0], floats[1])
	case f.function == "div" && integers[1].Sign() == 0:
		f.number = int64(0)
	default:
		f.number, err = plainInteger(op.integers(new(big.Int), integers[0], integers[1]))
	}
	return err
}

var arithmetic = map[string]struct {
	integers func(result, x, y *big.Int) *big.Int
	floats   func(x, y float64) float64
}{
	"add": {(*big.Int).Add, func(x, y float64) float64 { return x + y }},
	"sub": {(*big.Int).Sub, func(x, y float64) float64 { return x - y }},
	"mul": {(*big.Int).Mul, func(x, y float64) float64 { return x * y }},
	"div": {(*big.Int).Quo, func(x, y float64) float64 { return x / y }},
}

// build makes the formula's arrays in a scope.
func (f *formula) build(scope *array.Scope, inputs map[string]*array.Array) (array.Operand, error) {
	switch {
	case f.number != nil:
		return f.number, nil
	case f.function == "":
		return inputs[f.text.String()].On(scope), nil
	}
	args := make([]array.Operand, len(f.args))
	for i, arg := range f.args {
		var err error
		if args[i], err = arg.build(scope, inputs); err != nil {
			return nil, err
		}
	}
	result := apply(scope, f.function, args)
	switch err := cause(result.Err()); {
	case err != nil && f.function == "bitwise_xor":
		return nil, fmt.Errorf("%.80s: %w; for a power, write pow(x, y)", f.text, err)
	case err != nil:
		return nil, fmt.Errorf("%.80s: %w", f.text, err)
	}
	return result, nil
}

func apply(scope *array.Scope, function string, args []array.Operand) *array.Array {
	switch function {
	case indexFunction:
		if i, ok := args[1].(int64); ok {
			return asArray(scope, args[0]).Index(0, int(i))
		}
		return array.Call(scope, "take", args[0], args[1], 0)
	case andNotFunction:
		return array.Call(scope, "bitwise_xor", args[0], array.Call(scope, "bitwise_and", args...))
	}
	return array.Call(scope, function, args...)
}

func asArray(scope *array.Scope, x array.Operand) *array.Array {
	if a, ok := x.(*array.Array); ok {
		return a
	}
	return array.Number(x).On(scope)
}

// cause drops the file and line of an array's error, which are this command's own.
func cause(err error) error {
	if failure, ok := errors.AsType[*kiln.CheckError](err); ok {
		return errors.New(failure.Message)
	}
	if failure, ok := errors.AsType[*array.Error](err); ok {
		return failure.Err
	}
	return err
}

package array_test

import (
	"iter"
	"slices"
	"strings"
)

// refArray is an array of the reference. A view lists the place of each of its elements, so nothing here has strides.
type refArray struct {
	t      *refType
	shape  []int
	store  *[]refValue
	places []int
}

func refCount(shape []int) int {
	n := 1
	for _, size := range shape {
		n *= size
	}
	return n
}

func refNew(t *refType, shape []int, element func(i int) refValue) *refArray {
	values, places := make([]refValue, refCount(shape)), make([]int, refCount(shape))
	for i := range values {
		values[i], places[i] = element(i), i
	}
	return &refArray{t, shape, &values, places}
}

func refScalar(t *refType, x float64) *refArray {
	return refNew(t, nil, func(int) refValue { return t.cast(refFloat64, refValue{x: x}) })
}

func (a *refArray) at(i int) refValue { return (*a.store)[a.places[i]] }

// refIndices yields the index of each element, in order.
func refIndices(shape []int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		index := make([]int, len(shape))
		for range refCount(shape) {
			if !yield(index) {
				return
			}
			for axis := len(shape) - 1; axis >= 0; axis-- {
				if index[axis]++; index[axis] < shape[axis] {
					break
				}
				index[axis] = 0
			}
		}
	}
}

// view takes a function that says where an index of the view lies along an axis of a.
func (a *refArray) view(shape []int, along func(axis int, index []int) int) *refArray {
	places := make([]int, 0, refCount(shape))
	for index := range refIndices(shape) {
		flat := 0
		for axis, size := range a.shape {
			flat = flat*size + along(axis, index)
		}
		places = append(places, a.places[flat])
	}
	return &refArray{a.t, shape, a.store, places}
}

func (a *refArray) reshape(shape []int) *refArray { return &refArray{a.t, shape, a.store, a.places} }

func (a *refArray) broadcast(shape []int) *refArray {
	if slices.Equal(shape, a.shape) {
		return a
	}
	return a.view(shape, func(axis int, index []int) int { return min(index[axis+len(shape)-len(a.shape)], a.shape[axis]-1) })
}

func (a *refArray) transpose(order []int) *refArray {
	shape := refEach(order, func(axis int) int { return a.shape[axis] })
	return a.view(shape, func(axis int, index []int) int { return index[slices.Index(order, axis)] })
}

// pick is a view of some places along an axis.
func (a *refArray) pick(picked int, places []int) *refArray {
	shape := slices.Clone(a.shape)
	shape[picked] = len(places)
	return a.view(shape, func(axis int, index []int) int {
		if axis == picked {
			return places[index[axis]]
		}
		return index[axis]
	})
}

func refRange(start, end, step int) (list []int) {
	for i := start; step > 0 && i < end || step < 0 && i > end; i += step {
		list = append(list, i)
	}
	return list
}

// refBroadcast returns the shape that some shapes broadcast to.
func refBroadcast(shapes ...[]int) (result []int, ok bool) {
	for _, shape := range shapes {
		for len(result) < len(shape) {
			result = slices.Insert(result, 0, 1)
		}
		for i, size := range shape {
			switch to := &result[i+len(result)-len(shape)]; {
			case *to == 1:
				*to = size
			case size != 1 && size != *to:
				return nil, false
			}
		}
	}
	return result, true
}

func (a *refArray) copied() *refArray { return refNew(a.t, a.shape, a.at) }

func (a *refArray) cast(t *refType) *refArray {
	return refNew(t, a.shape, func(i int) refValue { return t.cast(a.t, a.at(i)) })
}

// as converts an operand, which leaves one of the right type unrounded.
func (a *refArray) as(t *refType) *refArray {
	if a.t == t {
		return a
	}
	return a.cast(t)
}

// refCommon returns the type and shape that operands meet in. The type is nil if they do not.
func refCommon(args ...*refArray) (*refType, []int) {
	shape, ok := refBroadcast(refEach(args, func(a *refArray) []int { return a.shape })...)
	t := args[0].t
	for _, arg := range args {
		if t = refPromote(t, arg.t); t == nil || !ok {
			return nil, nil
		}
	}
	return t, shape
}

func refCall(name string, args ...*refArray) *refArray {
	f := refFunctions[name]
	common, shape := refCommon(args...)
	t, result := f.types(common)
	args = refEach(args, func(a *refArray) *refArray { return a.as(t).broadcast(shape) })
	return refNew(result, shape, func(i int) refValue {
		var values [3]refValue
		for k, arg := range args {
			values[k] = arg.at(i)
		}
		return f.apply(t, values)
	})
}

func refWhere(condition, x, y *refArray) *refArray {
	t, _ := refCommon(x, y)
	shape, _ := refBroadcast(condition.shape, x.shape, y.shape)
	condition, x, y = condition.as(refBool).broadcast(shape), x.as(t).broadcast(shape), y.as(t).broadcast(shape)
	return refNew(t, shape, func(i int) refValue {
		switch c := condition.at(i); {
		case c.unknown():
			return c
		case c.n != 0:
			return x.at(i)
		}
		return y.at(i)
	})
}

// rows moves some axes, which are in order, to the end. It also returns the shape in which they have size 1.
func (a *refArray) rows(axes []int) (moved *refArray, kept []int, length int) {
	kept, length = slices.Clone(a.shape), 1
	for _, axis := range axes {
		kept[axis], length = 1, length*a.shape[axis]
	}
	others := slices.DeleteFunc(refRange(0, len(a.shape), 1), func(axis int) bool { return slices.Contains(axes, axis) })
	return a.transpose(append(others, axes...)), kept, length
}

// reduce keeps the axes.
func (a *refArray) reduce(name string, axes []int) *refArray {
	t := a.t
	switch name {
	case "var", "std", "norm", "logsumexp":
		return a.composite(name, axes)
	case "sum", "prod", "nansum":
		t = t.summed()
	case "mean":
		t = t.floating()
	case "any", "all":
		t = refBool
	}
	result := t
	if strings.HasPrefix(name, "arg") {
		result = refInt64
	}
	moved, kept, length := a.as(t).rows(axes)
	row := make([]refValue, length)
	return refNew(result, kept, func(i int) refValue {
		for k := range row {
			if row[k] = moved.at(i*length + k); row[k].unknown() {
				return refUnknown
			}
		}
		return refReductions[name](t, row)
	})
}

// composite computes a function of several steps by its definition, whose error bounds hold for better ways too.
func (a *refArray) composite(name string, axes []int) *refArray {
	t := a.t.floating()
	x := a.as(t).as(t.computed())
	var result *refArray
	switch name {
	case "norm":
		squares := refCall("square", x)
		for i := range squares.places {
			if x.at(i).finite() && !squares.at(i).finite() { // The definition overflows, and a norm does not.
				(*squares.store)[i] = refUnknown
			}
		}
		result = refCall("sqrt", squares.reduce("sum", axes))
	case "var", "std", "layer_norm":
		d := refCall("sub", x, x.reduce("mean", axes))
		if result = refCall("square", d).reduce("mean", axes); name == "std" {
			result = refCall("sqrt", result)
		} else if name == "layer_norm" {
			result = refCall("div", d, refCall("sqrt", refCall("add", result, refScalar(x.t, 1e-5))))
		}
	default:
		top := x.reduce("max", axes)
		d := refCall("sub", x, top)
		e := refCall("exp", d)
		switch total := e.reduce("sum", axes); name {
		case "softmax":
			result = refCall("div", e, total)
		case "log_softmax":
			result = refCall("sub", d, refCall("log", total))
		default:
			result = refCall("add", top, refCall("log", total))
			for i := range result.places {
				if !top.at(i).finite() {
					(*result.store)[i] = top.at(i)
				}
			}
		}
	}
	return refNew(t, result.shape, func(i int) refValue { return t.rounded(result.at(i), 1) })
}

func (a *refArray) cumSum(axis int) *refArray {
	t := a.t.summed()
	result := a.as(t).copied()
	moved, _, length := result.rows([]int{axis})
	var sum refAccumulator
	for i, place := range moved.places {
		if i%length == 0 {
			sum = refAccumulator{}
		}
		sum.add((*result.store)[place])
		(*result.store)[place] = sum.result(t)
	}
	return result
}

func refConcat(axis int, parts ...*refArray) *refArray {
	t, shape, start := refPromote(parts[0].t, parts[1].t), slices.Clone(parts[0].shape), 0
	shape[axis] += parts[1].shape[axis]
	result := refNew(t, shape, func(int) refValue { return refValue{} })
	for _, part := range parts {
		result.pick(axis, refRange(start, start+part.shape[axis], 1)).set(part.as(t))
		start += part.shape[axis]
	}
	return result
}

// set takes a source of the same shape and type, which does not overlap.
func (a *refArray) set(from *refArray) {
	for i, place := range a.places {
		(*a.store)[place] = from.at(i)
	}
}

package array_test

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kiln/kiln/array"
)

// These are the moves of a random program that make views, move elements, write and free.

func (g *refGenerator) transpose(v *refVariable, order []int) *refVariable {
	return g.method(v, "Transpose("+refList(order)+")",
		func(a *refArray) *refArray { return a.transpose(order) }, func(a *array.Array) *array.Array { return a.Transpose(order...) })
}

func (g *refGenerator) slice(v *refVariable, axis, start, end int) *refVariable {
	return g.method(v, fmt.Sprintf("Slice(%d, %d, %d)", axis, start, end),
		func(a *refArray) *refArray { return a.pick(axis, refRange(start, end, 1)) },
		func(a *array.Array) *array.Array { return a.Slice(axis, start, end) })
}

func (g *refGenerator) step(v *refVariable, axis, step int) *refVariable {
	places := refRange(0, v.shape[axis], step)
	if step < 0 {
		places = refRange(v.shape[axis]-1, -1, step)
	}
	return g.method(v, fmt.Sprintf("Step(%d, %d)", axis, step),
		func(a *refArray) *refArray { return a.pick(axis, places) }, func(a *array.Array) *array.Array { return a.Step(axis, step) })
}

func (g *refGenerator) reshape(v *refVariable) {
	var shape []int
	for _, size := range v.shape {
		switch factor := refChoose(g, 1, 2, 3, 4); {
		case len(shape) > 0 && g.oneIn(2):
			shape[len(shape)-1] *= size
		case size%factor == 0 && len(shape) < 5:
			shape = append(shape, size/factor, factor)
		default:
			shape = append(shape, size)
		}
	}
	if g.oneIn(4) {
		slices.Reverse(shape)
	}
	result := g.method(v, "Reshape("+refList(shape)+")",
		func(a *refArray) *refArray { return a.reshape(shape) }, func(a *array.Array) *array.Array { return a.Reshape(shape...) })
	for i, place := range v.places {
		result.maybeCopy = result.maybeCopy || place != v.places[0]+i
	}
}

func (g *refGenerator) broadcast(v *refVariable) {
	shape := slices.Clone(v.shape)
	if i := slices.Index(shape, 1); i >= 0 {
		shape[i] = 3
	} else {
		shape = slices.Insert(shape, 0, 2)
	}
	if refCount(shape) <= max(refCount(g.shape), 2000) {
		g.method(v, "Broadcast("+refList(shape)+")", func(a *refArray) *refArray { return a.broadcast(shape) },
			func(a *array.Array) *array.Array { return a.Broadcast(shape...) }).readOnly = true
	}
}

func (g *refGenerator) view() {
	v := g.variable()
	if len(v.shape) == 0 {
		g.broadcast(v)
		return
	}
	axis := g.IntN(len(v.shape))
	size := v.shape[axis]
	switch start := g.IntN(size/2 + 1); g.IntN(6) {
	case 0:
		g.transpose(v, g.Perm(len(v.shape)))
	case 1:
		g.slice(v, axis, start, size-g.IntN(size/2+1))
	case 2:
		g.step(v, axis, refChoose(g, -1, 2, -3))
	case 3:
		g.reshape(v)
	case 4:
		g.broadcast(v)
	case 5:
		if size > 0 {
			shape := slices.Delete(slices.Clone(v.shape), axis, axis+1)
			g.method(v, fmt.Sprintf("Index(%d, %d)", axis, start), func(a *refArray) *refArray { return a.pick(axis, []int{start}).reshape(shape) },
				func(a *array.Array) *array.Array { return a.Index(axis, start) })
		}
	}
}

// gather copies, takes, joins or counts.
func (g *refGenerator) gather() {
	v := g.variable()
	if len(v.shape) == 0 || g.oneIn(6) {
		g.method(v, "Copy()", (*refArray).copied, (*array.Array).Copy)
		return
	}
	axis := g.IntN(len(v.shape))
	size := v.shape[axis]
	switch g.IntN(3) {
	case 0:
		shape := refChoose(g, nil, []int{size}, []int{2, size / 2}, []int{min(size, 3)})
		if size == 0 {
			return
		}
		places := make([]int, refCount(shape))
		indices := g.upload(refInt64, shape, func(i int) refValue {
			places[i] = g.IntN(size)
			return refValue{n: uint64(places[i] - size*g.IntN(2))}
		})
		g.live = g.live[:len(g.live)-1]
		taken := slices.Concat(v.shape[:axis], shape, v.shape[axis+1:])
		g.call("take", []*refVariable{v, indices}, []array.Operand{axis},
			func(args []*refArray) *refArray { return args[0].pick(axis, places).copied().reshape(taken) })
	case 1:
		other := v
		if shape := slices.Clone(v.shape); g.IntN(3) > 0 {
			shape[axis] = g.IntN(min(size, 4) + 1)
			other = g.input(shape, refChoose(g, v.t, v.t, refFloat32))
		}
		g.call("concat", refChoose(g, []*refVariable{v, other}, []*refVariable{other, v}), []array.Operand{axis},
			func(args []*refArray) *refArray { return refConcat(axis, args...) })
	case 2:
		last := v.shape[len(v.shape)-1]
		counted := g.define(fmt.Sprintf("array.Arange(dev, 0, %d, 1)", last), nil,
			func([]*refArray) *refArray {
				return refNew(refInt64, []int{last}, func(i int) refValue { return refValue{n: uint64(i)} })
			},
			func(at *array.Scope, _ []*array.Array) *array.Array { return array.Arange(at, 0, last, 1) })
		if v.t != refUint64 {
			g.apply("add", v, counted)
		}
	}
}

// source returns what may be written to a target, which is often made from the target itself.
func (g *refGenerator) source(to *refVariable) *refVariable {
	from := to
	switch rank := len(to.shape); {
	case rank == 0 || g.oneIn(3):
		from = g.partner(to.shape, true)
	case rank > 1 && to.shape[0] == to.shape[1]:
		from = g.transpose(to, append([]int{1, 0}, refRange(2, rank, 1)...))
	case g.oneIn(2):
		from = g.step(to, g.IntN(rank), -1)
	case g.oneIn(2):
		from = g.reduce("sum", to, g.axes(to), true)
	}
	if from.t != refBool && g.oneIn(2) {
		from = g.apply("square", from)
	}
	if from.t != to.t && (!from.t.float() || !to.t.float()) {
		from = g.convert(from, to.t)
	}
	return from
}

// write assigns to one or two arrays, which share no memory.
func (g *refGenerator) write() {
	var operands []*refVariable
	var modes []array.Mode
	var words []string
	for range 1 + g.IntN(2) {
		to := refChoose(g, g.live...)
		if to.readOnly || to.maybeCopy || len(operands) > 0 && operands[0].store == to.store {
			continue
		}
		var from *refVariable
		if len(to.shape) > 0 && to.shape[0] > 1 && g.oneIn(3) { // The two overlap, one row apart.
			whole, size, up := to, to.shape[0], g.IntN(2)
			to, from = g.slice(whole, 0, up, size-1+up), g.slice(whole, 0, 1-up, size-up)
		} else {
			from = g.source(to)
		}
		mode := refChoose(g, "Write", "Write", "Write", "Add", "Add", "Add", "Skip")
		if to.t == refBool {
			mode = "Write"
		}
		operands, modes = append(operands, to, from), append(modes, map[string]array.Mode{"Write": array.Write, "Add": array.Add, "Skip": array.Skip}[mode])
		words = append(words, fmt.Sprintf("array.Assignment{To: %v, From: %v, Mode: array.%s}", to, from, mode))
	}
	if len(operands) == 0 {
		return
	}
	g.add(refAssignment(modes, "array.Assign(ctx, "+strings.Join(words, ", ")+")"), operands)
	for pair := range slices.Chunk(operands, 2) {
		g.live = slices.DeleteFunc(g.live, func(v *refVariable) bool { return v.maybeCopy && v.store == pair[0].store })
		g.live = append(g.live, pair[0])
	}
}

// refAssignment is a step whose operands are a target and a source for each mode.
func refAssignment(modes []array.Mode, text string) refStep {
	return refStep{
		text: text,
		want: func(args []*refArray) *refArray {
			values := make([]*refArray, len(modes))
			for i, mode := range modes {
				to := args[2*i]
				if values[i] = args[2*i+1].as(to.t).broadcast(to.shape).copied(); mode == array.Add {
					values[i] = refCall("add", to, values[i])
				}
			}
			for i, mode := range modes {
				if mode != array.Skip {
					args[2*i].set(values[i])
				}
			}
			return nil
		},
		do: func(_ *refTally, _ []*refArray, args []*array.Array) error {
			var list []array.Assignment
			for i, mode := range modes {
				list = append(list, array.Assignment{To: args[2*i], From: args[2*i+1], Mode: mode})
			}
			return array.Assign(context.Background(), list...)
		},
	}
}

func (g *refGenerator) together(list []*refVariable) {
	g.add(refStep{
		text: "array.Eval(ctx, " + strings.Join(refEach(list, (*refVariable).String), ", ") + ")",
		do: func(tally *refTally, _ []*refArray, args []*array.Array) error {
			if err := tally.explain(args...); err != nil {
				return err
			}
			return array.Eval(context.Background(), args...)
		},
	}, list)
}

func (g *refGenerator) read(v *refVariable) {
	g.add(refStep{
		text: fmt.Sprintf("array.Values[%v](%v)", v.t.Type, v),
		do: func(tally *refTally, want []*refArray, got []*array.Array) error {
			return tally.compare(want[0], got[0])
		},
	}, []*refVariable{v})
}

func (g *refGenerator) evaluate() {
	if g.oneIn(2) {
		g.read(g.variable())
	} else {
		g.together([]*refVariable{g.variable(), g.variable()})
	}
}

// close frees an array that others may have been built from.
func (g *refGenerator) close() {
	v := refChoose(g, g.live...)
	if v.store == g.live[len(g.live)-1].store {
		return
	}
	g.add(refStep{text: v.String() + ".Close()", do: func(_ *refTally, _ []*refArray, args []*array.Array) error {
		args[0].Close()
		return nil
	}}, []*refVariable{v})
	g.live = slices.DeleteFunc(g.live, func(other *refVariable) bool { return other.store == v.store })
}

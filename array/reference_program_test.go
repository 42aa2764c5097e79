package array_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/kiln/kiln/array"
)

// refVariable is an array that a program may still use.
type refVariable struct {
	id int
	*refArray
	// readOnly marks a broadcast, and maybeCopy a reshape that need not be a view.
	readOnly, maybeCopy bool
}

func (v *refVariable) String() string { return fmt.Sprint("v", v.id) }

// refGenerator writes a random program around one shape, and runs the reference to learn its shapes and types.
type refGenerator struct {
	*rand.Rand
	shape []int
	t     *refType
	// special is the chance of an element's being NaN, infinite or extreme.
	special float64
	live    []*refVariable
	steps   []refStep
	wanted  refResults
}

func refChoose[T any](g *refGenerator, list ...T) T { return list[g.IntN(len(list))] }

func (g *refGenerator) oneIn(n int) bool { return g.IntN(n) == 0 }

// refGenerate makes a program whose arrays have up to about limit elements.
func refGenerate(seed uint64, limit int) []refStep {
	g := &refGenerator{Rand: rand.New(rand.NewPCG(seed, 5)), wanted: refResults{}}
	full := seed%8 == 0
	g.shape, g.t = g.newShape(limit, full), refChoose(g, refFloat32, refFloat32, refFloat64, refChoose(g, refTypes...), refChoose(g, refTypes...))
	if g.oneIn(4) {
		g.special = refChoose(g, 0.1, 2/float64(refCount(g.shape)+20))
	}
	g.input(g.shape, g.t)
	moves := []func(){
		g.function, g.function, g.function, g.function, g.function, g.where, g.cast, g.reduction, g.reduction, g.reduction,
		g.alongAxis, g.fromPrimitives, g.view, g.view, g.gather, g.write, g.evaluate, g.close,
	}
	count := 1 + g.IntN(9)
	if full {
		refChoose(g, g.reduction, g.reduction, g.alongAxis, g.fromPrimitives, g.function)()
		count = g.IntN(3)
	}
	for range count {
		refChoose(g, moves...)()
	}
	results := []*refVariable{g.live[len(g.live)-1]}
	for range g.IntN(3) {
		results = append(results, g.variable())
	}
	if g.oneIn(2) {
		g.together(results)
	}
	for _, v := range results {
		g.read(v)
	}
	return g.steps
}

// newShape is mostly small. The others are long in one direction or two, which takes other kernels.
// A full one is such, and has at least half of limit elements.
func (g *refGenerator) newShape(limit int, full bool) []int {
	small := func() int { return refChoose(g, 1, 2, 2, 3, 3, 4, 5, 7, 8) }
	middling := func() int { return refChoose(g, 16, 31, 32, 33, 64, 100, 127, 128, 257, 1+g.IntN(300)) }
	kind, share := g.IntN(12), math.Exp2(-4-4*g.Float64())
	if full {
		kind, share = g.IntN(3), math.Exp2(-g.Float64())
	}
	filled := func(others int) int {
		n := max(1, int(float64(limit/others)*share))
		return refChoose(g, n, max(n&^3, 4), cmp.Or(n&^1023, n))
	}
	var shape []int
	switch kind {
	case 0:
		shape = []int{refChoose(g, 1, small(), small())}
		shape = append(shape, filled(shape[0]))
	case 1:
		shape = []int{refChoose(g, middling(), middling(), 1024+g.IntN(2)*g.IntN(4000))}
		shape = append(shape, filled(shape[0]))
	case 2:
		shape = []int{small(), refChoose(g, small(), middling())}
		shape = append(shape, filled(shape[0]*shape[1]))
	case 3, 4:
		shape = []int{middling(), small(), small()}[:1+g.IntN(3)]
	default:
		for rank := g.IntN(7); len(shape) < rank; {
			if shape = append(shape, small()); refCount(shape) > 600 {
				shape[len(shape)-1] = 1
			}
		}
		if len(shape) > 0 && g.oneIn(12) {
			shape[0] = 0
		}
	}
	g.Shuffle(len(shape), func(i, j int) { shape[i], shape[j] = shape[j], shape[i] })
	return shape
}

func refList(list []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(list), "[]"), " ", ", ")
}

// define adds a step that makes an array from others, in the reference and on the device.
func (g *refGenerator) define(text string, from []*refVariable,
	want func(args []*refArray) *refArray, got func(at *array.Scope, args []*array.Array) *array.Array,
) *refVariable {
	v := &refVariable{id: len(g.steps)}
	g.add(refStep{want: want, got: got}, from)
	v.refArray = g.wanted[v.id]
	g.steps[v.id].text = fmt.Sprintf("%v := %s // %v%v", v, text, v.t.Type, v.shape)
	if len(from) > 0 && from[0].store == v.store {
		v.readOnly, v.maybeCopy = from[0].readOnly, from[0].maybeCopy
	}
	g.live = append(g.live, v)
	return v
}

func (g *refGenerator) add(s refStep, from []*refVariable) {
	s.id, s.from = len(g.steps), refEach(from, func(v *refVariable) int { return v.id })
	g.steps = append(g.steps, s)
	g.wanted.run(s)
}

// method defines a method's result.
func (g *refGenerator) method(v *refVariable, text string, want func(*refArray) *refArray, got func(*array.Array) *array.Array) *refVariable {
	return g.define(fmt.Sprint(v, ".", text), []*refVariable{v},
		func(args []*refArray) *refArray { return want(args[0]) }, func(_ *array.Scope, args []*array.Array) *array.Array { return got(args[0]) })
}

// call defines a function of arrays, followed by plain numbers.
func (g *refGenerator) call(name string, from []*refVariable, numbers []array.Operand, want func(args []*refArray) *refArray) *refVariable {
	words := append(refEach(from, (*refVariable).String), refEach(numbers, func(x array.Operand) string { return fmt.Sprint(x) })...)
	return g.define(fmt.Sprintf("array.Call(dev, %q, %s)", name, strings.Join(words, ", ")), from, want,
		func(at *array.Scope, args []*array.Array) *array.Array {
			return array.Call(at, name, append(refEach(args, func(a *array.Array) array.Operand { return a }), numbers...)...)
		})
}

// variable favours the latest, so that chains grow.
func (g *refGenerator) variable() *refVariable {
	if g.oneIn(3) {
		return refChoose(g, g.live...)
	}
	return g.live[len(g.live)-1]
}

func (g *refGenerator) element(t *refType, coarse bool) refValue {
	special := g.Float64() < g.special
	switch {
	case t.float() && special:
		x := refChoose(g, math.NaN(), math.Inf(1), math.Inf(-1), math.Inf(-1), 0, math.Copysign(0, -1), t.tiny, t.largest, 1e4, -200)
		return refValue{x: t.round(x)}
	case t.float() && coarse:
		return refValue{x: float64(g.IntN(41)-16) / 8}
	case t.float():
		return refValue{x: t.round(g.NormFloat64() + 0.5)}
	case special:
		return t.wrap(refChoose[uint64](g, 0, math.MaxUint64, 1<<(t.bits-1), 1<<(t.bits-1)-1))
	case coarse:
		return t.wrap(uint64(g.IntN(12)))
	}
	return t.wrap(uint64(int64(g.Uint64()) >> g.IntN(64)))
}

func (g *refGenerator) upload(t *refType, shape []int, element func(int) refValue) *refVariable {
	data := refNew(t, shape, element)
	values := strings.Join(refEach((*data.store)[:min(len(data.places), 12)], t.format), ", ")
	if len(data.places) > 12 {
		values += ", ..."
	}
	return g.define(fmt.Sprintf("array.From(dev, []%v{%s}).Reshape(%s)", t.Type, values, refList(shape)), nil,
		func([]*refArray) *refArray { return data.copied() },
		func(at *array.Scope, _ []*array.Array) *array.Array { return t.upload(at, *data.store, shape) })
}

// input makes an array of a shape, as it is stored or as a view of another.
func (g *refGenerator) input(shape []int, t *refType) *refVariable {
	if len(shape) == 0 || g.IntN(5) < 3 {
		coarse := g.oneIn(2)
		return g.upload(t, shape, func(int) refValue { return g.element(t, coarse) })
	}
	stored, axis := slices.Clone(shape), g.IntN(len(shape))
	switch g.IntN(3) {
	case 0:
		order := g.Perm(len(shape))
		for i, from := range order {
			stored[from] = shape[i]
		}
		return g.transpose(g.input(stored, t), order)
	case 1:
		start := refChoose(g, 0, 1, 3, 4)
		stored[axis] += start + refChoose(g, 0, 1, 4)
		return g.slice(g.input(stored, t), axis, start, start+shape[axis])
	}
	step := refChoose(g, -1, -1, 2, -2, 3)
	if refCount(shape) > 10_000 {
		step = -1
	}
	stored[axis] *= max(step, -step)
	return g.step(g.input(stored, t), axis, step)
}

// partner returns an old or a new array that broadcasts with a shape; if within is set, to that shape.
func (g *refGenerator) partner(shape []int, within bool) *refVariable {
	for range 2 * g.IntN(3) {
		v := refChoose(g, g.live...)
		both, ok := refBroadcast(shape, v.shape)
		if ok && (slices.Equal(both, shape) || !within && refCount(both) <= max(refCount(g.shape), 2000)) {
			return v
		}
	}
	if shape = slices.Clone(shape); g.oneIn(2) {
		shape = shape[g.IntN(len(shape)+1):]
		for i := range shape {
			shape[i] = refChoose(g, shape[i], shape[i], 1)
		}
	}
	return g.input(shape, refChoose(g, g.t, g.t, g.t, refChoose(g, refTypes...)))
}

func refArrays(list []*refVariable) []*refArray {
	return refEach(list, func(v *refVariable) *refArray { return v.refArray })
}

func (g *refGenerator) apply(name string, args ...*refVariable) *refVariable {
	return g.call(name, args, nil, func(args []*refArray) *refArray { return refCall(name, args...) })
}

var refFunctionNames = slices.Sorted(maps.Keys(refFunctions))

func (g *refGenerator) function() {
	f, args := refFunctions[refChoose(g, "add", "mul", "sub", refChoose(g, refFunctionNames...))], []*refVariable{g.variable()}
	if g.oneIn(2) {
		f = refFunctions[refChoose(g, refFunctionNames...)]
	}
	if x := args[0]; f.arity == 2 && x.t != refBool && g.oneIn(3) {
		fraction := refChoose(g, 0.1, -1.5, 2.25)
		number, scalar := array.Operand(fraction), refScalar(x.t.floating(), fraction)
		if g.oneIn(2) {
			n := g.IntN(5)
			number, scalar = n, refScalar(x.t, float64(n))
		}
		if t, _ := f.types(scalar.t); t != nil {
			g.call(f.name, args, []array.Operand{number}, func(args []*refArray) *refArray { return refCall(f.name, args[0], scalar) })
		}
		return
	}
	for len(args) < f.arity {
		args = append(args, g.partner(args[0].shape, len(args) > 1))
	}
	if f.arity == 3 { // Promotion is not associative, so the bounds share a type.
		args[2] = g.convert(args[2], args[1].t)
	}
	if f.arity == 2 && g.oneIn(2) {
		slices.Reverse(args)
	}
	common, _ := refCommon(refArrays(args)...)
	if t, _ := f.types(common); t != nil {
		g.apply(f.name, args...)
	}
}

func (g *refGenerator) where() {
	x := g.variable()
	condition, y := g.partner(x.shape, true), g.partner(x.shape, true)
	if refPromote(x.t, condition.t) != nil && refPromote(x.t, y.t) != nil {
		g.call("where", []*refVariable{g.apply("lt", condition, x), x, y}, nil,
			func(args []*refArray) *refArray { return refWhere(args[0], args[1], args[2]) })
	}
}

func (g *refGenerator) convert(v *refVariable, t *refType) *refVariable {
	return g.method(v, "Cast(array."+t.name+")", func(a *refArray) *refArray { return a.cast(t) }, func(a *array.Array) *array.Array { return a.Cast(t.Type) })
}

func (g *refGenerator) cast() { g.convert(g.variable(), refChoose(g, refTypes...)) }

// axes chooses at least one, if there is any.
func (g *refGenerator) axes(v *refVariable) []int {
	rank := len(v.shape)
	if refCount(v.shape) > 2000 && g.oneIn(3) {
		return []int{slices.Index(v.shape, slices.Max(v.shape))}
	}
	count := min(rank, refChoose(g, 1, 1, 1, 2, 1+g.IntN(rank+1)))
	return slices.Sorted(slices.Values(g.Perm(rank)[:count]))
}

func (v *refVariable) emptyAlong(axes []int) bool {
	return slices.ContainsFunc(axes, func(axis int) bool { return v.shape[axis] == 0 })
}

func (g *refGenerator) reduce(name string, v *refVariable, axes []int, keep bool) *refVariable {
	numbers := refEach(axes, func(axis int) array.Operand { return axis - len(v.shape)*g.IntN(2) })
	var dropped []int
	for axis, size := range v.shape {
		if !slices.Contains(axes, axis) {
			dropped = append(dropped, size)
		}
	}
	result := g.call(name, []*refVariable{v}, numbers, func(args []*refArray) *refArray { return args[0].reduce(name, axes).reshape(dropped) })
	if !keep {
		return result
	}
	kept := slices.Clone(v.shape)
	for _, axis := range axes {
		kept[axis] = 1
	}
	return g.method(result, "Keep()", func(a *refArray) *refArray { return a.reshape(kept) }, (*array.Array).Keep)
}

func (g *refGenerator) reduction() {
	v := g.variable()
	axes := g.axes(v)
	name := refChoose(g, "sum", "sum", "sum", "prod", "nansum", "mean", "any", "all", "var", "std", "norm", "max", "min", "argmax", "argmin", "logsumexp")
	if v.emptyAlong(axes) && (strings.Contains(name, "max") || strings.Contains(name, "min") || name == "logsumexp") {
		return
	}
	if name == "norm" {
		axes = axes[:min(len(axes), 1)]
	}
	keep := g.IntN(3) > 0
	result := g.reduce(name, v, axes, keep)
	if common, _ := refCommon(v.refArray, result.refArray); keep && common != nil && common != refBool && g.oneIn(2) {
		g.apply(refChoose(g, "sub", "mul", "ge"), v, result)
	}
}

func (g *refGenerator) alongAxis() {
	v, name := g.variable(), refChoose(g, "softmax", "log_softmax", "layer_norm", "cumsum")
	if axes := g.axes(v); len(axes) > 0 && !v.emptyAlong(axes) {
		g.call(name, []*refVariable{v}, []array.Operand{axes[0]}, func(args []*refArray) *refArray {
			if name == "cumsum" {
				return args[0].cumSum(axes[0])
			}
			return args[0].composite(name, axes[:1])
		})
	}
}

// fromPrimitives writes the forms for which the scheduler has better algorithms.
func (g *refGenerator) fromPrimitives() {
	x := g.variable()
	switch axes := g.axes(x); {
	case x.emptyAlong(axes) || x.t == refBool:
	case g.oneIn(2):
		e := g.apply("exp", g.apply("sub", x, g.reduce("max", x, axes, true)))
		g.apply("div", e, g.reduce("sum", e, axes, true))
	default:
		d := g.apply("sub", x, g.reduce("mean", x, axes, true))
		g.apply("div", d, g.apply("sqrt", g.reduce(refChoose(g, "sum", "mean"), g.apply("mul", d, d), axes, true)))
	}
}

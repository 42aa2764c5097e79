package array_test

import (
	"math"
	"slices"
)

// refFunction is an element-wise function. It takes the kinds of number for which it has a form;
// with toFloat, integers become float32.
type refFunction struct {
	name    string
	arity   int
	float   func(x, y, z float64) float64
	integer func(t *refType, m, n, k uint64) uint64
	ulps    float64
	// float is monotonic in each argument on either side of 0, unless these say otherwise.
	breaksAtZero, periodic, rough bool
	toFloat, takesBool, givesBool bool
}

func refUnary(name string, ulps float64, f func(float64) float64) refFunction {
	return refFunction{name: name, arity: 1, ulps: ulps, toFloat: true, float: func(x, _, _ float64) float64 { return f(x) }}
}

func refRounding(name string, f func(float64) float64) refFunction {
	r := refUnary(name, 0, f)
	r.toFloat, r.integer = false, func(_ *refType, m, _, _ uint64) uint64 { return m }
	return r
}

func refBinary(name string, f func(x, y float64) float64, g func(t *refType, m, n uint64) uint64) refFunction {
	r := refFunction{name: name, arity: 2, toFloat: g == nil}
	if f != nil {
		r.float = func(x, y, _ float64) float64 { return f(x, y) }
	}
	if g != nil {
		r.integer = func(t *refType, m, n, _ uint64) uint64 { return g(t, m, n) }
	}
	return r
}

func refComparison(name string, f func(x, y float64) bool, g func(t *refType, m, n uint64) bool) refFunction {
	r := refBinary(name, func(x, y float64) float64 { return float64(refTruth(f(x, y)).n) },
		func(t *refType, m, n uint64) uint64 { return refTruth(g(t, m, n)).n })
	r.takesBool, r.givesBool, r.rough = true, true, name == "eq" || name == "ne"
	return r
}

func (t *refType) larger(m, n uint64) uint64 {
	if t.less(m, n) {
		return n
	}
	return m
}

func (t *refType) smaller(m, n uint64) uint64 { return m ^ n ^ t.larger(m, n) }

func (t *refType) quotient(m, n uint64) uint64 {
	switch {
	case n == 0:
		return 0
	case t.signed:
		return uint64(int64(m) / int64(n))
	}
	return m / n
}

func (t *refType) floorQuotient(m, n uint64) uint64 {
	q := t.quotient(m, n)
	return q - refTruth(n != 0 && q*n != m && t.less(m, 0) != t.less(n, 0)).n
}

// refLog scales subnormals, for which math.Log is wrong on some processors.
func refLog(x float64) float64 {
	if 0 < x && x < 0x1p-1000 {
		return math.Log(x*0x1p100) - 100*math.Ln2
	}
	return math.Log(x)
}

var refFunctions = func() map[string]*refFunction {
	type ints = *refType
	table := map[string]*refFunction{}
	for _, f := range []refFunction{
		refBinary("add", func(x, y float64) float64 { return x + y }, func(_ ints, m, n uint64) uint64 { return m + n }),
		refBinary("sub", func(x, y float64) float64 { return x - y }, func(_ ints, m, n uint64) uint64 { return m - n }),
		refBinary("mul", func(x, y float64) float64 { return x * y }, func(_ ints, m, n uint64) uint64 { return m * n }),
		refBinary("div", func(x, y float64) float64 { return x / y }, ints.quotient),
		refBinary("floor_divide", nil, ints.floorQuotient),
		refBinary("mod", nil, func(t ints, m, n uint64) uint64 { return min(n, 1) * (m - n*t.floorQuotient(m, n)) }),
		refBinary("fmod", math.Mod, func(t ints, m, n uint64) uint64 { return min(n, 1) * (m - n*t.quotient(m, n)) }),
		refBinary("maximum", func(x, y float64) float64 { return max(x, y) }, ints.larger),
		refBinary("minimum", func(x, y float64) float64 { return min(x, y) }, ints.smaller),
		refBinary("bitwise_and", nil, func(_ ints, m, n uint64) uint64 { return m & n }),
		refBinary("bitwise_or", nil, func(_ ints, m, n uint64) uint64 { return m | n }),
		refBinary("bitwise_xor", nil, func(_ ints, m, n uint64) uint64 { return m ^ n }),
		refBinary("hypot", math.Hypot, nil),
		refComparison("lt", func(x, y float64) bool { return x < y }, ints.less),
		refComparison("ge", func(x, y float64) bool { return x >= y }, func(t ints, m, n uint64) bool { return !t.less(m, n) }),
		refComparison("eq", func(x, y float64) bool { return x == y }, func(_ ints, m, n uint64) bool { return m == n }),
		refComparison("ne", func(x, y float64) bool { return x != y }, func(_ ints, m, n uint64) bool { return m != n }),
		{name: "neg", arity: 1, float: func(x, _, _ float64) float64 { return -x }, integer: func(_ ints, m, _, _ uint64) uint64 { return -m }},
		{name: "square", arity: 1, float: func(x, _, _ float64) float64 { return x * x }, integer: func(_ ints, m, _, _ uint64) uint64 { return m * m }},
		{
			name: "abs", arity: 1, float: func(x, _, _ float64) float64 { return math.Abs(x) },
			integer: func(t ints, m, _, _ uint64) uint64 { return m - 2*m*refTruth(t.less(m, 0)).n },
		},
		{
			name: "relu", arity: 1, float: func(x, _, _ float64) float64 { return max(x, 0) },
			integer: func(t ints, m, _, _ uint64) uint64 { return t.larger(m, 0) },
		},
		{
			name: "clip", arity: 3, float: func(x, low, high float64) float64 { return min(max(x, low), high) },
			integer: func(t ints, m, low, high uint64) uint64 { return t.smaller(t.larger(m, low), high) },
		},
		refRounding("floor", math.Floor), refRounding("round", math.Round), refRounding("rint", math.RoundToEven),
		refUnary("sqrt", 0, math.Sqrt), refUnary("exp", 2, math.Exp), refUnary("log1p", 2, math.Log1p), refUnary("tanh", 2, math.Tanh),
		refUnary("log", 2, refLog), refUnary("atan", 2, math.Atan), refUnary("erf", 8, math.Erf),
		refUnary("sin", 2, math.Sin), refUnary("cos", 2, math.Cos),
		refUnary("sigmoid", 8, func(x float64) float64 { return math.Exp(min(x, 0)) / (1 + math.Exp(-math.Abs(x))) }),
	} {
		table[f.name] = &f
	}
	table["div"].breaksAtZero, table["fmod"].rough, table["hypot"].ulps = true, true, 2
	table["sin"].periodic, table["cos"].periodic = true, true
	for _, name := range []string{"bitwise_and", "bitwise_or", "bitwise_xor"} {
		table[name].takesBool = true
	}
	return table
}()

// types returns the type that operands of type t are converted to and that of the result, or nil if f does not take t.
func (f *refFunction) types(t *refType) (operands, result *refType) {
	switch {
	case t == nil || t.float() && f.float == nil:
		return nil, nil
	case f.toFloat:
		return t.floating(), t.floating()
	case f.givesBool:
		return t, refBool
	case t == refBool && !f.takesBool:
		return nil, nil
	}
	return t, t
}

// apply takes operands of type t.
func (f *refFunction) apply(t *refType, args [3]refValue) refValue {
	switch {
	case slices.ContainsFunc(args[:], refValue.unknown):
		return refUnknown
	case !t.float():
		return t.wrap(f.integer(t, args[0].n, args[1].n, args[2].n))
	case !f.givesBool:
		return t.rounded(f.image(args), f.ulps)
	}
	if v := f.image(args); v.err == 0 {
		return refTruth(v.x != 0)
	}
	return refUnknown
}

// image holds the function's exact value at every choice of arguments that is allowed.
func (f *refFunction) image(args [3]refValue) refValue {
	exact := args[0].err+args[1].err+args[2].err == 0
	switch middle := f.float(args[0].x, args[1].x, args[2].x); {
	case f.periodic && args[0].finite():
		// Package math bounds only the absolute error near a zero.
		return refValue{x: middle, err: args[0].err + 0x1p-51}
	case exact && f.ulps > 0 && math.IsInf(middle, 0) && args[0].finite() && args[0].x > 0:
		return refUnknown // The two may overflow a little apart.
	case exact:
		return refValue{x: middle}
	case f.rough:
		return refUnknown
	}
	var points [3][]float64
	var room [3][3]float64
	for i, arg := range args {
		low, high := arg.bounds()
		if points[i] = append(room[i][:0], low); arg.err > 0 {
			points[i] = append(points[i], high)
		}
		if arg.err > 0 && low <= 0 && 0 <= high {
			if f.breaksAtZero && (i == 1 || args[1].x == 0 || !args[1].finite()) {
				return refUnknown
			}
			points[i] = append(points[i], 0)
		}
	}
	return f.hull(points)
}

func (f *refFunction) hull(points [3][]float64) refValue {
	low, high, numbers := math.Inf(1), math.Inf(-1), 0
	for _, x := range points[0] {
		for _, y := range points[1] {
			for _, z := range points[2] {
				v := f.float(x, y, z)
				low, high = min(low, v), max(high, v)
				numbers += int(refTruth(!math.IsNaN(v)).n)
			}
		}
	}
	v := refBetween(low, high)
	switch {
	case math.IsNaN(low) && numbers > 0:
		return refUnknown
	case v.err == 0 && v.finite() && !f.givesBool:
		v.err = math.SmallestNonzeroFloat64 // Ends that agree may have been rounded.
	}
	return v
}

// refReductions reduce values of the result's type, or for the extremes of their own.
var refReductions = map[string]func(t *refType, values []refValue) refValue{
	"sum": refSum, "prod": refProduct, "mean": refMean,
	"max":    func(t *refType, values []refValue) refValue { v, _ := refExtreme(t, values, 1); return v },
	"min":    func(t *refType, values []refValue) refValue { v, _ := refExtreme(t, values, -1); return v },
	"argmax": func(t *refType, values []refValue) refValue { _, i := refExtreme(t, values, 1); return i },
	"argmin": func(t *refType, values []refValue) refValue { _, i := refExtreme(t, values, -1); return i },
	"any":    func(_ *refType, values []refValue) refValue { return refTruth(slices.Contains(values, refTruth(true))) },
	"all": func(_ *refType, values []refValue) refValue {
		return refTruth(!slices.Contains(values, refTruth(false)))
	},
	"nansum": func(t *refType, values []refValue) refValue {
		return refSum(t, slices.DeleteFunc(values, func(v refValue) bool { return math.IsNaN(v.x) }))
	},
}

// refAccumulator adds. Multiples of 1/64 that are small enough must add up exactly, in any order.
// Otherwise the error is bounded by a number of roundings that does not grow with the length.
type refAccumulator struct {
	sum                         refValue
	count, lost, size, infinite float64
	inexact                     bool
}

func (a *refAccumulator) add(v refValue) {
	if a.count++; !v.finite() {
		a.infinite += v.x
		a.sum.err += v.err
		return
	}
	next := a.sum.x + v.x
	part := next - a.sum.x
	a.lost += (a.sum.x - (next - part)) + (v.x - part)
	a.sum, a.size = refValue{next, a.sum.err + v.err, a.sum.n + v.n}, a.size+math.Abs(v.x)+v.err
	a.inexact = a.inexact || v.err > 0 || v.x*64 != math.Floor(v.x*64)
}

// total is a float sum before its last rounding.
func (a *refAccumulator) total(t *refType) refValue {
	switch {
	case a.sum.unknown() || !(a.size < t.computed().largest/2):
		return refUnknown
	case a.infinite != 0:
		return refValue{x: a.infinite}
	}
	return refValue{x: a.sum.x + a.lost, err: a.sum.err + (min(a.count, 32)+4)*t.computed().epsilon*a.size}
}

func (a *refAccumulator) result(t *refType) refValue {
	switch {
	case !t.float():
		return a.sum
	case !a.inexact && a.infinite == 0 && a.size*64*t.computed().epsilon < 1 && a.sum.x != 0: // A zero may have either sign.
		return t.rounded(a.sum, 0)
	}
	return t.rounded(a.total(t), 1)
}

func refAccumulate(values []refValue) *refAccumulator {
	a := new(refAccumulator)
	for _, v := range values {
		a.add(v)
	}
	return a
}

func refSum(t *refType, values []refValue) refValue { return refAccumulate(values).result(t) }

func refMean(t *refType, values []refValue) refValue {
	v, n := refAccumulate(values).total(t), float64(len(values))
	return t.rounded(refValue{x: v.x / n, err: v.err / max(n, 1)}, 1)
}

func refProduct(t *refType, values []refValue) refValue {
	v, growth, shrinkage, relative := refValue{x: 1, n: 1}, 1.0, 1.0, 0.0
	for _, each := range values {
		v.x, v.n = v.x*each.x, v.n*each.n
		if size := math.Abs(each.x); each.finite() && (size > 0 || each.err > 0) {
			growth, shrinkage, relative = growth*max(size, 1), shrinkage*min(size, 1), relative+each.err/size+2*t.computed().epsilon
		}
	}
	switch inner := t.computed(); {
	case !t.float():
		return refValue{n: v.n}
	case !(relative < 0.5) || growth > inner.largest/4 || shrinkage < 4*inner.tiny/inner.epsilon:
		return refUnknown // Some order overflows or underflows.
	case !v.finite():
		return refValue{x: v.x}
	}
	return t.rounded(refValue{x: v.x, err: math.Abs(v.x) * math.Expm1(relative)}, 1)
}

// refExtreme finds the maximum for a sign of 1, and the minimum for -1.
func refExtreme(t *refType, values []refValue, sign float64) (value, index refValue) {
	best := 0
	for i, v := range values {
		if math.IsNaN(v.x) {
			return v, refValue{n: uint64(i)}
		}
		if sign*v.x > sign*values[best].x || sign > 0 && t.less(values[best].n, v.n) || sign < 0 && t.less(v.n, values[best].n) {
			best = i
		}
	}
	if value, index = values[best], (refValue{n: uint64(best)}); !t.float() {
		return value, index
	}
	least, _ := refValue{x: sign * value.x, err: value.err}.bounds()
	most := least
	for i, v := range values {
		_, high := refValue{x: sign * v.x, err: v.err}.bounds()
		if most = max(most, high); i != best && high >= least && v.err+value.err > 0 {
			index = refUnknown
		}
	}
	if value = refBetween(least, most); value.x == 0 { // A zero may have either sign.
		value.err += t.tiny
	}
	value.x *= sign
	return value, index
}

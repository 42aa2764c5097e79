package array_test

import (
	"fmt"
	"math"
	"slices"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
	"github.com/kiln/kiln/gpu"
)

// refValue is what the reference knows of an element. A float is within err of x. An integer or a bool is n,
// extended by its sign. An infinite err means that any value is allowed, as after a comparison that rounding decides.
type refValue struct {
	x, err float64
	n      uint64
}

var refUnknown = refValue{err: math.Inf(1)}

func (v refValue) unknown() bool { return math.IsInf(v.err, 1) }
func (v refValue) finite() bool  { return v.x-v.x == 0 }

// bounds holds every value that is allowed.
func (v refValue) bounds() (low, high float64) {
	if v.err == 0 {
		return v.x, v.x
	}
	return math.Nextafter(v.x-v.err, math.Inf(-1)), math.Nextafter(v.x+v.err, math.Inf(1))
}

func (v refValue) allows(got refValue) bool {
	low, high := v.bounds()
	return v.unknown() || v.n == got.n && (low <= got.x && got.x <= high || math.IsNaN(v.x) && math.IsNaN(got.x))
}

func refBetween(low, high float64) refValue {
	switch {
	case low == high || math.IsNaN(low) && math.IsNaN(high):
		return refValue{x: low}
	case high-low < math.Inf(1):
		x := low + (high-low)/2
		return refValue{x: x, err: max(high-x, x-low)}
	}
	return refUnknown
}

func refTruth(b bool) refValue {
	if b {
		return refValue{n: 1}
	}
	return refValue{}
}

// refType is an element type, with the rules of the manual written again.
type refType struct {
	array.Type
	name   string
	bits   int
	signed bool
	// For a float: the spacing of its values at 1 and at 0, its largest value, and rounding to it.
	epsilon, tiny, largest float64
	round                  func(float64) float64

	upload   func(at kiln.Place, values []refValue, shape []int) *array.Array
	download func(a *array.Array) ([]refValue, error)
}

func refTransfers[T array.Element](t refType, to func(refValue) T, from func(T) refValue) *refType {
	t.Type = array.TypeOf[T]()
	t.upload = func(at kiln.Place, values []refValue, shape []int) *array.Array {
		return array.From(at, refEach(values, to)).Reshape(shape...)
	}
	t.download = func(a *array.Array) ([]refValue, error) {
		values, err := array.Values[T](a)
		return refEach(values, from), err
	}
	return &t
}

func refEach[From, To any](list []From, f func(From) To) []To {
	results := make([]To, len(list))
	for i, each := range list {
		results[i] = f(each)
	}
	return results
}

func refInteger[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](name string, bits int) *refType {
	return refTransfers(refType{name: name, bits: bits, signed: ^T(0) < 0},
		func(v refValue) T { return T(v.n) }, func(x T) refValue { return refValue{n: uint64(x)} })
}

func refFloat[T array.Element](name string, bits, fraction, exponent int, to func(float64) T, from func(T) float64) *refType {
	epsilon := math.Ldexp(1, -fraction)
	t := refType{
		name: name, bits: bits, epsilon: epsilon, tiny: math.Ldexp(epsilon, 1-exponent), largest: math.Ldexp(2-epsilon, exponent),
		round: func(x float64) float64 { return from(to(x)) },
	}
	return refTransfers(t, func(v refValue) T { return to(v.x) }, func(x T) refValue { return refValue{x: from(x)} })
}

var (
	refBool    = refTransfers(refType{name: "Bool", bits: 1}, func(v refValue) bool { return v.n != 0 }, refTruth)
	refInt64   = refInteger[int64]("Int64", 64)
	refUint64  = refInteger[uint64]("Uint64", 64)
	refFloat32 = refFloat("Float32", 32, 23, 127, func(x float64) float32 { return float32(x) }, func(x float32) float64 { return float64(x) })
	refFloat64 = refFloat("Float64", 64, 52, 1023, func(x float64) float64 { return x }, func(x float64) float64 { return x })
	refTypes   = []*refType{
		refBool, refInteger[int8]("Int8", 8), refInteger[int16]("Int16", 16), refInteger[int32]("Int32", 32), refInt64,
		refInteger[uint8]("Uint8", 8), refInteger[uint16]("Uint16", 16), refInteger[uint32]("Uint32", 32), refUint64,
		refFloat("Float16", 16, 10, 15, gpu.ToFloat16[float64], func(x gpu.Float16) float64 { return float64(x.Float32()) }),
		refFloat("BFloat16", 16, 7, 127, gpu.ToBFloat16[float64], func(x gpu.BFloat16) float64 { return float64(x.Float32()) }),
		refFloat32, refFloat64,
	}
)

func (t *refType) float() bool { return t.round != nil }

// computed is the type in which operations are done.
func (t *refType) computed() *refType {
	if t.float() && t.bits == 16 {
		return refFloat32
	}
	return t
}

// floating is the type of a float function's result.
func (t *refType) floating() *refType {
	if t.float() {
		return t
	}
	return refFloat32
}

// summed is the type of a sum.
func (t *refType) summed() *refType {
	switch {
	case t.float():
		return t
	case t.signed || t == refBool:
		return refInt64
	}
	return refUint64
}

// refPromote returns nil for types that do not mix.
func refPromote(s, t *refType) *refType {
	if s.float() && !t.float() || s.float() == t.float() && s.bits > t.bits {
		s, t = t, s
	}
	switch {
	case s == t || s == refBool || s.float() != t.float():
		return t
	case s.float() && s.bits == t.bits:
		return refFloat32
	case s.float() || s.signed == t.signed || t.signed && t.bits > s.bits:
		return t
	}
	if i := slices.IndexFunc(refTypes, func(u *refType) bool { return u.signed && u.bits == 2*t.bits }); i >= 0 {
		return refTypes[i]
	}
	return nil
}

func (t *refType) wrap(n uint64) refValue {
	spare := 64 - t.bits
	if t.signed {
		return refValue{n: uint64(int64(n<<spare) >> spare)}
	}
	return refValue{n: n << spare >> spare}
}

func (t *refType) less(m, n uint64) bool {
	return t.signed && int64(m) < int64(n) || !t.signed && m < n
}

// rounded is v after an operation that errs by some ULP, or with 0 rounds correctly.
// A 16-bit result may or may not be rounded further.
func (t *refType) rounded(v refValue, ulps float64) refValue {
	inner := t.computed()
	switch {
	case v.unknown() || !v.finite():
		return v
	case v.err == 0 && ulps == 0:
		x := inner.round(v.x)
		if stored := t.round(x); stored != x {
			return refValue{x: x, err: math.Abs(stored - x)}
		}
		return refValue{x: x}
	}
	// Three more ULP are for the reference's own errors, and for a quotient that is taken by a reciprocal.
	v.err += (ulps + 3) * (inner.epsilon*(math.Abs(v.x)+v.err) + inner.tiny)
	if t != inner {
		v.err += t.epsilon/2*(math.Abs(v.x)+v.err) + t.tiny
	}
	if !(math.Abs(v.x)+v.err < t.largest) {
		return refUnknown
	}
	return v
}

// cast converts from another type.
func (t *refType) cast(from *refType, v refValue) refValue {
	low, high := v.bounds()
	switch {
	case v.unknown():
		return v
	case t == refBool && low < high && low <= 0 && 0 <= high:
		return refUnknown
	case t == refBool:
		return refTruth(v.n != 0 || v.x != 0)
	case t.float() && from.float():
		return refBetween(t.round(low), t.round(high))
	case t == refFloat32 && from.signed:
		return refValue{x: float64(float32(int64(v.n)))}
	case t == refFloat32:
		return refValue{x: float64(float32(v.n))}
	case t.float() && from.signed:
		return refValue{x: t.round(float64(int64(v.n)))}
	case t.float():
		return refValue{x: t.round(float64(v.n))}
	case !from.float():
		return t.wrap(v.n)
	case t.saturate(low) != t.saturate(high):
		return refUnknown
	}
	return t.saturate(low)
}

func (t *refType) saturate(x float64) refValue {
	width := t.bits
	if t.signed {
		width--
	}
	switch limit := math.Ldexp(1, width); {
	case math.IsNaN(x) || x < 0 && !t.signed:
		return refValue{}
	case x >= limit:
		return refValue{n: 1<<width - 1}
	case x <= -limit:
		return t.wrap(1 << width)
	case t.signed:
		return refValue{n: uint64(int64(x))}
	}
	return refValue{n: uint64(x)}
}

func (t *refType) format(v refValue) string {
	switch {
	case v.err > 0:
		return fmt.Sprintf("%v ± %.2g", v.x, v.err)
	case t.float():
		return fmt.Sprint(v.x)
	case t.signed:
		return fmt.Sprint(int64(v.n))
	}
	return fmt.Sprint(v.n)
}

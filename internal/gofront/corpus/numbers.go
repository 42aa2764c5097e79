package corpus

import (
	"cmp"
	"math"
	"math/bits"
	"math/cmplx"

	"github.com/kiln/kiln/gpu"
)

type integer interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~int | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uint | ~uintptr
}

type float interface{ ~float32 | ~float64 }

func integerOps[T integer](r *record, a, b T) {
	for _, x := range [...]T{a + b, a - b, a * b, -a, +a, ^a, a & b, a | b, a ^ b, a &^ b, min(a, b, 9), max(a, b), a / 3, a % 4} {
		r.word(uint64(x))
	}
	if b != 0 {
		r.ints(int(a/b), int(a%b))
	}
	r.bools(a == b, a != b, a < b, a <= b, a > b, a >= b)
	a++
	b--
	a *= b
	a ^= 5
	a &^= 2
	a %= 100
	r.ints(int(a), int(b))
}

// Integers wraps and divides in each integer type.
func Integers(_ gpu.Thread, in, out []uint64) {
	r, a, b := &record{out: out}, in[0], in[1]
	integerOps(r, int8(a), int8(b))
	integerOps(r, int16(a), int16(b))
	integerOps(r, int32(a), int32(b))
	integerOps(r, int(a), int(b))
	integerOps(r, uint8(a), uint8(b))
	integerOps(r, uint16(a), uint16(b))
	integerOps(r, uint32(a), uint32(b))
	integerOps(r, uintptr(a), uintptr(b))
	minusOne := int64(in[2]|1) | -2
	r.ints(int(math.MinInt64/minusOne), int(math.MinInt64%minusOne), int(math.MinInt8/int8(minusOne)), int(math.MinInt32/int32(minusOne)))
}

func shiftOps[T integer](r *record, a T, n uint64) {
	r.ints(int(a<<n), int(a>>n), int(a<<uint8(n)), int(a>>uint32(n)), int(a>>int8(n&127)), int(a<<int(n>>1)), int(a<<3), int(a>>7.0))
	a <<= n % 9
	a >>= 1
	r.word(uint64(a))
}

// Shifts uses counts of any type and size.
func Shifts(_ gpu.Thread, in, out []uint64) {
	r, a, n := &record{out: out}, in[0], in[1]
	shiftOps(r, int8(a), n)
	shiftOps(r, uint16(a), n)
	shiftOps(r, int32(a), n)
	shiftOps(r, uint32(a), n)
	shiftOps(r, int64(a), n)
	shiftOps(r, a, n)
	var narrow int8 = 1 << n
	r.ints(int(narrow), 1<<n, 1.0<<n, int(uint16(1<<n)), int(a>>(1<<(n%7))))
	r.bools(1<<n == 0, 1<<n == narrow)
}

func floatOps[F float](r *record, a, b F) {
	for _, x := range [...]F{a + b, a - b, a * b, a / b, -a, min(a, b), max(a, b, -1), F(a*b) + a, a * 0.1, F(0.1), F(16777217)} { //nolint:unconvert // It forbids fusion.
		r.floats(float64(x))
	}
	r.bools(a == b, a != b, a < b, a <= b, a > b, a >= b, cmp.Less(a, b))
	a++
	a /= 3
	r.floats(float64(a))
	r.ints(cmp.Compare(a, b))
}

// Floats meets NaNs, infinities and zeros of both signs.
func Floats(_ gpu.Thread, in, out []uint64) {
	r, a, b := &record{out: out}, math.Float64frombits(in[0]), math.Float64frombits(in[1])
	floatOps(r, a, b)
	floatOps(r, float32(a), float32(b))
	floatOps(r, math.Float32frombits(uint32(in[2])), math.Float32frombits(uint32(in[3])))
}

func convertFrom[T integer](r *record, a T) {
	r.ints(int(int8(a)), int(uint8(a)), int(int16(a)), int(uint16(a)), int(int32(a)), int(uint32(a)), int(a))
	r.floats(float64(float32(a)), float64(a))
}

type celsius float32

// Conversions goes between all kinds of number.
func Conversions(_ gpu.Thread, in, out []uint64) {
	r, a := &record{out: out}, in[0]
	convertFrom(r, int8(a))
	convertFrom(r, uint8(a))
	convertFrom(r, int16(a))
	convertFrom(r, int32(a))
	convertFrom(r, uint32(a))
	convertFrom(r, int64(a))
	convertFrom(r, a)
	if x := math.Float64frombits(in[1]); math.Abs(x) < 127 {
		r.ints(int(x), int(int8(x)), int(int32(float32(x))), int(uint8(math.Abs(x))), int(uint64(math.Abs(x))))
		r.floats(float64(celsius(x) * 1.5))
	}
}

// Complexes multiplies and divides, also infinities and by zero.
func Complexes(_ gpu.Thread, in, out []uint64) {
	r := &record{out: out}
	part := func(i int) float64 { return math.Float64frombits(in[i]) }
	a, b := complex(part(0), part(1)), complex(part(2), part(3))
	var zero complex128
	for _, z := range [...]complex128{a + b, a - b, a * b, a / b, -a, a * 2i, a / zero, b / complex(math.Inf(-1), part(4)), 1.5 - 2i} {
		r.floats(real(z), imag(z))
	}
	c, d := complex64(a), complex(float32(part(4)), 3)
	c++
	for _, z := range [...]complex64{c + d, c * d, c / d, d / c, c - 1} {
		r.floats(float64(real(z)), imag(complex128(z)))
	}
	r.bools(a == b, a != b, a == complex(real(a), imag(a)), c == d, zero == 0)
}

type weekday uint8

const (
	_ weekday = iota
	monday
	_
	wednesday
	thursday
)

const (
	kibi, kilo = 1 << (10 * (iota + 1)), 1000 * (iota + 1)
	mebi, _
	huge = 1 << 100
)

// Constants are exact until they get a type.
func Constants(_ gpu.Thread, in, out []uint64) {
	const third = 1.0 / 3
	r := &record{out: out}
	r.ints(int(monday), int(thursday*weekday(in[0])), int(wednesday), mebi, kibi, kilo, huge>>98, 'x', 7/2, len([3]int{}))
	r.word(math.MaxUint64)
	r.floats(third, float64(float32(third)), huge, -1e-400, math.Pi*math.E, float64(float32(1+1.0/(1<<24)+1.0/(1<<60))))
}

// Library calls the functions of the standard library that have exact results.
func Library(_ gpu.Thread, in, out []uint64) {
	r, a, x := &record{out: out}, in[0], math.Float64frombits(in[1])
	high, low := bits.Mul64(a, in[2])
	sum, carry := bits.Add64(a, in[2], 1)
	r.ints(int(high), int(low), int(sum), int(carry), bits.OnesCount64(a), bits.LeadingZeros32(uint32(a)), bits.TrailingZeros(uint(a)))
	r.ints(int(bits.Reverse16(uint16(a))), int(bits.RotateLeft32(uint32(a), int(in[3]))), int(bits.ReverseBytes64(a)))
	r.floats(math.Sqrt(x), math.Floor(x), math.Ceil(x), math.Trunc(x), math.RoundToEven(x), math.Round(x), math.FMA(x, x, -1))
	r.floats(imag(cmplx.Conj(complex(1, x))), float64(gpu.ToFloat16(x).Float32()), float64(gpu.ToBFloat16(float32(x)).Float32()))
}

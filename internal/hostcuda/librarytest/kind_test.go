package librarytest

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"

	"github.com/x448/float16"
)

// A kind is a type of C++. Its values are held as bits.
type kind struct {
	name string
	// stem is the type in the names of conversions.
	stem   string
	bits   int
	signed bool
	// fraction is the number of bits in the fraction of a floating-point type.
	fraction int
}

var (
	boolean = kind{name: "bool", bits: 1}
	i8, u8  = kind{"signed char", "char", 8, true, 0}, kind{"unsigned char", "uchar", 8, false, 0}
	i16     = kind{"short", "short", 16, true, 0}
	u16     = kind{"unsigned short", "ushort", 16, false, 0}
	i32     = kind{"int", "int", 32, true, 0}
	u32     = kind{"unsigned", "uint", 32, false, 0}
	long    = kind{"long", "l", 64, true, 0}
	i64     = kind{"long long", "ll", 64, true, 0}
	u64     = kind{"unsigned long long", "ull", 64, false, 0}
	f32     = kind{"float", "float", 32, true, 23}
	f64     = kind{"double", "double", 64, true, 52}
	f16     = kind{"__half", "half", 16, true, 10}
	bf16    = kind{"__nv_bfloat16", "bfloat16", 16, true, 7}
	e4m3    = kind{"__nv_fp8_e4m3", "E4M3", 8, true, 3}
	e5m2    = kind{"__nv_fp8_e5m2", "E5M2", 8, true, 2}

	modes = map[string]big.RoundingMode{"rn": big.ToNearestEven, "rz": big.ToZero, "ru": big.ToPositiveInf, "rd": big.ToNegativeInf}
	inf   = math.Inf(1)
	nan   = math.NaN()
)

func (k kind) real() bool   { return k.fraction > 0 }
func (k kind) mask() uint64 { return math.MaxUint64 >> (64 - k.bits) }
func (k kind) top() uint64  { return 1 << (k.bits - 1) }
func (k kind) bias() int    { return 1<<(k.bits-k.fraction-2) - 1 }

// suffix ends the C name of a math function.
func (k kind) suffix() string { return pick(k == f32, "f", "") }

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func bit(b bool) uint64 { return pick[uint64](b, 1, 0) }

// integer extends an integer's sign, if it has one.
func (k kind) integer(w uint64) int64 {
	return int64(pick(k.signed && w&k.top() != 0, w|^k.mask(), w&k.mask()))
}

func (k kind) float(w uint64) float64 {
	switch k {
	case f64:
		return math.Float64frombits(w)
	case f32, bf16:
		return float64(math.Float32frombits(uint32(w << (32 - k.bits))))
	case f16, e5m2:
		return float64(float16.Frombits(uint16(w << (16 - k.bits))).Float32())
	case e4m3:
		return pick(w&0x7f == 0x7f, nan, 256*f16.float(w&0x80<<8|w&0x7f<<7))
	}
	return pick(k.signed, float64(k.integer(w)), float64(w))
}

// exact returns nil for a NaN.
func (k kind) exact(w uint64) *big.Float {
	x := new(big.Float).SetPrec(4400) // This holds any product of doubles plus a third.
	switch {
	case k.real() && math.IsNaN(k.float(w)):
		return nil
	case k.real():
		return x.SetFloat64(k.float(w))
	case k.signed:
		return x.SetInt64(k.integer(w))
	}
	return x.SetUint64(w)
}

// nearest rounds to a floating-point kind.
func (k kind) nearest(x float64) uint64 {
	return k.round(f64.exact(math.Float64bits(x)), big.ToNearestEven)
}

// round converts as a GPU does. A nil x is a NaN.
func (k kind) round(x *big.Float, mode big.RoundingMode) uint64 {
	if !k.real() {
		return k.saturate(x, mode)
	}
	if x == nil {
		return k.top() - 1
	}
	sign, beyond := pick(x.Signbit(), k.top(), 0), pick(k == e4m3, 0x7f, k.top()-1<<k.fraction)
	if x.IsInf() || x.Sign() == 0 {
		return sign | pick(x.IsInf(), beyond, 0)
	}
	// Codes count units in the last place, which double with each exponent.
	exponent := max(x.MantExp(nil)-1, 1-k.bias())
	units := whole(new(big.Float).SetMantExp(x, k.fraction-exponent), mode)
	code := uint64(min(exponent, k.bias()+2)+k.bias()-1)<<k.fraction + units.Abs(units).Uint64()
	if mode != big.ToNearestEven && mode != pick(sign == 0, big.ToPositiveInf, big.ToNegativeInf) {
		beyond--
	}
	return sign | min(code, beyond)
}

func (k kind) saturate(x *big.Float, mode big.RoundingMode) uint64 {
	least, most := pick(k.signed, k.top(), 0), pick(k.signed, k.top()-1, k.mask())
	switch {
	case x == nil:
		return pick(k.bits == 64, k.top(), 0)
	case x.Cmp(k.exact(least)) <= 0:
		return least
	case x.Cmp(k.exact(most)) >= 0:
		return most
	}
	n := whole(x, mode)
	return pick(k.signed, uint64(n.Int64()), n.Uint64()) & k.mask()
}

// whole rounds to an integer. math/big does so itself for a sum that has no bits to spare.
func whole(x *big.Float, mode big.RoundingMode) *big.Int {
	offset := big.NewFloat(math.Copysign(0x1p99, float64(x.Sign())))
	sum := new(big.Float).SetPrec(100).SetMode(mode).Add(x, offset)
	n, _ := sum.Sub(sum, offset).Int(nil)
	return n
}

// distance counts the steps between two values. The two zeros are a step apart, and all NaNs are alike.
func (k kind) distance(v, w uint64) uint64 {
	if x, y := k.float(v), k.float(w); math.IsNaN(x) || math.IsNaN(y) {
		return pick[uint64](math.IsNaN(x) == math.IsNaN(y), 0, math.MaxUint64)
	}
	if (v^w)&k.top() != 0 && k.real() {
		return v&^k.top() + w&^k.top() + 1
	}
	return max(v, w) - min(v, w)
}

func (k kind) format(w uint64) string {
	if k.real() {
		return fmt.Sprintf("%g (%#x)", k.float(w), w)
	}
	return fmt.Sprintf("%#x", w)
}

// edges returns the values at which functions go wrong. Every pair of the first few is tried.
func (k kind) edges() (edges []uint64) {
	if !k.real() {
		for _, w := range []uint64{0, 1, 2, k.top(), k.top() - 1, 31, 32, 0x80808080, 0x7f7f7f7f, 0x80007fff, 1<<24 + 1, 1<<53 + 1, 65520, 1<<60 + 1<<52 + 1} {
			edges = append(edges, w&k.mask(), -w&k.mask())
		}
		return edges
	}
	codes := []uint64{0, k.nearest(1), k.nearest(inf), k.nearest(nan), 1, k.nearest(inf) - 1, k.nearest(0.5), 1 << k.fraction, k.nearest(1) - 1, k.nearest(1) + 1}
	for _, x := range []float64{0.25, 1.5, 2, 2.5, 3, 26.5, 27, 38, 88.7, 103.9, 127.5, 149.5, 448, 464, 709.7, 713.9, 57344, 61440, 65504, 65520, 0x1p-25, 0x1p31, 0x1p32, 0x1p63, 0x1p64, 0x1p126} {
		codes = append(codes, k.nearest(x))
	}
	for _, code := range codes {
		edges = append(edges, code, code|k.top())
	}
	return edges
}

func (k kind) random(r *rand.Rand) uint64 {
	// Few digits make ties.
	short := r.Uint64() & k.mask() &^ (1<<r.IntN(k.bits) - 1)
	if !k.real() {
		return []uint64{r.Uint64(), r.Uint64(), short, r.Uint64() >> r.IntN(64), -(short >> r.IntN(k.bits)), r.Uint64N(40)}[r.IntN(6)] & k.mask()
	}
	x := 2*r.Float64() - 1
	switch r.IntN(8) {
	case 0:
		return r.Uint64() & k.mask()
	case 1:
		return short
	case 2:
		return k.nearest(math.Ldexp(x, r.IntN(100)-34))
	case 3:
		return k.nearest(math.Ldexp(math.Round(x*4096), r.IntN(44)-38))
	}
	return k.nearest(x * []float64{1, 2, 8, 30, 150}[r.IntN(5)])
}

package gpu

import (
	"math"
	"strconv"
)

// The narrow floating-point types are structs, so that a conversion such as
// float32(h) does not compile instead of giving the bits as a number. Each
// rounds to the nearest value, and to the even one at a tie.
type (
	// Float16 is IEEE 754 binary16: CUDA's __half.
	Float16 struct{ bits uint16 }
	// BFloat16 is the upper half of a float32: CUDA's __nv_bfloat16.
	BFloat16 struct{ bits uint16 }
	// Float8E4M3 is CUDA's __nv_fp8_e4m3. It has no infinity: past ±448 it saturates.
	Float8E4M3 struct{ bits uint8 }
	// Float8E5M2 is CUDA's __nv_fp8_e5m2. As in CUDA, conversion saturates at ±57344.
	Float8E5M2 struct{ bits uint8 }
)

// ToFloat16 rounds x.
func ToFloat16[F Float](x F) Float16 { return Float16{half.encode(float64(x))} }

// ToBFloat16 rounds x.
func ToBFloat16[F Float](x F) BFloat16 { return BFloat16{brain.encode(float64(x))} }

// ToFloat8E4M3 rounds x.
func ToFloat8E4M3[F Float](x F) Float8E4M3 { return Float8E4M3{uint8(e4m3.encode(float64(x)))} }

// ToFloat8E5M2 rounds x.
func ToFloat8E5M2[F Float](x F) Float8E5M2 { return Float8E5M2{uint8(e5m2.encode(float64(x)))} }

// Float16FromBits is the inverse of [Float16.Bits].
func Float16FromBits(bits uint16) Float16 { return Float16{bits} }

// BFloat16FromBits is the inverse of [BFloat16.Bits].
func BFloat16FromBits(bits uint16) BFloat16 { return BFloat16{bits} }

// Float8E4M3FromBits is the inverse of [Float8E4M3.Bits].
func Float8E4M3FromBits(bits uint8) Float8E4M3 { return Float8E4M3{bits} }

// Float8E5M2FromBits is the inverse of [Float8E5M2.Bits].
func Float8E5M2FromBits(bits uint8) Float8E5M2 { return Float8E5M2{bits} }

// Float32 returns the exact value.
func (x Float16) Float32() float32 { return half.decode(x.bits) }

// Float32 returns the exact value.
func (x BFloat16) Float32() float32 { return brain.decode(x.bits) }

// Float32 returns the exact value.
func (x Float8E4M3) Float32() float32 { return e4m3.decode(uint16(x.bits)) }

// Float32 returns the exact value.
func (x Float8E5M2) Float32() float32 { return e5m2.decode(uint16(x.bits)) }

// Bits returns the encoding.
func (x Float16) Bits() uint16 { return x.bits }

// Bits returns the encoding.
func (x BFloat16) Bits() uint16 { return x.bits }

// Bits returns the encoding.
func (x Float8E4M3) Bits() uint8 { return x.bits }

// Bits returns the encoding.
func (x Float8E5M2) Bits() uint8 { return x.bits }

// String prints the value as a float32.
func (x Float16) String() string { return decimal(x.Float32()) }

// String prints the value as a float32.
func (x BFloat16) String() string { return decimal(x.Float32()) }

// String prints the value as a float32.
func (x Float8E4M3) String() string { return decimal(x.Float32()) }

// String prints the value as a float32.
func (x Float8E5M2) String() string { return decimal(x.Float32()) }

func decimal(x float32) string { return strconv.FormatFloat(float64(x), 'g', -1, 32) }

// format is a binary floating-point encoding with subnormals.
type format struct {
	exponent, fraction int
	// largest encodes the largest finite value, and overflow what anything larger becomes.
	largest, overflow uint16
}

var (
	half  = format{5, 10, 0x7bff, 0x7c00}
	brain = format{8, 7, 0x7f7f, 0x7f80}
	e4m3  = format{4, 3, 0x7e, 0x7e}
	e5m2  = format{5, 2, 0x7b, 0x7b}
)

func (f format) sign() uint16 { return 1 << (f.exponent + f.fraction) }

// lowest is the exponent of the smallest normal value.
func (f format) lowest() int { return 2 - 1<<(f.exponent-1) }

// power returns 2 to the n, which is within the normal range.
func power(n int) float64 { return math.Float64frombits(uint64(1023+n) << 52) }

// rebias turns this format's exponent field into that of a float64.
func (f format) rebias() uint64 { return uint64(1022+f.lowest()) << f.fraction }

func (f format) encode(x float64) uint16 {
	var sign uint16
	if math.Signbit(x) {
		sign = f.sign()
	}
	switch x = math.Abs(x); {
	case math.IsNaN(x):
		return f.sign() - 1
	case x < power(f.lowest()):
		// The sum's last bit is worth one subnormal step, so the addition rounds.
		return sign | uint16(math.Float64bits(x+power(f.lowest()-f.fraction+52)))
	}
	// A carry from rounding adds to the exponent field.
	bits, dropped := math.Float64bits(x), 52-f.fraction
	bits = (bits+1<<(dropped-1)-1+bits>>dropped&1)>>dropped - f.rebias()
	if bits > uint64(f.largest) {
		return sign | f.overflow
	}
	return sign | uint16(bits)
}

func (f format) decode(bits uint16) float32 {
	magnitude := bits &^ f.sign()
	var x float64
	switch {
	case magnitude>>f.fraction == 0:
		x = float64(magnitude) * power(f.lowest()-f.fraction)
	case magnitude <= f.largest:
		x = math.Float64frombits((uint64(magnitude) + f.rebias()) << (52 - f.fraction))
	case magnitude&(1<<f.fraction-1) == 0:
		x = math.Inf(1)
	default:
		x = math.NaN()
	}
	if bits&f.sign() != 0 {
		x = -x
	}
	return float32(x)
}

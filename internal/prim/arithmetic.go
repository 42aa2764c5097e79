package prim

import (
	"math"
	"math/bits"

	"github.com/x448/float16"
)

// Abs clears the sign.
func Abs[F Float](x F) F { return F(math.Abs(float64(x))) }

// Sqrt is correctly rounded.
func Sqrt[F Float](x F) F { return F(math.Sqrt(float64(x))) }

// Floor rounds down.
func Floor[F Float](x F) F { return F(math.Floor(float64(x))) }

// Ceil rounds up.
func Ceil[F Float](x F) F { return F(math.Ceil(float64(x))) }

// Trunc rounds toward zero.
func Trunc[F Float](x F) F { return F(math.Trunc(float64(x))) }

// Rint rounds to the nearest integer, and halves to even.
func Rint[F Float](x F) F { return F(math.RoundToEven(float64(x))) }

// FMA is x*y + z, rounded once.
func FMA[F Float](x, y, z F) F {
	if SizeOf[F]() == 8 {
		return F(math.FMA(float64(x), float64(y), float64(z)))
	}
	// The product is exact. An inexact sum is moved to its odd neighbour, which makes the second rounding right.
	product, addend := float64(float64(x)*float64(y)), float64(z)
	sum := product + addend
	part := sum - product
	lost := (product - (sum - part)) + (addend - part)
	if (lost < 0 || lost > 0) && math.Float64bits(sum)&1 == 0 {
		sum = math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
	}
	return F(sum)
}

// The next four are single instructions of a GPU. There they may flush subnormal
// operands and results to zero, and err by as much as each comment says.

// Exp2 is within 2 ULP.
func Exp2(x float32) float32 { return float32(math.Exp2(float64(x))) }

// Log2 is within 2^-22 for x from 0.5 to 2, and elsewhere within that times the result.
func Log2(x float32) float32 { return float32(math.Log2(float64(x))) }

// Rcp is 1/x, within 1 ULP.
func Rcp(x float32) float32 { return 1 / x }

// Rsqrt is 1/Sqrt(x), within 2 ULP. PTX promises 2.15, and 1.52 is the most that has been measured.
func Rsqrt(x float32) float32 { return float32(1 / math.Sqrt(float64(x))) }

// FromHalf widens the bits of a 16-bit IEEE float.
func FromHalf(half uint16) float32 { return float16.Frombits(half).Float32() }

// ToHalf rounds to the bits of a 16-bit IEEE float.
func ToHalf(x float32) uint16 { return float16.Fromfloat32(x).Bits() }

// MulHigh is the upper half of a product.
func MulHigh[W Word](x, y W) W {
	high, _ := bits.Mul64(uint64(x)<<(64-8*SizeOf[W]()), uint64(y))
	return W(high)
}

// OnesCount counts the bits that are set.
func OnesCount[W Word](x W) W { return W(bits.OnesCount64(uint64(x))) }

// LeadingZeros counts the bits above the highest that is set.
func LeadingZeros[W Word](x W) W { return W(8*SizeOf[W]() - bits.Len64(uint64(x))) }

// Reverse mirrors the bits.
func Reverse[W Word](x W) W { return W(bits.Reverse64(uint64(x)) >> (64 - 8*SizeOf[W]())) }

// Dot4 adds to sum the products of the four bytes of x and y, which are signed if T is.
func Dot4[T ~int32 | ~uint32](x, y, sum T) T {
	for shift := 0; shift < 32; shift += 8 {
		sum += (x << shift >> 24) * (y << shift >> 24)
	}
	return sum
}

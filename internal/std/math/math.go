package math

import (
	"github.com/kiln/kiln/gpu/gmath"
	"github.com/kiln/kiln/internal/prim"
)

// Float32bits returns the encoding of f.
func Float32bits(f float32) uint32 { return prim.Bitcast[uint32](f) }

// Float32frombits returns the float that b encodes.
func Float32frombits(b uint32) float32 { return prim.Bitcast[float32](b) }

// Float64bits returns the encoding of f.
func Float64bits(f float64) uint64 { return prim.Bitcast[uint64](f) }

// Float64frombits returns the float that b encodes.
func Float64frombits(b uint64) float64 { return prim.Bitcast[float64](b) }

// NaN has the bits of the host's math.NaN.
func NaN() float64 { return Float64frombits(0x7ff8<<48 | 1) }

// IsInf looks for +Inf if sign > 0, for -Inf if sign < 0, and else for either.
func IsInf(f float64, sign int) bool {
	return gmath.IsInf(f) && (sign == 0 || (sign < 0) == (f < 0))
}

// Max differs from the built-in max in that +Inf wins over NaN.
func Max(x, y float64) float64 {
	if gmath.IsPosInf(x) || gmath.IsPosInf(y) {
		return Inf(1)
	}
	return max(x, y)
}

// Min differs from the built-in min in that -Inf wins over NaN.
func Min(x, y float64) float64 { return -Max(-x, -y) }

// Dim is x - y, or 0 if that is less.
func Dim(x, y float64) float64 { return max(x-y, 0) }

// Erfcinv is the inverse of Erfc. As on the host, it loses accuracy as x nears 0.
func Erfcinv(x float64) float64 { return Erfinv(1 - x) }

// Lgamma returns ln |Γ(x)| and the sign of Γ(x).
func Lgamma(x float64) (lgamma float64, sign int) {
	if gmath.IsNegInf(x) {
		return x, 1
	}
	// Γ is negative from each negative odd number up to the next integer.
	sign = 1
	if whole := Floor(x); x < 0 && whole != x && Floor(whole/2) != whole/2 {
		sign = -1
	}
	return gmath.Lgamma(x), sign
}

// Ilogb is the binary exponent of x: MinInt32 for zero, and MaxInt32 for an infinity or NaN.
func Ilogb(x float64) int {
	switch {
	case x == 0:
		return MinInt32
	case !gmath.IsFinite(x):
		return MaxInt32
	}
	_, exp := Frexp(x)
	return exp - 1
}

// Logb is the binary exponent of x: -Inf for zero, and +Inf for an infinity.
func Logb(x float64) float64 {
	switch {
	case x == 0:
		return Inf(-1)
	case !gmath.IsFinite(x):
		return Abs(x)
	}
	return float64(Ilogb(x))
}

// Nextafter is the neighbour of x on the side of y.
func Nextafter(x, y float64) float64 { return next[uint64](x, y) }

// Nextafter32 is the neighbour of x on the side of y.
func Nextafter32(x, y float32) float32 { return next[uint32](x, y) }

func next[W prim.Word, F gmath.Float](x, y F) F {
	switch {
	case gmath.IsNaN(x) || gmath.IsNaN(y):
		return x + y
	case x == y:
		return x
	case x == 0:
		return gmath.Copysign(prim.Bitcast[F](W(1)), y)
	case (x < y) == (x < 0):
		return prim.Bitcast[F](prim.Bitcast[W](x) - 1)
	}
	return prim.Bitcast[F](prim.Bitcast[W](x) + 1)
}

// Pow10 is 10^n. It is correctly rounded for |n| ≤ 22, where the power or its inverse is exact.
func Pow10(n int) float64 {
	if n < -22 || n > 22 {
		return Pow(10, float64(n))
	}
	power := 1.0
	for range gmath.AbsInt(n) {
		power *= 10
	}
	if n < 0 {
		return 1 / power
	}
	return power
}

// Remainder is x - ny, where n is the integer nearest to x/y, and even if two are.
func Remainder(x, y float64) float64 {
	y = Abs(y)
	// Taking out an even multiple first settles the ties. If 2y overflows there is none to take.
	r := Mod(Abs(x), 2*y)
	if 2*r > y {
		r -= y
		if 2*r >= y {
			r -= y
		}
	}
	return Copysign(1, x) * r
}

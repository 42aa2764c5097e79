package gmath

import "github.com/kiln/kiln/internal/prim"

// Asin returns the arcsine of x, from -π/2 to π/2.
func Asin[F Float](x F) F {
	angle, halved := asinReduced(prim.Abs(x))
	y := angle.hi + angle.lo
	if halved {
		y = quarterTurns(1, -2, angle)
	}
	return Copysign(y, x)
}

// Acos returns the arccosine of x, from 0 to π.
func Acos[F Float](x F) F {
	angle, halved := asinReduced(prim.Abs(x))
	sign := Copysign(1, x)
	quarters, factor := F(1), -sign
	if halved {
		quarters, factor = 1-sign, 2*sign
	}
	return quarterTurns(quarters, factor, angle)
}

// Atan returns the arctangent of x, from -π/2 to π/2.
func Atan[F Float](x F) F {
	a := min(prim.Abs(x), 0x1p60)
	q, quarters, factor := pair[F]{a, 0}, F(0), F(1)
	if a > 1 {
		q, quarters, factor = divide(pair[F]{1, 0}, q), 1, -1
	}
	return Copysign(quarterTurns(quarters, factor, atanReduced(q)), x)
}

// Atan2 returns the angle of the point (x, y), from -π to π, with the special cases of math.Atan2.
func Atan2[F Float](y, x F) F {
	a, b := prim.Abs(x), prim.Abs(y)
	lesser, greater := min(a, b), max(a, b)
	unit := twoTo[F](-magnitude(greater))
	q := divide(pair[F]{lesser * unit, 0}, pair[F]{greater * unit, 0})
	if q.hi < 0x1p-60 || IsInf(greater) {
		q = pair[F]{lesser / greater, 0} // The remainder would underflow, or be NaN.
	}
	if a == b {
		q = pair[F]{Sign(a), 0}
	}
	quarters, factor := F(0), F(1)
	if b > a {
		quarters, factor = 1, -1
	}
	if Signbit(x) {
		quarters, factor = 2-quarters, -factor
	}
	return Copysign(quarterTurns(quarters, factor, atanReduced(q)), y)
}

// asinReduced is asin(a) as two terms. Past ½ it is half of acos(a) instead, which is asin(√((1-a)/2)).
func asinReduced[F Float](a F) (angle pair[F], halved bool) {
	s, z, halved := pair[F]{a, 0}, a*a, a > 0.5
	if halved {
		z = prim.FMA(a, -0.5, 0.5)
		s = squareRoot(pair[F]{z, 0})
	}
	return pair[F]{s.hi, prim.FMA(s.hi*z, asinTail(z), s.lo)}, halved
}

// atanReduced is atan(q) as two terms, for q from 0 to 1.
func atanReduced[F Float](q pair[F]) pair[F] {
	z := q.hi * q.hi
	// 1 - z/2 is near enough to the slope, 1/(1+z).
	return pair[F]{q.hi, prim.FMA(q.hi*z, atanTail(z), q.lo*prim.FMA(z, -0.5, 1))}
}

// quarterTurns is quarters × π/2 + factor × angle. Both multipliers are 0, ±1 or ±2.
func quarterTurns[F Float](quarters, factor F, angle pair[F]) F {
	s := orderedSum(quarters*(pi/2), factor*angle.hi)
	return s.hi + prim.FMA(factor, angle.lo, prim.FMA(quarters, 0.5*piPair[F]().lo, s.lo))
}

package gmath

import "github.com/kiln/kiln/internal/prim"

// Erf returns the error function of x.
func Erf[F Float](x F) F {
	a := prim.Abs(x)
	if a < 1 {
		return prim.FMA(x, erfNear(x*x), x)
	}
	if prim.SizeOf[F]() == 4 {
		return Copysign(F(1-prim.Exp2(erfFar32(min(float32(a), 4)))), x)
	}
	return Copysign(1-erfcPositive(a), x)
}

// Erfc returns 1 - Erf(x), and is accurate for large x.
func Erfc[F Float](x F) F {
	y := erfcPositive(prim.Abs(x))
	if x < 0 {
		y = 2 - y
	}
	return y
}

// Erfinv returns the inverse of Erf: ±Inf at ±1, and NaN beyond.
func Erfinv[F Float](x F) F {
	w := -Log(prim.FMA(-x, x, 1))
	switch {
	case w < 6.25:
		return x * erfinvNear(w-3)
	case IsInf(w):
		return x * w
	}
	return x * erfinvFar(prim.Sqrt(w)-pick[F](3.25, 4.25))
}

func erfcPositive[F Float](a F) F {
	a = min(a, pick[F](10.6, 27.6))
	return scale(erfcSplit(a, product(-a, a)))
}

// erfcSplit writes erfc(a) as m × 2^k. The result is so sensitive to -a² that the caller gives it exactly.
func erfcSplit[F Float](a F, exponent pair[F]) (m F, k int32) {
	r, rest, k := expReduce(exponent.hi)
	u := inverse(a + pick[F](2, 4))
	return expNear(r+(rest+exponent.lo)) * u * erfcScaled(prim.FMA(a, u, -0.5)), k
}

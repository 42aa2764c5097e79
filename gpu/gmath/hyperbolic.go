package gmath

import "github.com/kiln/kiln/internal/prim"

// Sinh returns the hyperbolic sine of x.
func Sinh[F Float](x F) F { return Copysign(expMean(prim.Abs(x), -1), x) }

// Cosh returns the hyperbolic cosine of x.
func Cosh[F Float](x F) F { return expMean(prim.Abs(x), 1) }

// expMean is (e^a + sign × e^-a)/2, which is 2^(k-1) (e^r + w e^-r) for w = sign/4^k.
func expMean[F Float](a, sign F) F {
	exact, rest, k := expReduce(min(a, pick[F](100, 720)))
	w := sign * twoTo[F](-2*min(k, 40))
	r := exact + rest
	tails := prim.FMA(w, expTail(-r), expTail(r))
	one := orderedSum(1, w)
	return scale(prim.FMA(1-w, exact, one.hi)+prim.FMA(r*r, tails, prim.FMA(1-w, rest, one.lo)), k-1)
}

// Tanh returns the hyperbolic tangent of x.
func Tanh[F Float](x F) F {
	if prim.SizeOf[F]() == 4 {
		return F(tanh32(float32(x)))
	}
	a := prim.Abs(x)
	if a < small[F]() {
		return x
	}
	half := halfExpm1(2 * min(a, 20))
	half = orderedSum(half.hi, half.lo)
	q := divide(half, plus(half, 1))
	return Copysign(q.hi+q.lo, x)
}

func tanh32(x float32) float32 {
	a, z := prim.Abs(x), x*x
	y := prim.FMA(a*z, tanhTail32(z), a)
	if a > 1.125 {
		y = prim.FMA(-2, prim.Rcp(prim.Exp2(a*(2*log2E))+1), 1)
	}
	return Copysign(y, x)
}

// Asinh returns the inverse hyperbolic sine of x.
func Asinh[F Float](x F) F {
	a := prim.Abs(x)
	if a < small[F]() || !IsFinite(a) {
		return x
	}
	return Copysign(logWithRoot(a, 1), x)
}

// Acosh returns the inverse hyperbolic cosine of x.
func Acosh[F Float](x F) F {
	y := logWithRoot(x, -1)
	if !IsFinite(x) {
		y = x
	}
	if x < 1 {
		y = NaN[F]()
	}
	return y
}

// logWithRoot is ln(a + √(a² + one)).
func logWithRoot[F Float](a, one F) F {
	square := plus(product(a, a), one)
	u, doublings := plus(squareRoot(orderedSum(square.hi, square.lo)), a), F(0)
	if a > 1/small[F]() {
		u, doublings = pair[F]{a, 0}, 1
	}
	return logOfPair(u, doublings)
}

// Atanh returns the inverse hyperbolic tangent of x.
func Atanh[F Float](x F) F {
	a := prim.Abs(x)
	y := 0.5 * logOfPair(divide(orderedSum(1, a), orderedSum(1, -a)), 0)
	if a < small[F]() {
		y = a
	}
	if a == 1 {
		y = infinity[F]()
	}
	if a > 1 {
		y = NaN[F]()
	}
	return Copysign(y, x)
}

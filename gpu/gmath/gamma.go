package gmath

import "github.com/kiln/kiln/internal/prim"

// Gamma returns Γ(x): ±Inf at ±0, and NaN at the negative integers and -Inf.
func Gamma[F Float](x F) F {
	log, factor, divides := gammaSplit(min(x, 200))
	m, k := expPairSplit(log)
	switch {
	case x < 0 && prim.Trunc(x) == x:
		return NaN[F]()
	case divides:
		return scale(m/factor, k)
	}
	return scale(m*factor, k)
}

// Lgamma returns ln |Γ(x)|: +Inf at the poles and at either infinity.
func Lgamma[F Float](x F) F {
	log, factor, divides := gammaSplit(x)
	if factor != 1 {
		rest := logPair(prim.Abs(factor))
		if divides {
			rest = negative(rest)
		}
		log = add(log, rest)
	}
	switch {
	case IsInf(x) || IsInf(log.hi) || x <= 0 && prim.Trunc(x) == x:
		return infinity[F]()
	case x == 1 || x == 2:
		return 0
	}
	return log.hi + log.lo
}

// gammaSplit writes Γ(x) as e^log times a factor, or divided by it.
func gammaSplit[F Float](x F) (log pair[F], factor F, divides bool) {
	reflected := x < -0.75
	if reflected {
		x = -x
	}
	factor = 1
	if x < 3.25 {
		// Γ(a+1) = a Γ(a) leads to Γ(2+t), and t is exact.
		n := prim.Floor(x + 0.75)
		t := rounded(x) - n
		log, divides = product(t, lgammaNear(t)), n < 2
		switch n {
		case 0:
			factor = x * (1 + x)
		case 1:
			factor = x
		case 3:
			factor = x - 1
		}
	} else {
		log = stirling(x)
	}
	if !reflected {
		return log, factor, divides
	}
	// Γ(-a) is -π/(sin(πa) a Γ(a)).
	sin, _ := sincosPi(x)
	if divides {
		factor = 1
	} else {
		factor *= x
	}
	log = add(pair[F]{lnPi, pick[F](lnPi-0x1.250d04p0, lnPi-0x1.250d048e7a1bdp0)}, negative(log))
	return log, -sin * factor, true
}

// stirling is ln Γ(a) for a ≥ 3.25: (a-½)(ln a - 1) + (ln 2π - 1)/2, and a series in 1/a.
func stirling[F Float](a F) pair[F] {
	const c = (ln2 + lnPi - 1) / 2
	log, u := plus(logPair(a), -1), inverse(a)
	series := orderedSum(c, prim.FMA(u, lgammaFar(u*u), pick[F](c-0x1.acfe3ap-2, c-0x1.acfe390c97d69p-2)))
	return add(multiply(orderedSum(a, -0.5), log), series)
}

// Digamma returns ψ(x), the derivative of Lgamma: ∓Inf at ±0, and NaN at the negative integers and -Inf.
func Digamma[F Float](x F) F {
	const root = 1.46163214496836234126265954232572132846819620
	if x < 0 && prim.Trunc(x) == x {
		return NaN[F]()
	}
	a, shift := rounded(x), F(0)
	if x < 0 {
		sin, cos := sincosPi(x)
		a, shift = 1-a, -pi*cos/sin
		if x > -small[F]() {
			shift = -1 / x // The sine may be subnormal.
		}
	}
	if a >= 3 {
		u := inverse(a)
		return Log(a) - u*prim.FMA(u, digammaFar(u*u), 0.5) + shift
	}
	// ψ(a+1) = ψ(a) + 1/a leads to ψ(1+t).
	t := a - prim.Floor(a)
	if a < 1 {
		shift -= 1 / a
	} else if a >= 2 {
		shift += inverse(a - 1)
	}
	fromRoot := t - pick[F](0x1.762d86p0-1, 0x1.762d86356be3fp0-1) - pick[F](root-0x1.762d86p0, root-0x1.762d86356be3fp0)
	return prim.FMA(fromRoot, digammaNear(t-0.5), shift)
}

// Trigamma returns ψ′(x), the derivative of Digamma: +Inf at the poles, and NaN at -Inf.
func Trigamma[F Float](x F) F {
	a := rounded(x)
	if x < -0.5 {
		a = 1 - a
	}
	// ψ′(a) is ψ′(a+1) + 1/a². The terms go from the smallest up.
	far, near := a, F(0)
	if a < 3 {
		far = a + 4
		near = Square(inverse(a+3)) + Square(inverse(a+2)) + Square(1/(a+1)) + Square(1/a)
	}
	u := 1 / far
	y := prim.FMA(u*u, prim.FMA(u, trigammaFar(u*u), 0.5), u) + near
	if x < -0.5 {
		sin, _ := sincosPi(x)
		y = pi*pi/(sin*sin) - y
	}
	return y
}

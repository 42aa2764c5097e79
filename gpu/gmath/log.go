package gmath

import "github.com/kiln/kiln/internal/prim"

// Log returns the natural logarithm of x.
func Log[F Float](x F) F {
	f, e := logReduce(x)
	a, b := logExcess(f)
	return logSpecial(x, prim.FMA(e, ln2, prim.FMA(a, b, f)))
}

// Log2 returns the binary logarithm of x. It is exact for powers of two.
func Log2[F Float](x F) F {
	f, e := logReduce(x)
	a, b := logExcess(f)
	rest := prim.FMA(a*b, log2E, f*pick[F](log2E-0x1.715476p0, log2E-0x1.71547652b82fep0))
	return logSpecial(x, e+prim.FMA(f, log2E, rest))
}

// Log10 returns the decimal logarithm of x.
func Log10[F Float](x F) F {
	const short = 0x1.344p-2 // The first bits of log₁₀ 2. Its product with an exponent is exact.
	f, e := logReduce(x)
	a, b := logExcess(f)
	p := times(pair[F]{log10E, pick[F](log10E-0x1.bcb7b2p-2, log10E-0x1.bcb7b1526e50ep-2)}, f)
	s := orderedSum(e*short, p.hi)
	return logSpecial(x, s.hi+prim.FMA(e, ln2*log10E-short, prim.FMA(a*b, log10E, s.lo+p.lo)))
}

// Log1p returns ln(1 + x), and is accurate near 0.
func Log1p[F Float](x F) F {
	if prim.Abs(x) < small[F]() {
		return prim.FMA(-0.5*x, x, x)
	}
	u := sum(1, x)
	return logSpecial(u.hi, logOfPair(u, 0))
}

// logSpecial returns y, the logarithm of x, unless x is not positive and finite.
func logSpecial[F Float](x, y F) F {
	if !IsFinite(x) {
		y = x
	}
	if x < 0 {
		y = NaN[F]()
	}
	if x == 0 {
		y = -infinity[F]()
	}
	return y
}

// logReduce writes x as (1+f) × 2^e, with 1+f from √½ to √2.
func logReduce[F Float](x F) (f, e F) {
	m, k := split(x, sqrt2/2)
	return m - 1, F(k)
}

// logExcess returns two factors of ln(1+f) - f.
func logExcess[F Float](f F) (a, b F) {
	if prim.SizeOf[F]() == 4 {
		return f * F(logTail32(float32(f))), f
	}
	// ln(1+f) is 2 atanh(s), and 2s is f - sf.
	s := f / (2 + f)
	z := s * s
	return s, prim.FMA(z, prim.FMA(z, atanhTail(z), 2.0/3), -f)
}

// logOfPair is ln(x × 2^doublings), for x not within small of 1.
func logOfPair[F Float](x pair[F], doublings F) F {
	f, e := logReduce(x.hi)
	a, b := logExcess(f)
	e += doublings
	return prim.FMA(e, ln2, f) + prim.FMA(a, b, prim.FMA(e, ln2Pair[F]().lo, x.lo*inverse(x.hi)))
}

// logPair is ln(x) with ten bits more than F has, for a positive, finite x.
func logPair[F Float](x F) pair[F] {
	f, e := logReduce(x)
	return log1pPair(pair[F]{f, 0}, e)
}

// log1pPair is ln(1+f) + e ln 2, for f as logReduce gives it.
func log1pPair[F Float](f pair[F], e F) pair[F] {
	d := orderedSum(2, f.hi)
	s := divide(f, pair[F]{d.hi, d.lo + f.lo})
	z := multiply(s, s)
	series := orderedSum(2.0/3, prim.FMA(z.hi+z.lo, atanhTail(z.hi), pick[F](-0x1p-24/3, 0x1p-53/3)))
	tail := multiply(multiply(z, s), series)
	whole := times(ln2Pair[F](), e)
	near := orderedSum(2*s.hi, tail.hi)
	total := orderedSum(whole.hi, near.hi)
	return orderedSum(total.hi, prim.FMA(2, s.lo, tail.lo)+near.lo+whole.lo+total.lo)
}

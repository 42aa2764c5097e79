package gmath

import "github.com/kiln/kiln/internal/prim"

// Exp returns e^x.
func Exp[F Float](x F) F { return scale(expSplit(expClip(x))) }

// Exp2 returns 2^x.
func Exp2[F Float](x F) F {
	limit := pick[F](200, 2000)
	x = Clip(rounded(x), -limit, limit)
	n, k := nearest(x, 1)
	return scale(expNear((x-n)*ln2), k)
}

// Expm1 returns e^x - 1, and is accurate near 0.
func Expm1[F Float](x F) F {
	if prim.Abs(x) < 0x1p-60 {
		return x
	}
	half := halfExpm1(Clip(x, -40, pick[F](89, 710)))
	return 2 * (half.hi + half.lo)
}

// Pow returns x^y, with the special cases of math.Pow.
func Pow[F Float](x, y F) F {
	a := prim.Abs(x)
	log := logPair(a)
	if a == 0 || !IsFinite(a) {
		log.hi = (a - 1) * infinity[F]()
	}
	result := scale(expPairSplit(times(log, y)))
	whole := prim.Trunc(y) == y
	if Signbit(x) && whole && prim.Trunc(0.5*y) != 0.5*y {
		result = -result
	}
	if x < 0 && !whole && !IsInf(x) {
		result = NaN[F]()
	}
	if y == 0 || x == 1 || a == 1 && IsInf(y) {
		result = 1
	}
	return result
}

// LogAddExp returns ln(e^x + e^y), without overflow.
func LogAddExp[F Float](x, y F) F {
	top := max(x, y)
	if !IsFinite(top) {
		return top
	}
	m, k := expPair(sum(min(x, y), -top))
	f, e := pair[F]{scale(m.hi, k), scale(m.lo, k)}, F(0)
	if f.hi < 0x1p-60 {
		return top + rounded(f.hi)
	}
	if f.hi > sqrt2-1 {
		f, e = plus(pair[F]{0.5 * f.hi, 0.5 * f.lo}, -0.5), 1
	}
	result := plus(log1pPair(f, e), top)
	return result.hi + result.lo
}

// expClip keeps x where scale can take its exponent. Past the limits, e^x times any factor that this package
// gives it has overflowed or vanished.
func expClip[F Float](x F) F {
	limit := pick[F](150, 1000)
	return Clip(x, -limit, limit)
}

// expNear is e^r for |r| ≤ ½ ln 2.
func expNear[F Float](r F) F { return prim.FMA(prim.FMA(expTail(r), r, 1), r, 1) }

// expReduce writes x as k ln 2 + r + rest, where r is exact and rest is tiny.
func expReduce[F Float](x F) (r, rest F, k int32) {
	n, k := nearest(x, log2E)
	return prim.FMA(n, -ln2, x), n * -ln2Pair[F]().lo, k
}

// expSplit writes e^x as m × 2^k, for a clipped x.
func expSplit[F Float](x F) (m F, k int32) {
	r, rest, k := expReduce(x)
	return expNear(r + rest), k
}

// expExcess is e^(r+rest) - 1 - r.
func expExcess[F Float](r, rest F) F {
	r += rest
	return prim.FMA(r*r, expTail(r), rest)
}

// expPair writes e^x as m × 2^k, with three bits more than F has. Where x.hi is out of range, x.lo may be NaN.
func expPair[F Float](x pair[F]) (m pair[F], k int32) {
	clipped := expClip(x.hi)
	if clipped != x.hi {
		x.lo = 0
	}
	r, rest, k := expReduce(clipped)
	m = orderedSum(1, r)
	return orderedSum(m.hi, m.lo+expExcess(r, rest+x.lo)), k
}

func expPairSplit[F Float](x pair[F]) (F, int32) {
	m, k := expPair(x)
	return m.hi, k
}

// halfExpm1 is (e^x - 1)/2 as the sum of two terms. The half is finite where the whole just is.
func halfExpm1[F Float](x F) pair[F] {
	r, rest, k := expReduce(x)
	power := twoTo[F](k - 1)
	s := orderedSum(power-0.5, power*r)
	return pair[F]{s.hi, prim.FMA(power, expExcess(r, rest), s.lo)}
}

package gmath

import "github.com/kiln/kiln/internal/prim"

// pair is the number hi + lo, where lo is a few ULP of hi at most. It has nearly twice the precision of F.
type pair[F Float] struct{ hi, lo F }

func ln2Pair[F Float]() pair[F] {
	return pair[F]{ln2, pick[F](ln2-0x1.62e43p-1, ln2-0x1.62e42fefa39efp-1)}
}

func piPair[F Float]() pair[F] {
	return pair[F]{pi, pick[F](pi-0x1.921fb6p1, pi-0x1.921fb54442d18p1)}
}

// sum is exactly x + y.
func sum[F Float](x, y F) pair[F] {
	x, y = rounded(x), rounded(y)
	hi := x + y
	part := hi - x
	return pair[F]{hi, (x - (hi - part)) + (y - part)}
}

// orderedSum is exactly x + y, if x is 0 or its exponent is at least that of y.
func orderedSum[F Float](x, y F) pair[F] {
	x, y = rounded(x), rounded(y)
	hi := x + y
	return pair[F]{hi, y - (hi - x)}
}

// product is exactly x*y.
func product[F Float](x, y F) pair[F] {
	hi := rounded(x * y)
	return pair[F]{hi, prim.FMA(x, y, -hi)}
}

func negative[F Float](x pair[F]) pair[F] { return pair[F]{-x.hi, -x.lo} }

// add may leave a large lo if x and y cancel.
func add[F Float](x, y pair[F]) pair[F] {
	s := sum(x.hi, y.hi)
	return pair[F]{s.hi, s.lo + (x.lo + y.lo)}
}

// plus is add for a single number.
func plus[F Float](x pair[F], y F) pair[F] {
	s := sum(x.hi, y)
	return pair[F]{s.hi, s.lo + x.lo}
}

func multiply[F Float](x, y pair[F]) pair[F] {
	p := product(x.hi, y.hi)
	return pair[F]{p.hi, prim.FMA(x.hi, y.lo, prim.FMA(x.lo, y.hi, p.lo))}
}

// times is multiply for a single number.
func times[F Float](x pair[F], y F) pair[F] {
	p := product(x.hi, y)
	return pair[F]{p.hi, prim.FMA(x.lo, y, p.lo)}
}

// divide needs y and its inverse to be normal.
func divide[F Float](x, y pair[F]) pair[F] {
	r := inverse(y.hi)
	q := rounded(x.hi * r)
	return pair[F]{q, r * prim.FMA(-q, y.lo, prim.FMA(-q, y.hi, x.hi)+x.lo)}
}

// squareRoot needs x to be normal or zero.
func squareRoot[F Float](x pair[F]) pair[F] {
	r := inverseRoot(x.hi)
	if x.hi == 0 {
		r = 0
	}
	s := rounded(x.hi * r)
	return pair[F]{s, 0.5 * r * (prim.FMA(-s, s, x.hi) + x.lo)}
}

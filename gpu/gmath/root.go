package gmath

import "github.com/kiln/kiln/internal/prim"

// Sqrt returns the square root of x, correctly rounded.
func Sqrt[F Float](x F) F { return prim.Sqrt(x) }

// Rsqrt returns 1/√x.
func Rsqrt[F Float](x F) F {
	if prim.SizeOf[F]() == 8 {
		return inverseRoot(x)
	}
	subnormal := prim.Abs(x) < 0x1p-126
	if subnormal {
		x *= 0x1p24
	}
	y := inverseRoot(x)
	if subnormal {
		y *= 0x1p12
	}
	return y
}

// Cbrt returns the cube root of x.
func Cbrt[F Float](x F) F {
	if x == 0 || !IsFinite(x) {
		return x
	}
	m, y, k := cubeReduce(prim.Abs(x))
	if prim.SizeOf[F]() == 8 {
		y = refineRcbrt(m, y)
	}
	root := m * y * y
	square := product(root, root)
	miss := prim.FMA(-square.lo, root, prim.FMA(-square.hi, root, m))
	return Copysign(prim.FMA(miss, y*y*(1.0/3), root)*twoTo[F](k), x)
}

// Rcbrt returns 1/∛x.
func Rcbrt[F Float](x F) F {
	if x == 0 || !IsFinite(x) {
		return inverse(x)
	}
	m, y, k := cubeReduce(prim.Abs(x))
	return Copysign(refineRcbrt(m, y)*twoTo[F](-k), x)
}

// Square returns x*x.
func Square[T Number](x T) T { return x * x }

// Reciprocal returns 1/x, correctly rounded.
func Reciprocal[F Float](x F) F { return 1 / x }

// Hypot returns √(x² + y²), without needless overflow or underflow. An infinity wins over a NaN.
func Hypot[F Float](x, y F) F {
	if IsInf(x) || IsInf(y) {
		return infinity[F]()
	}
	x, y = prim.Abs(x), prim.Abs(y)
	a, b := max(x, y), min(x, y)
	e := magnitude(a)
	a, b = a*twoTo[F](-e), b*twoTo[F](-e)
	return prim.Sqrt(prim.FMA(a, a, b*b)) * twoTo[F](e)
}

// inverseRoot is 1/√x within 2 ULP, for a normal x.
func inverseRoot[F Float](x F) F {
	if prim.SizeOf[F]() == 4 {
		return F(prim.Rsqrt(float32(x)))
	}
	return 1 / prim.Sqrt(x)
}

// cubeReduce writes a as m × 8^k with m in [1, 8), and estimates 1/∛m to 20 bits.
func cubeReduce[F Float](a F) (m, estimate F, k int32) {
	m, e := split(a, 1)
	k = int32(uint32(e+3*400)/3) - 400
	m *= twoTo[F](e - 3*k)
	return m, F(prim.Exp2(prim.Log2(float32(m)) * (-1.0 / 3))), k
}

// refineRcbrt triples the correct bits of y, an estimate of 1/∛m.
func refineRcbrt[F Float](m, y F) F {
	miss := prim.FMA(-m*y, y*y, 1)
	return prim.FMA(y*miss, prim.FMA(miss, 2.0/9, 1.0/3), y)
}

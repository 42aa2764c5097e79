package gmath

import "github.com/kiln/kiln/internal/prim"

// FMA returns x*y + z, rounded once.
func FMA[F Float](x, y, z F) F { return prim.FMA(x, y, z) }

// Inf returns +Inf if sign ≥ 0, and else -Inf.
func Inf[F Float](sign int) F {
	if sign < 0 {
		return -infinity[F]()
	}
	return infinity[F]()
}

// NaN returns a quiet NaN.
func NaN[F Float]() F {
	if prim.SizeOf[F]() == 4 {
		return prim.Bitcast[F](uint32(0x7fc << 20))
	}
	return prim.Bitcast[F](uint64(0x7ff8 << 48))
}

// IsNaN reports whether x is a NaN.
func IsNaN[F Float](x F) bool { return x != x }

// IsInf reports whether x is an infinity of either sign.
func IsInf[F Float](x F) bool { return prim.Abs(x) == infinity[F]() }

// IsPosInf reports whether x is +Inf.
func IsPosInf[F Float](x F) bool { return x == infinity[F]() }

// IsNegInf reports whether x is -Inf.
func IsNegInf[F Float](x F) bool { return x == -infinity[F]() }

// IsFinite reports whether x is neither an infinity nor a NaN.
func IsFinite[F Float](x F) bool { return prim.Abs(x) < infinity[F]() }

// Signbit reports whether x is negative or -0.
func Signbit[F Float](x F) bool {
	if prim.SizeOf[F]() == 4 {
		return prim.Bitcast[int32](x) < 0
	}
	return prim.Bitcast[int64](x) < 0
}

// Abs returns x without its sign.
func Abs[F Float](x F) F { return prim.Abs(x) }

// Copysign returns the magnitude of x with the sign of y.
func Copysign[F Float](x, y F) F {
	if prim.SizeOf[F]() == 4 {
		return prim.Bitcast[F](prim.Bitcast[uint32](x)&^(1<<31) | prim.Bitcast[uint32](y)&(1<<31))
	}
	return prim.Bitcast[F](prim.Bitcast[uint64](x)&^(1<<63) | prim.Bitcast[uint64](y)&(1<<63))
}

// Frexp splits x into fraction × 2^exponent, with |fraction| in [½, 1). Zeros, infinities and NaN give (x, 0).
func Frexp[F Float](x F) (fraction F, exponent int) {
	if x == 0 || !IsFinite(x) {
		return x, 0
	}
	m, e := split(prim.Abs(x), 0.5)
	return Copysign(m, x), int(e)
}

// Ldexp returns x × 2^exponent, rounded once.
func Ldexp[F Float](x F, exponent int) F {
	m, e := Frexp(x)
	limit := 2000
	if prim.SizeOf[F]() == 4 {
		limit = 200
	}
	return scale(m, int32(Clip(e+Clip(exponent, -4096, 4096), -limit, limit)))
}

func infinity[F Float]() F {
	if prim.SizeOf[F]() == 4 {
		return prim.Bitcast[F](uint32(0xff << 23))
	}
	return prim.Bitcast[F](uint64(0x7ff << 52))
}

// pick chooses between two constants by the width of F.
func pick[F Float](single float32, double float64) F {
	if prim.SizeOf[F]() == 4 {
		return F(single)
	}
	return F(double)
}

// small is a number whose square is lost in a sum with 1.
func small[F Float]() F { return pick[F](0x1p-13, 0x1p-28) }

// rounded keeps a product from being fused with a later sum.
func rounded[F Float](x F) F { return F(x) } //nolint:unconvert // The conversion is what rounds.

// inverse is 1/x within 1 ULP, where both are normal.
func inverse[F Float](x F) F {
	if prim.SizeOf[F]() == 4 {
		return F(prim.Rcp(float32(x)))
	}
	return 1 / x
}

// nearest rounds x*y to an integer below 2^22 (2^31 in float64). Adding 1.5 × 2^(precision-1) leaves it in
// the low bits of the sum, which is quicker on a GPU than rounding and converting.
func nearest[F Float](x, y F) (F, int32) {
	if prim.SizeOf[F]() == 4 {
		t := prim.FMA(x, y, 0x1.8p23)
		return t - 0x1.8p23, prim.Bitcast[int32](t) - 0x4b400000
	}
	t := prim.FMA(x, y, 0x1.8p52)
	return t - 0x1.8p52, int32(prim.Bitcast[int64](t))
}

// twoTo is 2^k, which must be normal.
func twoTo[F Float](k int32) F {
	if prim.SizeOf[F]() == 4 {
		return prim.Bitcast[F]((k + 127) << 23)
	}
	return prim.Bitcast[F](int64(k+1023) << 52)
}

// scale is x × 2^k for |k| up to 252 (2044 in float64). It rounds once if x × 2^(k/2) is normal.
func scale[F Float](x F, k int32) F {
	if prim.SizeOf[F]() == 4 {
		half := (k + 2*127) << 22
		first := half &^ (1<<23 - 1)
		return x * prim.Bitcast[F](first) * prim.Bitcast[F](2*half-first)
	}
	return x * twoTo[F](k>>1) * twoTo[F](k-k>>1)
}

// split writes a positive, finite x as m × 2^e, with m in [low, 2 low).
func split[F Float](x, low F) (m F, e int32) {
	if x < pick[F](0x1p-126, 0x1p-1022) {
		x, e = x*0x1p60, -60
	}
	if prim.SizeOf[F]() == 4 {
		bits := prim.Bitcast[int32](x)
		k := (bits - prim.Bitcast[int32](low)) >> 23
		return prim.Bitcast[F](bits - k<<23), e + k
	}
	bits := prim.Bitcast[int64](x)
	k := (bits - prim.Bitcast[int64](low)) >> 52
	return prim.Bitcast[F](bits - k<<52), e + int32(k)
}

// magnitude is the exponent of x ≥ 0, kept to where 2^e and 2^-e are both normal.
func magnitude[F Float](x F) int32 {
	if prim.SizeOf[F]() == 4 {
		return Clip(prim.Bitcast[int32](x)>>23-127, -126, 126)
	}
	return Clip(int32(prim.Bitcast[int64](x)>>52)-1023, -1022, 1022)
}

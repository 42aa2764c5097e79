package gmath

import "github.com/kiln/kiln/internal/prim"

// Relu returns max(x, 0), or NaN for NaN.
func Relu[T Number](x T) T { return max(x, 0) }

// LeakyRelu returns x if it is positive, and else slope × x.
func LeakyRelu[F Float](x, slope F) F {
	if x > 0 {
		return x
	}
	return slope * x
}

// Sigmoid returns 1/(1 + e^-x).
func Sigmoid[F Float](x F) F {
	e := scale(expSplit(expFloor(-prim.Abs(x))))
	y := inverse(1 + e)
	if x < 0 {
		y *= e
	}
	return y
}

// LogSigmoid returns ln(Sigmoid(x)).
func LogSigmoid[F Float](x F) F { return -Softplus(-x) }

// Softplus returns ln(1 + e^x).
func Softplus[F Float](x F) F { return max(x, 0) + Log1p(Exp(-prim.Abs(x))) }

// Softsign returns x/(1 + |x|), and ±1 for ±Inf.
func Softsign[F Float](x F) F {
	x = Clip(x, -0x1p60, 0x1p60)
	return x / (1 + prim.Abs(x))
}

// Silu returns x × Sigmoid(x).
func Silu[F Float](x F) F {
	low := expFloor(-prim.Abs(x))
	m, k := expSplit(low)
	y := inverse(1 + scale(m, k))
	if x < 0 {
		// Scaling comes last, since e^x is subnormal before the result is.
		return scale(low*m*y, k)
	}
	return x * y
}

// Mish returns x × Tanh(Softplus(x)).
func Mish[F Float](x F) F {
	if x > 20 {
		return x
	}
	x = expFloor(x)
	m, k := expSplit(x)
	// Tanh(Softplus(x)) is e(e+2)/(e(e+2) + 2), for e = e^x.
	e := scale(m, k)
	return scale(x*m*((e+2)/prim.FMA(e, e+2, 2)), k)
}

// Gelu returns x Φ(x), where Φ is the standard normal distribution: x (1 + Erf(x/√2))/2.
func Gelu[F Float](x F) F {
	a := min(prim.Abs(x), pick[F](15, 39))
	m, k := erfcSplit(a*(sqrt2/2), product(-0.5*a, a))
	// This is -|x| Φ(-|x|), and Gelu(x) - Gelu(-x) is x.
	return Copysign(max(x, 0)+scale(-0.5*m*a, k), x)
}

// SmoothL1 returns (σx)²/2 where |x| < 1/σ², and elsewhere |x| - 1/(2σ²). A sigma of 1 gives Huber's loss.
func SmoothL1[F Float](x, sigma F) F {
	sigma = prim.Abs(sigma)
	t := sigma * prim.Abs(x)
	if t*sigma < 1 {
		return 0.5 * t * t
	}
	if IsInf(x) && !IsNaN(sigma) {
		return prim.Abs(x) // 1/σ² may have overflowed.
	}
	return prim.Abs(x) - 0.5/sigma/sigma
}

// expFloor is the lower half of expClip.
func expFloor[F Float](x F) F { return max(x, pick[F](-150, -1000)) }

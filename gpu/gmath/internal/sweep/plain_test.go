package sweep

import "math"

// The references in float64 that package math lacks.

func plainLogAddExp(x, y float64) float64 {
	top := max(x, y)
	if math.IsInf(top, 0) {
		return top
	}
	return top + math.Log1p(math.Exp(min(x, y)-top))
}

func plainPow(x, y float64) float64 {
	// The error of math.Pow grows with y, and shows even in a float32.
	p := math.Pow(x, y)
	if math.Abs(y) > 1000 && p != 0 && math.Abs(x) != 1 && p-p == 0 {
		return math.Copysign(math.Exp(y*math.Log(math.Abs(x))), p)
	}
	return p
}

func plainLdexp(x, y float64) float64 {
	if math.IsNaN(y) {
		return x
	}
	return math.Ldexp(x, int(max(-5000, min(y, 5000))))
}

func plainLgamma(x float64) float64 {
	if math.IsInf(x, 0) {
		return math.Inf(1)
	}
	y, _ := math.Lgamma(x)
	return y
}

func plainDigamma(x float64) float64 {
	if x < 0 {
		if x == math.Floor(x) {
			return math.NaN()
		}
		return plainDigamma(1-x) - math.Pi/math.Tan(math.Pi*(x-math.Round(x)))
	}
	if math.Abs(x-1.4616321449683623) < 1e-5 {
		return digamma(from(x)).float()
	}
	var sum float64
	for ; x < 20; x++ {
		sum += 1 / x
	}
	z := 1 / (x * x)
	return math.Log(x) - 0.5/x - z*(1.0/12-z*(1.0/120-z*(1.0/252-z*(1.0/240-z/132)))) - sum
}

func plainTrigamma(x float64) float64 {
	if x < 0 {
		s := math.Pi / math.Sin(math.Pi*(x-math.Round(x)))
		return s*s - plainTrigamma(1-x)
	}
	var sum float64
	for ; x < 20; x++ {
		sum += 1 / (x * x)
	}
	z := 1 / (x * x)
	return sum + z/2 + (1+z*(1.0/6-z*(1.0/30-z*(1.0/42-z/30))))/x
}

func plainLeakyRelu(x, slope float64) float64 {
	if x > 0 {
		return x
	}
	return x * slope
}

func plainSigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func plainSoftsign(x float64) float64 {
	if math.IsInf(x, 0) {
		return math.Copysign(1, x)
	}
	return x / (1 + math.Abs(x))
}

// gated is x times a gate that closes faster than x falls.
func gated(x, gate float64) float64 { return max(x, -math.MaxFloat64) * gate }

func plainMish(x float64) float64 { return gated(x, math.Tanh(plainLogAddExp(x, 0))) }
func plainGelu(x float64) float64 { return gated(x, math.Erfc(-x/math.Sqrt2)/2) }
func plainSilu(x float64) float64 { return gated(x, plainSigmoid(x)) }

func plainSmoothL1(x, sigma float64) float64 {
	if math.Abs(x)*sigma*sigma < 1 {
		return (sigma * x) * (sigma * x) / 2
	}
	return math.Abs(x) - min(0.5/sigma/sigma, math.MaxFloat64)
}

func plainSign(x float64) float64 {
	if x == 0 {
		return 0
	}
	return max(-1, min(x*math.Inf(1), 1))
}

func plainMod(x, y float64) float64 {
	r := math.Mod(x, y)
	if r != 0 && math.Signbit(r) != math.Signbit(y) {
		r += y
	}
	return math.Copysign(r, y)
}

func plainFloorDivide(x, y float64) float64 {
	switch {
	case y == 0 || x == 0 || math.IsNaN(y):
		return x / y
	case x-x != 0:
		return math.NaN()
	case math.IsInf(y, 0):
		return min(0, math.Copysign(1, x*y))
	}
	return floorDivide(from(x), from(y)).float()
}

func plainFmax(x, y float64) float64 {
	switch {
	case math.IsNaN(x):
		return y
	case math.IsNaN(y):
		return x
	}
	return max(x, y)
}

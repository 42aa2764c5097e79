package sweep

import (
	"math"
	"math/big"
)

// The references for float64: textbook series and identities, good to 80 bits or more.

func square(x number) number     { return x.mul(x) }
func reciprocal(x number) number { return one.div(x) }
func sqrt(x number) number       { return number{blank(x).Sqrt(x.v)} }
func rsqrt(x number) number      { return one.div(sqrt(x)) }
func cbrt(x number) number       { return exp(log(x.abs()).over(3)).mul(x.sign()) }
func rcbrt(x number) number      { return one.div(cbrt(x)) }
func hypot(x, y number) number   { return sqrt(square(x).add(square(y))) }
func degrees(x number) number    { return x.mul(from(180)).div(pi) }
func radians(x number) number    { return x.mul(pi).over(180) }

// exp stops growing and shrinking far beyond the range of a float64.
func exp(x number) number {
	if from(5000).less(x.abs()) {
		x = from(5000).mul(x.sign())
	}
	k := math.Round(x.float() / math.Ln2)
	return one.add(expm1(x.sub(ln2.mul(from(k))))).shift(int(k))
}

func expm1(x number) number {
	if half.less(x.abs()) {
		return exp(x).sub(one)
	}
	return ratioSeries(x, func(t number, n int) number { return t.mul(x).over(n + 1) })
}

func log(x number) number {
	require(zero.less(x) && !x.v.IsInf())
	e := x.mul(from(math.Sqrt2)).exponent() - 1
	return log1p(x.shift(-e).sub(one)).add(ln2.mul(from(float64(e))))
}

func log1p(x number) number {
	if half.less(x.abs()) {
		return log(one.add(x))
	}
	s := x.div(two.add(x))
	return oddSeries(s, square(s)).shift(1)
}

func exp2(x number) number  { return exp(x.mul(ln2)) }
func log2(x number) number  { return log(x).div(ln2) }
func log10(x number) number { return log(x).div(log(from(10))) }

func ldexp(x, y number) number { return x.shift(int(max(-5000, min(y.float(), 5000)))) }

func logAddExp(x, y number) number {
	if x.less(y) {
		x, y = y, x
	}
	return x.add(log1p(exp(y.sub(x))))
}

func pow(x, y number) number {
	p := exp(y.mul(log(x.abs())))
	if x.less(zero) {
		require(y.v.IsInt())
		if !y.shift(-1).v.IsInt() {
			return p.neg()
		}
	}
	return p
}

// sinTurns is the sine of x half turns.
func sinTurns(x number) number {
	whole, integer := x.add(half).floor()
	r := x.sub(whole).at(precision).mul(pi)
	z := square(r).neg()
	if integer.Bit(0) != 0 {
		r = r.neg()
	}
	return ratioSeries(r, func(t number, n int) number { return t.mul(z).over(2 * n * (2*n + 1)) })
}

func sin(x number) number { return sinTurns(x.div(longPi)) }
func cos(x number) number { return sinTurns(x.div(longPi).add(half)) }
func tan(x number) number { return sin(x).div(cos(x)) }

func atan(x number) number {
	if from(0.2).less(x.abs()) {
		return atan(x.div(one.add(hypot(one, x)))).shift(1)
	}
	return oddSeries(x, square(x).neg())
}

func atan2(y, x number) number {
	if x.less(zero) {
		return atan(y.div(x)).add(pi.mul(y.sign()))
	}
	return atan(y.div(x))
}

func asin(x number) number { return atan(x.div(one.add(sqrt(one.sub(square(x)))))).shift(1) }
func acos(x number) number {
	return pi.shift(-1).sub(asin(x.abs()).mul(x.sign())).mul(one.sub(x).sign())
}
func sinh(x number) number  { return expm1(x).sub(expm1(x.neg())).shift(-1) }
func cosh(x number) number  { return exp(x).add(exp(x.neg())).shift(-1) }
func tanh(x number) number  { return sinh(x).div(cosh(x)) }
func atanh(x number) number { return log1p(x).sub(log1p(x.neg())).shift(-1) }

func asinh(x number) number {
	return log1p(x.abs().add(square(x).div(one.add(hypot(one, x))))).mul(x.sign())
}

func acosh(x number) number {
	require(zero.less(x))
	return log(x.add(sqrt(square(x).sub(one))))
}

func gaussian(x number) number { return exp(square(x).neg()).div(sqrt(pi)) }

func erf(x number) number {
	if from(6).less(x.abs()) {
		return one.sub(erfc(x.abs())).mul(x.sign())
	}
	z := square(x).shift(1)
	return gaussian(x).mul(ratioSeries(x, func(t number, n int) number { return t.mul(z).over(2*n + 1) })).shift(1)
}

func erfc(x number) number {
	if !from(6).less(x) {
		return one.sub(erf(x))
	}
	fraction := x
	for n := 60; n > 0; n-- {
		fraction = x.add(from(float64(n) / 2).div(fraction))
	}
	return gaussian(x).div(fraction)
}

func erfinv(x number) number {
	require(x.abs().less(one))
	y := from(math.Erfinv(x.float()))
	for range 2 {
		y = y.sub(erf(y).sub(x).div(gaussian(y).shift(1)))
	}
	return y
}

// climb calls step for x, x+1 and so on, and returns the first of them at which asymptotic series will do.
func climb(x number, step func(number)) number {
	for ; x.less(from(64)); x = x.add(one) {
		step(x)
	}
	return x
}

// bernoulliSeries is the sum of B(n)/(divisor(n) xⁿ) over even n.
func bernoulliSeries(x number, divisor func(n int) int) number {
	sum, power := zero, one
	for i, b := range bernoulli() {
		power = power.div(square(x))
		sum = sum.add(b.mul(power).over(divisor(2*i + 2)))
	}
	return sum
}

func lgamma(x number) number {
	if x.less(zero) {
		return log(pi.div(sinTurns(x).abs())).sub(lgamma(one.sub(x)))
	}
	if f := x.float(); (f == 1 || f == 2) && x.v.IsInt() {
		return zero
	}
	product := one
	x = climb(x, func(x number) { product = product.mul(x) })
	tail := bernoulliSeries(x, func(n int) int { return n * (n - 1) }).mul(x)
	return x.sub(half).mul(log(x)).sub(x).add(tail).add(log(sqrt(pi.shift(1)).div(product)))
}

func gamma(x number) number {
	if x.less(zero) {
		return exp(lgamma(x)).mul(sinTurns(x).sign())
	}
	return exp(lgamma(x))
}

func digamma(x number) number {
	if x.less(zero) {
		require(!x.v.IsInt())
		return digamma(one.sub(x)).sub(pi.mul(sinTurns(x.add(half))).div(sinTurns(x)))
	}
	sum := zero
	x = climb(x, func(x number) { sum = sum.add(one.div(x)) })
	return log(x).sub(half.div(x)).sub(bernoulliSeries(x, func(n int) int { return n })).sub(sum)
}

func trigamma(x number) number {
	if x.less(zero) {
		return square(pi.div(sinTurns(x))).sub(trigamma(one.sub(x)))
	}
	sum := zero
	x = climb(x, func(x number) { sum = sum.add(one.div(square(x))) })
	return one.add(half.div(x)).add(bernoulliSeries(x, func(int) int { return 1 })).div(x).add(sum)
}

func sigmoid(x number) number    { return one.div(one.add(exp(x.neg()))) }
func softplus(x number) number   { return logAddExp(x, zero) }
func logSigmoid(x number) number { return softplus(x.neg()).neg() }
func softsign(x number) number   { return x.div(one.add(x.abs())) }
func mish(x number) number       { return x.mul(tanh(softplus(x))) }
func gelu(x number) number       { return x.mul(erfc(x.neg().div(sqrt(two)))).shift(-1) }
func silu(x number) number       { return x.mul(sigmoid(x)) }

func leakyRelu(x, slope number) number {
	if x.less(zero) {
		return x.mul(slope)
	}
	return x
}

func smoothL1(x, sigma number) number {
	if x.abs().mul(square(sigma)).less(one) {
		return square(x.mul(sigma)).shift(-1)
	}
	return x.abs().sub(half.div(square(sigma)))
}

func floorDivide(x, y number) number {
	q := blank().SetPrec(uint(max(x.exponent()-y.exponent(), 0) + precision)).SetMode(big.ToNegativeInf)
	whole, _ := number{q.Quo(x.v, y.v)}.floor()
	return whole
}

func mod(x, y number) number { return x.sub(floorDivide(x, y).mul(y)).abs().mul(y.sign()) }

package librarytest

import (
	"math"
	"math/big"
)

// precise is a number with more digits than a double, for references that Go's math lacks or has too roughly.
type precise struct{ *big.Float }

func number(x float64) precise { return precise{new(big.Float).SetPrec(128).SetFloat64(x)} }

func (x precise) add(y precise) precise { return precise{number(0).Add(x.Float, y.Float)} }
func (x precise) sub(y precise) precise { return precise{number(0).Sub(x.Float, y.Float)} }
func (x precise) mul(y precise) precise { return precise{number(0).Mul(x.Float, y.Float)} }
func (x precise) div(y precise) precise { return precise{number(0).Quo(x.Float, y.Float)} }
func (x precise) neg() precise          { return precise{number(0).Neg(x.Float)} }
func (x precise) sqrt() precise         { return precise{number(0).Sqrt(x.Float)} }
func (x precise) scaled(n int) precise  { return precise{number(0).SetMantExp(x.Float, n)} }

func (x precise) double() float64 {
	f, _ := x.Float64()
	return f
}

// negligible reports whether x is lost beside y.
func (x precise) negligible(y precise) bool {
	return x.Sign() == 0 || x.MantExp(nil) < y.MantExp(nil)-100
}

var (
	one    = number(1)
	pi     = number(0).add(precise{longPi})
	rootPi = pi.sqrt()
	ln2    = number(math.Ln2).add(number(math.Ln2 - 0x1.62e42fefa39efp-1))
	ln10   = number(10).log()
)

// longPi has the digits to reduce any double. It is Machin's formula.
var longPi = func() *big.Float {
	long := func(n int64) *big.Float { return new(big.Float).SetPrec(1200).SetInt64(n) }
	sum := long(0)
	for _, part := range [][2]int64{{16, 5}, {-4, 239}} {
		power := long(0).Quo(long(part[0]), long(part[1]))
		for k := int64(1); k < 530; k += 2 {
			sum.Add(sum, long(0).Quo(power, long(k)))
			power.Quo(power, long(-part[1]*part[1]))
		}
	}
	return sum
}()

// series sums terms, of which the k'th is the one before times x / divisor(k).
func series(x precise, divisor func(k float64) float64) precise {
	sum := one
	for term, k := one, 1.0; !term.negligible(sum); k++ {
		term = term.mul(x).div(number(divisor(k)))
		sum = sum.add(term)
	}
	return sum
}

func (x precise) exp() precise {
	n := math.Round(x.double() / math.Ln2)
	return series(x.sub(ln2.mul(number(n))), func(k float64) float64 { return k }).scaled(int(n))
}

func (x precise) expm1() precise {
	if math.Abs(x.double()) > 1 {
		return x.exp().sub(one)
	}
	return x.mul(series(x, func(k float64) float64 { return k + 1 }))
}

func (x precise) log() precise {
	m := number(0)
	exponent := x.mul(number(math.Sqrt(0.5))).MantExp(m.Float)
	y := ln2.mul(number(float64(exponent))).add(number(math.Log(x.scaled(-exponent).double())))
	return y.add(x.div(y.exp()).sub(one))
}

// sinpi takes |x| <= 4.
func (x precise) sinpi() precise {
	n := math.Round(x.double())
	r := x.sub(number(n)).mul(pi)
	y := r.mul(series(r.mul(r).neg(), func(k float64) float64 { return 2 * k * (2*k + 1) }))
	return pick(int(n)%2 == 0, y, y.neg())
}

// sin is that of x plus a multiple of pi.
func (x precise) sin(multiple float64) precise {
	halves := new(big.Float).Quo(x.Float, longPi)
	n, _ := halves.Int(nil)
	halves.Sub(halves, new(big.Float).SetInt(n))
	return number(multiple + float64(n.Bit(0))).add(precise{halves}).sinpi()
}

// erf takes |x| <= 4.
func (x precise) erf() precise {
	square := x.mul(x)
	return x.scaled(1).div(rootPi).div(square.exp()).mul(series(square, func(k float64) float64 { return k + 0.5 }))
}

func (x precise) erfcx() precise {
	switch f := x.double(); {
	case f < -4:
		return x.mul(x).exp().scaled(1).sub(x.neg().erfcx())
	case f <= 4:
		return one.sub(x.erf()).mul(x.mul(x).exp())
	}
	// Laplace's continued fraction.
	tail := x
	for k := 60.0; k > 0; k-- {
		tail = x.add(number(k / 2).div(tail))
	}
	return one.div(tail.mul(rootPi))
}

func (x precise) erfc() precise { return x.erfcx().div(x.mul(x).exp()) }

// erfcinv takes 0 < q < 2.
func (x precise) erfcinv() precise {
	if x.double() > 1 {
		return number(2).sub(x).erfcinv().neg()
	}
	target := x.log()
	y := number(pick(x.double() > 1e-10, math.Erfcinv(x.double()), math.Sqrt(-target.double())))
	for range pick(x.double() > 1e-10, 2, 5) {
		scaled := y.erfcx()
		y = y.add(scaled.log().sub(y.mul(y)).sub(target).mul(scaled).mul(rootPi).scaled(-1))
	}
	return y
}

func (x precise) besselI(order float64) precise {
	y := series(x.mul(x).scaled(-2), func(k float64) float64 { return k * (k + order) })
	return pick(order == 0, y, y.mul(x).scaled(-1))
}

func (x precise) cbrt() precise {
	y := number(math.Cbrt(x.double()))
	return y.add(x.div(y.mul(y)).sub(y).div(number(3)))
}

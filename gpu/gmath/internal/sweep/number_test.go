package sweep

import (
	"math/big"
	"sync"
)

// precision is that of a number, in bits.
const precision = 192

// number is a real number. Outside its domain, a function of it panics with big.ErrNaN.
type number struct{ v *big.Float }

// blank is a zero that is as precise as its most precise operand.
func blank(operands ...number) *big.Float {
	bits := uint(precision)
	for _, x := range operands {
		bits = max(bits, x.v.Prec())
	}
	return new(big.Float).SetPrec(bits)
}

func from(x float64) number { return number{blank().SetFloat64(x)} }

var zero, one, two, half = from(0), from(1), from(2), from(0.5)

func (x number) add(y number) number { return number{blank(x, y).Add(x.v, y.v)} }
func (x number) sub(y number) number { return number{blank(x, y).Sub(x.v, y.v)} }
func (x number) mul(y number) number { return number{blank(x, y).Mul(x.v, y.v)} }
func (x number) div(y number) number { return number{blank(x, y).Quo(x.v, y.v)} }
func (x number) over(n int) number   { return x.div(from(float64(n))) }
func (x number) neg() number         { return number{blank(x).Neg(x.v)} }
func (x number) abs() number         { return number{blank(x).Abs(x.v)} }
func (x number) shift(n int) number  { return number{blank(x).SetMantExp(x.v, n)} }
func (x number) less(y number) bool  { return x.v.Cmp(y.v) < 0 }
func (x number) sign() number        { return from(float64(x.v.Sign())) }
func (x number) exponent() int       { return x.v.MantExp(nil) }

// at gives x another precision, which results computed from it inherit.
func (x number) at(bits uint) number { return number{new(big.Float).SetPrec(bits).Set(x.v)} }

func (x number) float() float64 {
	f, _ := x.v.Float64()
	return f
}

func (x number) floor() (whole number, integer *big.Int) {
	integer, accuracy := x.v.Int(nil)
	if accuracy == big.Above {
		integer.Sub(integer, big.NewInt(1))
	}
	return number{blank(x).SetInt(integer)}, integer
}

func require(condition bool) {
	if !condition {
		panic(big.ErrNaN{})
	}
}

// series sums terms from n = 0 until one is too small to count.
func series(term func(n int) number) number {
	sum := term(0)
	for n := 1; ; n++ {
		t := term(n)
		if t.v.Sign() == 0 || t.exponent() < sum.exponent()-int(sum.v.Prec()) {
			return sum
		}
		sum = sum.add(t)
	}
}

// ratioSeries is series for a term that follows from the one before.
func ratioSeries(term number, next func(term number, n int) number) number {
	return series(func(n int) number {
		if n > 0 {
			term = next(term, n)
		}
		return term
	})
}

// oddSeries is the sum of x zⁿ/(2n+1): atanh(x) for z = x², and atan(x) for z = -x².
func oddSeries(x, z number) number {
	return series(func(n int) number {
		if n > 0 {
			x = x.mul(z)
		}
		return x.over(2*n + 1)
	})
}

func arccot(n int) number {
	x := one.at(1400).over(n)
	return oddSeries(x, square(x).neg())
}

var (
	// longPi, by Machin's formula, can reduce any float64.
	longPi = arccot(5).shift(4).sub(arccot(239).shift(2))
	pi     = longPi.at(precision)
	ln2    = oddSeries(one.over(3), one.over(9)).shift(1)
)

// bernoulli holds B₂, B₄ and so on, by the Akiyama-Tanigawa triangle.
var bernoulli = sync.OnceValue(func() (even []number) {
	var row []*big.Rat
	for m := range int64(25) {
		row = append(row, big.NewRat(1, m+1))
		for j := m; j > 0; j-- {
			row[j-1].Sub(row[j-1], row[j]).Mul(row[j-1], big.NewRat(j, 1))
		}
		if m > 0 && m%2 == 0 {
			even = append(even, number{blank().SetRat(row[0])})
		}
	}
	return even
})

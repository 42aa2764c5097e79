package gmath_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/kiln/kiln/gpu/gmath"
)

// Package internal/sweep measures the functions from floats to a float. The tests here are for the rest.

var edges = []float64{
	0, math.Copysign(0, -1), 1, -1, 0.1, -2.5, 3, 1e10, -1e30, 0x1p-149, 0x1.8p-130, 5e-324, -3e-310,
	math.MaxFloat32, math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN(),
}

func same[F gmath.Float](got F, want float64) bool {
	return math.Float64bits(float64(got)) == math.Float64bits(want) || math.IsNaN(float64(got)) && math.IsNaN(want)
}

type metres float32

func TestParts(t *testing.T) {
	t.Run("float32", testParts[float32])
	t.Run("float64", testParts[float64])
	t.Run("named", testParts[metres])
}

func testParts[F gmath.Float](t *testing.T) {
	for _, edge := range edges {
		x := F(edge)
		wide := float64(x)
		fraction, exponent := gmath.Frexp(x)
		wantFraction, wantExponent := math.Frexp(wide)
		whole, rest := gmath.Modf(x)
		wantWhole, wantRest := math.Modf(wide)
		sin, cos := gmath.Sincos(x)
		for name, ok := range map[string]bool{
			"Frexp":    same(fraction, wantFraction) && exponent == wantExponent,
			"Modf":     same(whole, wantWhole) && same(rest, wantRest),
			"Sincos":   same(sin, float64(gmath.Sin(x))) && same(cos, float64(gmath.Cos(x))),
			"Ldexp":    same(gmath.Ldexp(x, math.MinInt), float64(F(math.Ldexp(wide, -9999)))),
			"IsNaN":    gmath.IsNaN(x) == math.IsNaN(wide),
			"IsInf":    gmath.IsInf(x) == math.IsInf(wide, 0),
			"IsPosInf": gmath.IsPosInf(x) == math.IsInf(wide, 1),
			"IsNegInf": gmath.IsNegInf(x) == math.IsInf(wide, -1),
			"IsFinite": gmath.IsFinite(x) == (wide-wide == 0),
			"Signbit":  gmath.Signbit(x) == math.Signbit(wide),
			"Clip":     same(gmath.Clip(x, -2, 2), math.Min(math.Max(wide, -2), 2)),
		} {
			if !ok {
				t.Errorf("%s(%v) is wrong", name, x)
			}
		}
	}
	if !same(gmath.Inf[F](0), math.Inf(1)) || !same(gmath.Inf[F](-1), math.Inf(-1)) || !same(gmath.NaN[F](), math.NaN()) {
		t.Error("Inf or NaN is wrong")
	}
	if got := gmath.FMA[F](1+0x1p-23, 1-0x1p-23, -1); got != -0x1p-46 {
		t.Errorf("FMA gives %v", got)
	}
}

// TestWholeResults covers results that users expect to be exact, although the bounds would allow a miss.
func TestWholeResults(t *testing.T) {
	t.Run("float32", func(t *testing.T) { testWholeResults[float32](t, 1<<24, -149, 127) })
	t.Run("float64", func(t *testing.T) { testWholeResults[float64](t, 1<<53, -1074, 1023) })
}

func testWholeResults[F gmath.Float](t *testing.T, limit F, least, greatest int) {
	check := func(name string, x, got, want F) {
		t.Helper()
		if got != want {
			t.Errorf("%s of %v is %v, not %v", name, x, got, want)
		}
	}
	for e := least; e <= greatest; e++ {
		x := F(math.Ldexp(1, e))
		check("Exp2", F(e), gmath.Exp2(F(e)), x)
		check("Pow", F(e), gmath.Pow(2, F(e)), x)
		check("Log2", x, gmath.Log2(x), F(e))
	}
	for base := F(2); base < 250; base++ {
		for n, power := F(0), F(1); power < limit; n, power = n+1, power*base {
			check("Pow", base, gmath.Pow(base, n), power)
			if base == 10 {
				check("Log10", power, gmath.Log10(power), n)
			}
		}
		check("Cbrt", base*base*base, gmath.Cbrt(base*base*base), base)
		check("Hypot", base, gmath.Hypot(3*base, 4*base), 5*base)
	}
	for n, factorial := F(1), F(1); factorial < limit; n, factorial = n+1, factorial*n {
		check("Gamma", n, gmath.Gamma(n), factorial)
	}
	check("Sigmoid", 0, gmath.Sigmoid[F](0), 0.5)
	check("Erfc", 0, gmath.Erfc[F](0), 1)
}

// TestRoundedOperands passes products, which the compiler may fuse with the sums of an inlined function.
func TestRoundedOperands(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		a, b := r.Float32()*9, r.Float32()*9
		_, got := gmath.Modf(a * b)
		if _, want := math.Modf(float64(float32(a * b))); float64(got) != want {
			t.Fatalf("the fraction of %v × %v is %v, not %v", a, b, got, want)
		}
	}
}

func TestIntegers(t *testing.T) {
	t.Run("int8", func(t *testing.T) { testIntegers[int8](t, -128) })
	t.Run("uint8", func(t *testing.T) { testIntegers[uint8](t, 0) })
}

// testIntegers tries every pair, against wider arithmetic.
func testIntegers[I int8 | uint8](t *testing.T, least int64) {
	for n := range int64(1 << 16) {
		a, b := least+n>>8, least+n&255
		x, y := I(a), I(b)
		var quotient, floor, lcm int64
		gcd := new(big.Int).GCD(nil, nil, big.NewInt(a), big.NewInt(b)).Int64()
		fmod, mod := int64(0), int64(0)
		if b != 0 {
			quotient, floor, lcm = a/b, int64(math.Floor(float64(a)/float64(b))), max(a*b, -a*b)/gcd
			fmod, mod = a%b, a-floor*b
		}
		power := new(big.Int).Exp(big.NewInt(a), big.NewInt(max(b, -b)), big.NewInt(256)).Int64()
		if b < 0 && a*a != 1 {
			power = 0
		}
		got := [...]I{
			gmath.DivideInt(x, y), gmath.FloorDivideInt(x, y), gmath.FmodInt(x, y), gmath.ModInt(x, y), gmath.Gcd(x, y),
			gmath.Lcm(x, y), gmath.PowInt(x, y), gmath.AbsInt(x), gmath.Sign(x), gmath.Fmax(x, y), gmath.Relu(x),
		}
		want := [...]I{
			I(quotient), I(floor), I(fmod), I(mod), I(gcd),
			I(lcm), I(power), I(max(a, -a)), I(big.NewInt(a).Sign()), I(max(a, b)), I(max(a, 0)),
		}
		if got != want {
			t.Fatalf("for %d and %d: got %v, want %v", x, y, got, want)
		}
	}
}

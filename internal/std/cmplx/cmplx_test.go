package cmplx

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"
)

// inputs has every pair of special parts, and then random ones.
func inputs() (all []complex128) {
	edges := []float64{0, math.Copysign(0, -1), 1, -1, 2.5, -4, math.Inf(1), math.Inf(-1), math.NaN()}
	for _, re := range edges {
		for _, im := range edges {
			all = append(all, complex(re, im))
		}
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		all = append(all, complex(r.NormFloat64()*3, r.NormFloat64()*3))
	}
	return all
}

// agree compares to 12 digits of the larger part. Zeros may differ in sign only if they are in a special case.
func agree(got, want complex128, special bool) bool {
	tolerance := 1e-12 * cmplx.Abs(want)
	part := func(x, y float64) bool {
		if x == y {
			return special || math.Signbit(x) == math.Signbit(y)
		}
		return math.IsNaN(x) && math.IsNaN(y) || math.Abs(x-y) < tolerance
	}
	return part(real(got), real(want)) && part(imag(got), imag(want))
}

func finite(x complex128) bool { return !cmplx.IsInf(x) && !cmplx.IsNaN(x) }

func TestAgainstTheRealPackage(t *testing.T) {
	for name, pair := range map[string][2]func(complex128) complex128{
		"Conj":  {Conj, cmplx.Conj},
		"Cos":   {Cos, cmplx.Cos},
		"Cosh":  {Cosh, cmplx.Cosh},
		"Exp":   {Exp, cmplx.Exp},
		"Log":   {Log, cmplx.Log},
		"Log10": {Log10, cmplx.Log10},
		"Sin":   {Sin, cmplx.Sin},
		"Sinh":  {Sinh, cmplx.Sinh},
		"Sqrt":  {Sqrt, cmplx.Sqrt},
		"Tan":   {Tan, cmplx.Tan},
		"Tanh":  {Tanh, cmplx.Tanh},
		"Polar": {func(x complex128) complex128 { return complex(Polar(x)) }, func(x complex128) complex128 { return complex(cmplx.Polar(x)) }},
		"Rect":  {func(x complex128) complex128 { return Rect(real(x), imag(x)) }, func(x complex128) complex128 { return cmplx.Rect(real(x), imag(x)) }},
	} {
		for _, x := range inputs() {
			if got, want := pair[0](x), pair[1](x); !agree(got, want, cmplx.IsNaN(x) || !finite(want) && !finite(x)) {
				t.Errorf("%s%v is %v, not %v", name, x, got, want)
			}
		}
	}
}

func TestPow(t *testing.T) {
	for _, x := range inputs() {
		for _, y := range inputs() {
			// The real Pow panics for these.
			if x == 0 && math.IsNaN(real(y)) {
				continue
			}
			if got, want := Pow(x, y), cmplx.Pow(x, y); !agree(got, want, false) {
				t.Fatalf("Pow(%v, %v) is %v, not %v", x, y, got, want)
			}
		}
	}
}

func TestPredicates(t *testing.T) {
	for _, x := range inputs() {
		if IsInf(x) != cmplx.IsInf(x) || IsNaN(x) != cmplx.IsNaN(x) {
			t.Errorf("IsInf or IsNaN of %v is wrong", x)
		}
	}
	if Inf() != cmplx.Inf() || !agree(NaN(), cmplx.NaN(), false) {
		t.Errorf("Inf is %v, and NaN is %v", Inf(), NaN())
	}
}

func TestExtremes(t *testing.T) {
	for _, x := range []complex128{complex(math.MaxFloat64, math.MaxFloat64), -1e308 + 1i, 3e-320 - 4e-320i, -5e-324} {
		// A power of four scales the root exactly, to where the real Sqrt is accurate.
		unit := complex(0x1p100, 0)
		if cmplx.Abs(x) > 1 {
			unit = 1 / unit
		}
		if got, want := Sqrt(x), cmplx.Sqrt(x*unit*unit)/unit; !agree(got, want, false) {
			t.Errorf("Sqrt%v is %v, not %v", x, got, want)
		}
	}
	if got := Tanh(1000 + 1i); got != 1 {
		t.Errorf("Tanh(1000+1i) is %v", got)
	}
}

package scalar_test

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/scalar"
)

// formats has the precision of each float, and the exponents of its least and its greatest power of two.
var formats = map[scalar.Type]struct{ precision, least, greatest int }{
	scalar.Float16: {11, -24, 15}, scalar.BFloat16: {8, -133, 127}, scalar.Float32: {24, -149, 127}, scalar.Float64: {53, -1074, 1023},
}

// rounded rounds once, to even.
func rounded(to scalar.Type, x *big.Float) float64 {
	format := formats[to]
	precision := min(format.precision, x.MantExp(nil)-format.least)
	if y, _ := x.Float64(); x.IsInf() || precision < 1 {
		return math.Ldexp(math.RoundToEven(math.Ldexp(y, -format.least)), format.least)
	}
	near := new(big.Float).SetPrec(uint(precision)).Set(x)
	if near.MantExp(nil) > format.greatest+1 {
		return math.Inf(x.Sign())
	}
	y, _ := near.Float64()
	return y
}

// castValues has, besides the edges, numbers just off the ties of the 16-bit floats, which two roundings get wrong.
func castValues(of scalar.Type) (values []int64) {
	if !of.IsFloat() {
		values = edges(of)
		for _, tie := range []int64{1<<30 + 1<<22, 1<<30 + 3<<22, 1<<62 + 1<<54, 1<<62 + 3<<54, 2049, 65520} {
			for _, n := range []int64{tie - 1, tie, tie + 1, -tie - 1, -tie + 1} {
				values = append(values, ir.Wrap(of.Computed(), n))
			}
		}
		return values
	}
	for _, x := range []float64{
		0, 0.75, 1.5, 127.5, 300, 65519.999999, 65520, 0x1p31, 0x1p63, 0x1p64, 3.4e38, 1e300, inf, nan, 0x1p-25, 0x1p-25 + 0x1p-70, 0x3p-134,
		1 + 0x1p-11, 1 + 0x1p-11 + 0x1p-40, 1 + 0x3p-11 - 0x1p-40, 1 + 0x1p-8, 1 + 0x1p-8 + 0x1p-40, 1 + 0x3p-8 - 0x1p-40,
	} {
		values = append(values, ir.FloatBits(of.Computed(), x), ir.FloatBits(of.Computed(), -x))
	}
	return values
}

func castReference(to, from scalar.Type, n int64) int64 {
	t, x := to.Computed(), new(big.Float).SetInt(unbounded(from, n))
	if value := ir.FloatOf(from.Computed(), n); from.IsFloat() && math.IsNaN(value) {
		if to.IsFloat() {
			return ir.FloatBits(t, nan)
		}
		return int64(truth(to == scalar.Bool))
	} else if from.IsFloat() {
		x = big.NewFloat(value)
	}
	switch {
	case to == scalar.Bool:
		return int64(truth(x.Sign() != 0))
	case to.IsFloat():
		return ir.FloatBits(t, rounded(to, x))
	case !from.IsFloat():
		return ir.Wrap(t, n)
	case t.IsSigned():
		least, greatest := ir.Limits(t)
		whole, _ := x.Int64()
		return min(max(whole, least), int64(greatest))
	}
	_, greatest := ir.Limits(t)
	whole, _ := x.Uint64()
	return int64(min(whole, greatest))
}

func TestCasts(t *testing.T) {
	for from := scalar.Bool; from <= scalar.Float64; from++ {
		values := castValues(from)
		for to := scalar.Bool; to <= scalar.Float64; to++ {
			cast := func(b *ir.Builder, args []*ir.Instr) *ir.Instr { return scalar.Cast(b, to, from, args[0]) }
			for i, got := range must(try(t, []scalar.Type{from}, cast, slices.Collect(slices.Chunk(values, 1))))(t) {
				want := castReference(to, from, values[i])
				if got != want && !(to.IsFloat() && math.IsNaN(ir.FloatOf(to.Computed(), got)) && math.IsNaN(ir.FloatOf(to.Computed(), want))) {
					t.Errorf("%v of the %v with bits %#x has bits %#x, want %#x", to, from, values[i], got, want)
				}
			}
		}
	}
}

func TestStoredForms(t *testing.T) {
	for of, bits := range map[scalar.Type]int64{scalar.Float16: 0xbe00, scalar.BFloat16: 0xbfc0} {
		narrow := func(b *ir.Builder, args []*ir.Instr) *ir.Instr { return scalar.Narrow(b, of, args[0]) }
		widen := func(b *ir.Builder, args []*ir.Instr) *ir.Instr { return scalar.Widen(b, of, args[0]) }
		value := ir.FloatBits(ir.F32, -1.5)
		if got := must(try(t, []scalar.Type{of}, narrow, [][]int64{{value}}))(t)[0]; got != bits {
			t.Errorf("-1.5 is stored in %v as %#x", of, got)
		}
		if got := must(try(t, []scalar.Type{scalar.Uint16}, widen, [][]int64{{bits}}))(t)[0]; got != value {
			t.Errorf("the %v %#x is read as %#x", of, bits, got)
		}
	}
}

package scalar_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/scalar"
)

var (
	nan, inf = math.NaN(), math.Inf(1)
	// epsilons are the steps of the floats at 1.
	epsilons = map[scalar.Type]float64{scalar.Float32: 0x1p-23, scalar.Float64: 0x1p-52}
)

// eachOfFloats visits the functions that take floats, each of which must have a reference.
func eachOfFloats(t *testing.T, visit func(t *testing.T, f *scalar.Function, r reference)) {
	for _, name := range scalar.Names() {
		f := scalar.Lookup(name)
		if slices.Contains([]scalar.Class{scalar.Integers, scalar.Bits, scalar.Logic, scalar.Exact}, f.Class) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			if len(references[name].ranges) != f.Arity {
				t.Fatal("there is no reference with as many arguments")
			}
			visit(t, f, references[name])
		})
	}
}

// The accuracy of package gmath has its own tests. This one is of the right function under each name.
func TestFloats(t *testing.T) {
	eachOfFloats(t, func(t *testing.T, f *scalar.Function, r reference) {
		rows := r.sample(64)
		if f.Class == scalar.Compare || f.Class == scalar.Test || slices.Contains([]string{"maximum", "minimum", "fmax", "fmin", "relu", "round", "rint"}, f.Name) {
			edges := []float64{nan, inf, -inf, 0, 0.5, -2.5}
			for _, x := range edges {
				for _, y := range edges {
					rows = append(rows, []float64{x, y}[:f.Arity])
				}
			}
		}
		for of, epsilon := range epsilons {
			for i, got := range onFloats(t, f.Takes(of), of, calls(t, f), rows) {
				if want := r.value(rows[i]); !near(got, want, max(10*epsilon, 1e-13)*max(math.Abs(want), truth(f.Name == "lgamma" || f.Name == "digamma"))) {
					t.Fatalf("%v of %v is %v, want %v", of, rows[i], got, want)
				}
			}
		}
	})
}

// difference estimates a derivative from four points, and reports whether half the step agrees, as it does not at a kink or a pole.
func difference(r reference, row []float64, index int) (slope float64, smooth bool) {
	estimate := func(h float64) float64 {
		at := func(steps float64) float64 {
			moved := slices.Clone(row)
			moved[index] += steps * h
			return r.value(moved)
		}
		return (8*(at(1)-at(-1)) - (at(2) - at(-2))) / (12 * h)
	}
	slope = estimate(0x1p-14)
	return slope, near(estimate(0x1p-13), slope, 1e-8*math.Abs(slope)+1e-9)
}

func withGradient(g float64, rows [][]float64) (all [][]float64) {
	for _, row := range rows {
		all = append(all, append([]float64{g}, row...))
	}
	return all
}

func slopes(t *testing.T, f *scalar.Function, index int, of scalar.Type, g float64, rows ...[]float64) []float64 {
	return onFloats(t, slices.Insert(f.Takes(of), 0, of), of, slopeOf(t, f, index), withGradient(g, rows))
}

func TestSlopesAgainstDifferences(t *testing.T) {
	eachOfFloats(t, func(t *testing.T, f *scalar.Function, r reference) {
		const g = -1.5
		rows := r.sample(64)
		for index, param := range f.Takes(scalar.Float64) {
			if param != scalar.Float64 {
				continue
			}
			smooth := 0
			for i, got := range slopes(t, f, index, scalar.Float64, g, rows...) {
				if want, ok := difference(r, rows[i], index); ok {
					if smooth++; !near(got/g, want, 1e-8*math.Abs(want)+1e-9) {
						t.Fatalf("slope %d at %v is %v, want %v", index, rows[i], got/g, want)
					}
				}
			}
			if smooth < 56 {
				t.Errorf("only %d points of slope %d were compared", smooth, index)
			}
		}
	})
}

// Away from their zeros, slopes in float32 are as good in the tails as anywhere.
func TestSlopesInFloat32(t *testing.T) {
	hasZeros := map[string]bool{"gamma": true, "lgamma": true, "trigamma": true, "gelu": true, "silu": true, "mish": true}
	eachOfFloats(t, func(t *testing.T, f *scalar.Function, r reference) {
		rows := r.sample(256)
		for i, row := range rows[64:] {
			if f.Class != scalar.Choice {
				row[0] = float64(float32(math.Ldexp(row[0], []int{-20, -3, 1, 2, 4, 20}[i%6])))
			}
		}
		for index, slope := range f.Slopes {
			if slope == nil {
				continue
			}
			wanted := slopes(t, f, index, scalar.Float64, 1, rows...)
			for i, got := range slopes(t, f, index, scalar.Float32, 1, rows...) {
				want, x := wanted[i], rows[i][0]
				size := math.Abs(want)
				if hasZeros[f.Name] && (x < 0 && (x > -3 || strings.HasSuffix(f.Name, "gamma")) || 1 < x && x < 2) {
					size = max(size, 2, math.Abs(r.value(rows[i])))
				}
				if size < 1e37 && !near(got, want, 12*0x1p-23*size+1e-36) {
					t.Errorf("slope %d at %v is %v, want %v", index, rows[i], got, want)
					break
				}
			}
		}
	})
}

func TestSlopesAtEdges(t *testing.T) {
	for _, c := range []struct {
		name       string
		args, want []float64
	}{
		// Kinks and ties.
		{"abs", []float64{0}, []float64{0}},
		{"relu", []float64{0}, []float64{0}},
		{"relu", []float64{nan}, []float64{1}},
		{"leaky_relu", []float64{0, 0.25}, []float64{0.25, 0}},
		{"maximum", []float64{2, 2}, []float64{0.5, 0.5}},
		{"minimum", []float64{2, 2}, []float64{0.5, 0.5}},
		{"maximum", []float64{nan, 2}, []float64{1, 1}},
		{"fmax", []float64{2, 2}, []float64{1, 0}},
		{"fmin", []float64{2, 2}, []float64{1, 0}},
		{"fmax", []float64{nan, 2}, []float64{0, 1}},
		{"fmin", []float64{2, nan}, []float64{1, 0}},
		{"clip", []float64{1, 1, 2}, []float64{1, 0, 0}},
		{"clip", []float64{2, 1, 2}, []float64{1, 0, 0}},
		{"clip", []float64{0, 2, 1}, []float64{0, 0, 1}},
		{"copysign", []float64{0, -1}, []float64{0, 0}},
		{"smooth_l1", []float64{-1, 1}, []float64{-1, 1}},
		{"hypot", []float64{0, 0}, []float64{0, 0}},
		{"atan2", []float64{0, 0}, []float64{0, 0}},
		{"pow", []float64{0, 0}, []float64{0, 0}},
		{"pow", []float64{0, 1}, []float64{1, 0}},
		{"pow", []float64{0, 2}, []float64{0, 0}},
		{"pow", []float64{0, 0.1}, []float64{inf, 0}},
		{"pow", []float64{-2, 3}, []float64{12, nan}},
		{"pow", []float64{-1, 0x1p60}, []float64{-0x1p60, nan}},
		{"sqrt", []float64{0}, []float64{inf}},
		{"erfinv", []float64{-1}, []float64{inf}},
		{"logaddexp", []float64{-inf, -inf}, []float64{0.5, 0.5}},
		{"logaddexp", []float64{-inf, 1}, []float64{0, 1}},
		{"where", []float64{0, nan, 1}, []float64{0, 0, 1}},
		// Where the usual formula cancels or overflows.
		{"tanh", []float64{20}, []float64{4 * math.Exp(-40)}},
		{"sigmoid", []float64{50}, []float64{math.Exp(-50)}},
		{"expm1", []float64{-50}, []float64{math.Exp(-50)}},
		{"asin", []float64{1 - 0x1p-20}, []float64{1 / math.Sqrt(0x1p-19-0x1p-40)}},
		{"asinh", []float64{0x1p100}, []float64{0x1p-100}},
		{"acosh", []float64{0x1p100}, []float64{0x1p-100}},
		{"atan2", []float64{0x1p100, 0x1p100}, []float64{0x1p-101, -0x1p-101}},
		{"div", []float64{0x1p100, 0x1p100}, []float64{0x1p-100, -0x1p-100}},
		{"erfinv", []float64{1 - 0x1p-24}, []float64{math.SqrtPi / 2 * math.Exp(math.Pow(math.Erfcinv(0x1p-24), 2))}},
		{"gelu", []float64{inf}, []float64{1}},
		{"gelu", []float64{-inf}, []float64{0}},
		{"silu", []float64{inf}, []float64{1}},
		{"silu", []float64{-inf}, []float64{0}},
		{"mish", []float64{inf}, []float64{1}},
		{"mish", []float64{-inf}, []float64{0}},
		{"erf", []float64{inf}, []float64{0}},
	} {
		for of, epsilon := range epsilons {
			for index, want := range c.want {
				if got := slopes(t, scalar.Lookup(c.name), index, of, 1, c.args)[0]; !near(got, want, max(8*epsilon, 1e-13)*math.Abs(want)) {
					t.Errorf("slope %d of %s%v in %v is %v, want %v", index, c.name, c.args, of, got, want)
				}
			}
		}
	}
}

func TestNoGradientStaysNone(t *testing.T) {
	eachOfFloats(t, func(t *testing.T, f *scalar.Function, _ reference) {
		var rows [][]float64
		for _, x := range []float64{nan, inf, -inf, 0, -1} {
			for _, y := range []float64{nan, 0} {
				row := []float64{x, y, y}[:f.Arity]
				if f.Class == scalar.Choice {
					row = []float64{truth(y == 0), x, x}
				}
				rows = append(rows, row)
			}
		}
		for index := range f.Slopes {
			if got := slopes(t, f, index, scalar.Float32, 0, rows...); slices.ContainsFunc(got, func(g float64) bool { return g != 0 }) {
				t.Errorf("slope %d takes a gradient of 0 to %v", index, got)
			}
		}
	})
}

func TestEmittedCode(t *testing.T) {
	k := new(ir.Kernel)
	b := ir.NewBuilder(k)
	x, n := b.OpN(ir.Param, ir.F32, 0), b.OpN(ir.Param, ir.I32, 4)
	for _, name := range []string{"sin", "cos", "sin", "mul"} {
		f := scalar.Lookup(name)
		if result := calls(t, f)(b, []*ir.Instr{x, x}[:f.Arity]); result.Op != ir.Rounded {
			t.Errorf("the result of %s may be fused with a sum", name)
		}
	}
	if len(k.Memories) != 1 {
		t.Errorf("three functions with one table declare %d memories", len(k.Memories))
	}
	calls(t, scalar.Lookup("lcm"))(b, []*ir.Instr{n, n})
	if ir.Contains(k.Body, func(in *ir.Instr) bool { return in.Op == ir.Check }) {
		t.Error("the library has checks")
	}
	for name, args := range map[string][]*ir.Instr{"exp": {n}, "add": {x, n}, "neg": {x, x}, "gcd": {x, x}, "ldexp": {x, x}, "bits64": {n, n}, "none": {x}} {
		if _, err := scalar.Emit(b, name, args...); err == nil {
			t.Errorf("%s takes the wrong arguments", name)
		}
	}
}

package lazy_test

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
	"github.com/kiln/kiln/array/internal/likegpu"
	"github.com/kiln/kiln/internal/detour"
)

func openCooperative(t *testing.T) *kiln.Device {
	before := runtime.GOMAXPROCS(max(likegpu.Cores, runtime.GOMAXPROCS(0)))
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
	name := cmp.Or(os.Getenv("KILN_TEST_DEVICE"), likegpu.Cooperative)
	if name == "likehip" {
		name = detour.CooperativeHIP
	}
	dev := open(t, name)
	if !dev.Info().Cooperative {
		t.Skip("the device has no cooperative launches")
	}
	return dev
}

func requireOneKernel(t *testing.T, arrays ...*array.Array) {
	t.Helper()
	if kernels, err := array.Explain(arrays...); err != nil || len(kernels) != 1 || kernels[0].Grid[0] < 2 {
		t.Fatalf("the kernels are %+v, %v", kernels, err)
	}
}

func TestTeamsReadLongRowsOnce(t *testing.T) {
	dev := openCooperative(t)
	for _, shape := range [][3]int{{6, 50_004, 1}, {10, 27_001, 1}} {
		values := normals(shape[0] * shape[1])
		x := array.From(dev, values, shape[:]...)
		for _, r := range reductions[2:] {
			requireOneKernel(t, r.of(x))
			requireClose(t, fmt.Sprint(shape, r.name), r.of(x), alongMiddle(values, shape, r.want), 2e-5)
		}
	}
}

// The second stage waits for the first, and the states have 64 bits, and an index.
func TestTeamsShareEachKindOfState(t *testing.T) {
	dev, shape := openCooperative(t), [3]int{10, 27_001, 1}
	values := normals(shape[0] * shape[1])
	x := array.From(dev, values, shape[:]...)
	below := x.Cast(array.Float64).Mul(1.1)
	below = below.Sub(below.Max(1).Keep())
	results := []*array.Array{below, below.Min(1), below.ArgMin(1)}
	requireOneKernel(t, results...)
	if err := array.Eval(t.Context(), results...); err != nil {
		t.Fatal(err)
	}
	for i, want := range []func(line []float64) []float64{
		func(line []float64) []float64 { return line },
		func(line []float64) []float64 { return []float64{slices.Min(line)} },
		func(line []float64) []float64 { return []float64{float64(slices.Index(line, slices.Min(line)))} },
	} {
		requireClose(t, fmt.Sprint("result ", i), results[i], alongMiddle(values, shape, func(line []float64) []float64 {
			line = shifted(line, 1.1, 0)
			return want(shifted(line, 1, -slices.Max(line)))
		}), 1e-12)
	}
}

func TestTeamsKeepSpecialValues(t *testing.T) {
	const rows, n = 6, 50_004
	dev, infinity := openCooperative(t), float32(math.Inf(1))
	values := slices.Repeat([]float32{-infinity}, rows*n)
	values[n-1], values[7], values[2*n+5], values[2*n+6], values[3*n+7] = 3, 2, infinity, 1, float32(math.NaN())
	copy(values[4*n:], normals(2*n))
	values[5*n+9] = 95 // The other elements give subnormal numbers.
	x := array.From(dev, values, rows, n)
	e := x.Sub(x.Max(1).Keep()).Exp()
	p := e.Div(e.Sum(1).Keep())
	requireOneKernel(t, e, p)
	if err := array.Eval(t.Context(), e, p); err != nil {
		t.Fatal(err)
	}
	for i, got := range []*array.Array{e, p} {
		requireClose(t, fmt.Sprint("result ", i), got, alongMiddle(values, [3]int{rows, n, 1}, func(line []float64) []float64 {
			results, sum := mapped(shifted(line, 1, -slices.Max(line)), math.Exp)
			return shifted(results, []float64{1, 1 / sum}[i], 0)
		}), 2e-5)
	}
}

// A sum about the exact maximum would not match exponentials about the rounded one.
func TestRoundedMaximumIsNotTakenForTheExactOne(t *testing.T) {
	dev := open(t, likegpu.Name)
	x := array.From(dev, normals(80_000), 2, 40_000).Cast(array.Float16).Mul(100.1)
	e := x.Sub(x.Max(1).Keep().Cast(array.Float16)).Exp()
	requireClose(t, "the sums", e.Div(e.Sum(1).Keep()).Cast(array.Float32).Sum(1), []float64{1, 1}, 2e-3)
}

package samples_test

import (
	"math"
	"slices"
	"testing"

	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/gpu/internal/samples"
)

// pairs returns the first and second members of every pair of values.
func pairs[T any](values []T) (first, second []T) {
	n := len(values)
	return generate(n*n, func(i int) T { return values[i/n] }), slices.Repeat(values, n)
}

func checkSteps[T gpu.Atomic](t *testing.T, r runner, values []T) {
	olds, in := pairs(values)
	var cells, wantCells, want []T
	for i, v := range in {
		old := olds[i]
		compared, swapped := old, T(0)
		if same(old, v) { // There is only one NaN among the values.
			compared, swapped = 7, 1
		}
		cells = append(cells, slices.Repeat([]T{old}, 7)...)
		wantCells = append(wantCells, old+v, old-v, min(old, v), max(old, v), v, v, compared)
		want = append(want, old, old, old, old, old, old, old, swapped)
	}
	got := make([]T, len(want))
	r.run(t, instance[T]("Steps", samples.Steps[T]), line(2, 50), in, cells, got)
	expect(t, "cells", cells, wantCells)
	expect(t, "results", got, want)
}

func checkContention[T gpu.Atomic](t *testing.T, r runner) {
	random := seeded()
	in := generate(2000, func(int) T { return T(random.IntN(2000) - 1000) })
	var sum T
	for _, v := range in {
		sum += v
	}
	got := []T{5, 5, in[0], in[0], 5}
	r.run(t, instance[T]("Arithmetic", samples.Arithmetic[T]), line(4, 100), in, got)
	expect(t, "totals", got, []T{5 + sum, 5 - sum, slices.Min(in), slices.Max(in), 5 + 2*sum})
}

func testIntegerAtomics[T gpu.Integer](t *testing.T, r runner) {
	var values []T
	for _, n := range []int64{0, 1, -1, 12345, -777, math.MaxInt32, math.MinInt32, 1 << 32, math.MaxInt64, math.MinInt64} {
		values = append(values, T(n))
	}
	checkSteps(t, r, values)
	checkContention[T](t, r)

	olds, in := pairs(values)
	var cells, want []T
	for i, v := range in {
		cells, want = append(cells, olds[i], olds[i], olds[i]), append(want, olds[i]&v, olds[i]|v, olds[i]^v)
	}
	before, got := slices.Clone(cells), make([]T, len(cells))
	r.run(t, instance[T]("Bitwise", samples.Bitwise[T]), line(2, 50), in, cells, got)
	expect(t, "cells", cells, want)
	expect(t, "results", got, before)
}

func testFloatAtomics[F gpu.Float](t *testing.T, r runner) {
	values := []F{F(math.NaN())}
	for _, x := range []float64{
		0, 1, 0.1, math.Inf(1), math.MaxFloat32, 0x1p-1074, 0x1p-1022,
		// Subnormal float32s, sums that are, and both sides of where the hardware takes over.
		0x1p-149, 0x1.fffffcp-127, 0x1p-126, 0x1.8p-126, 0x1p-104, 0x1.000002p-104,
		0x1p-102, 0x1.fffffep-102, 0x1p-101, 0x1.000002p-101,
	} {
		values = append(values, F(x), -F(x))
	}
	checkSteps(t, r, values)
	checkContention[F](t, r)

	tiny, got := slices.Repeat([]F{0x1p-149}, 1000), make([]F, 5)
	r.run(t, instance[F]("Arithmetic", samples.Arithmetic[F]), line(4, 100), tiny, got)
	expect(t, "subnormal totals", got, []F{1000 * 0x1p-149, -1000 * 0x1p-149, 0, 0x1p-149, 2000 * 0x1p-149})
}

func testHistogram(t *testing.T, r runner) {
	random := seeded()
	in := generate(5000, func(int) uint8 { return uint8(random.Uint32() & random.Uint32()) })
	got, want := make([]uint32, 256), make([]uint32, 256)
	for _, b := range in {
		want[b]++
	}
	r.run(t, kernel{"Histogram", samples.Histogram}, line(3, 100), in, got)
	expect(t, "counts", got, want)
}

func testHandover(t *testing.T, r runner) {
	const n = 200
	state := make([]int, 2)
	r.run(t, kernel{"Handover", samples.Handover}, line(n, 1), make([]int, n), state)
	expect(t, "state", state, []int{n, (n - 1) * n * (2*n - 1) / 6})
}

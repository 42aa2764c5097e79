package drivertest

import (
	"math"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/gpu"
)

var argumentCases = []testCase{
	{"Scalars", scalars, inEach},
	{"ManyValuesOfAScalar", manyValues, inEach},
	{"NarrowFloats", narrowFloats, inCUDA},
	{"Vectors", vectors, inCUDA},
	{"Structs", structs, inCUDA},
	{"BufferOfStructs", bufferOfStructs, inCUDA},
	{"Pointers", pointers, inCUDA},
	{"Refusals", argumentRefusals, inCUDA},
}

func scalars(t *trial) {
	ints := zeros[int64](t, 10)
	check(t, t.kernel("arguments", "integers").Launch(one, ints,
		true, -128, 255, int16(-300), 65535, math.MinInt32, math.MaxUint32, math.MinInt64, uint64(math.MaxUint64), 1))
	holds(t, ints, 1, -128, 255, -300, 65535, math.MinInt32, math.MaxUint32, math.MinInt64, -1, 1)

	reals := zeros[float64](t, 3)
	check(t, t.kernel("arguments", "reals").Launch(one, reals, 0.1, 0.1, int32(-7)))
	holds(t, reals, float64(float32(0.1)), 0.1, -7)
}

// Launches keep their own arguments, however many are queued.
func manyValues(t *trial) {
	saxpy, x, y := t.kernel("basic", "saxpy"), upload[float32](t, 1, 2), zeros[float32](t, 2)
	check(t, t.kernel("basic", "copy_late").Launch(one, nil, nil, 0, moment))
	for s := range 1000 {
		check(t, saxpy.Launch(kiln.Grid(1).Block(2), s, x, y, 2))
	}
	holds(t, y, 499_500, 999_000)
}

func narrowFloats(t *trial) {
	widen, out := t.kernel("narrow", "widen"), zeros[float32](t, 6)
	check(t, widen.Launch(one, out, 0.1, 3.14159, 0.3, 100.0, [2]float32{1.5, -2}))
	holds(t, out, 0.0999755859375, 3.140625, 0.3125, 96, 1.5, -2)
	check(t, widen.Launch(one, out, gpu.ToFloat16(-3.0), gpu.ToBFloat16(0x1p100), gpu.ToFloat8E4M3(448.0), gpu.ToFloat8E5M2(0.25),
		[2]gpu.Float16{gpu.ToFloat16(65504.0), gpu.Float16FromBits(1)}))
	holds(t, out, -3, 0x1p100, 448, 0.25, 65504, 0x1p-24)
	t.refused(widen.Launch(one, out, 1e6, 0, 0, 0, [2]int{}), "__half", "1e+06")

	// These are all the positive values.
	const n = 0x7c01
	half := func(i int) gpu.Float16 { return gpu.Float16FromBits(uint16(i)) }
	convert, from, to := t.kernel("narrow", "convert"), upload(t, tabulate(n, half)...), zeros[gpu.BFloat16](t, n)
	check(t, convert.Launch(kiln.For(n), from, to, n))
	holds(t, to, tabulate(n, func(i int) gpu.BFloat16 { return gpu.ToBFloat16(half(i).Float32()) })...)
	t.refused(convert.Launch(kiln.For(n), to, to, n), "gpu.BFloat16", "__half")
}

// The int4 follows a pointer, so it lies at offset 16, where Go would put it at 8.
func vectors(t *trial) {
	out := zeros[float64](t, 12)
	check(t, t.kernel("arguments", "vectors").Launch(one, out,
		[4]int32{1, 2, 3, -4}, 5, struct{ X, Y, Z float32 }{6, 7, 8}, 9+10i, [2]int{11, 255}))
	holds(t, out, 1, 2, 3, -4, 5, 6, 7, 8, 9, 10, 11, 255)
}

func structs(t *trial) {
	type padded struct {
		C int
		D float32
		S int
	}
	type nested struct {
		ID      uint8
		Inner   padded
		Corners [2][3]float64
	}
	k, out := t.kernel("arguments", "structs"), zeros[float64](t, 8)
	check(t, k.Launch(one, out, 1, nested{2, padded{3, 4.5, -5}, [2][3]float64{{6, 0, 0}, {0, 0, 7}}}, 8))
	holds(t, out, 1, 2, 3, 4.5, -5, 6, 7, 8)
	t.refused(k.Launch(one, out, 1, nested{Inner: padded{S: 40000}}, 8), "Nested", "member inner", "member s", "40000")
	t.refused(k.Launch(one, out, 1, [2]int{}, 8), "3 members")

	// A buffer inside a struct is ordered like any other.
	type span struct {
		N      int
		Values *kiln.Buffer[float32]
	}
	values, sum, s := zeros[float32](t, 4), zeros[float64](t, 1), t.stream()
	check(t, t.kernel("basic", "copy_late").Launch(one.On(s), nil, nil, 0, moment))
	check(t, values.On(s).Fill(2.5))
	check(t, t.kernel("arguments", "sum_span").Launch(one, sum, span{4, values}))
	holds(t, sum, 10)

	var table struct{ Entries [900]int32 }
	var want int64
	for i := range table.Entries {
		table.Entries[i] = int32(1000 - i)
		want += int64(i * (1000 - i))
	}
	total := zeros[int64](t, 1)
	check(t, t.kernel("arguments", "sum_table").Launch(one, total, table))
	holds(t, total, want)
}

// Memory is not converted, so its elements need the device's layout.
func bufferOfStructs(t *trial) {
	type particle struct {
		ID int32
		_  int32
		At [2]float32
	}
	type unpadded struct {
		ID int32
		At [2]float32
	}
	advance := t.kernel("arguments", "advance")
	b := upload(t, particle{ID: 1, At: [2]float32{10, 20}}, particle{ID: 2, At: [2]float32{30, 40}})
	check(t, advance.Launch(kiln.Grid(1).Block(2), b, [2]float32{1, -1}))
	holds(t, b, particle{ID: 1, At: [2]float32{11, 19}}, particle{ID: 2, At: [2]float32{32, 38}})
	t.refused(advance.Launch(one, zeros[unpadded](t, 2), [2]float32{}), "12 bytes", "Particle has 16")
}

func pointers(t *trial) {
	k, out, x := t.kernel("arguments", "pointers"), zeros[int32](t, 2), upload[int32](t, 5, 6)
	check(t, k.Launch(one, out, upload[byte](t, 1, 1, 0, 0), nil))
	holds(t, out, 257, -1)
	check(t, k.Launch(one, out, (*kiln.Buffer[float64])(nil), x))
	holds(t, out, -1, 5)
	check(t, k.Launch(one, out, x.Pointer(), x.Pointer()+4))
	holds(t, out, 5, 6)
	check(t, x.Close())
}

func argumentRefusals(t *trial) {
	saxpy, x, y := t.kernel("basic", "saxpy"), upload[float32](t, 1), upload[float32](t, 2)
	closed, foreign := zeros[float32](t, 1), must(kiln.Alloc[float32](t.open(), 1))(t)
	check(t, closed.Close())
	for _, c := range []struct {
		args  []any
		words []string
	}{
		{[]any{2, x, y, 1 << 31}, []string{"saxpy", "parameter 3 (int", "2147483648"}},
		{[]any{2, x, y, 0.5}, []string{"parameter 3 (int", "0.5"}},
		{[]any{1e39, x, y, 1}, []string{"parameter 0 (float", "1e+39"}},
		{[]any{"2", x, y, 1}, []string{"parameter 0 (float", "string"}},
		{[]any{x, x, y, 1}, []string{"parameter 0 (float", "not a pointer"}},
		{[]any{2, zeros[float64](t, 1), y, 1}, []string{"parameter 1 (const float*", "float64"}},
		{[]any{2, []float32{1}, y, 1}, []string{"parameter 1 (const float*", "[]float32", "kiln.Buffer"}},
		{[]any{2, uintptr(x.Pointer()), y, 1}, []string{"parameter 1 (const float*", "kiln.Pointer"}},
		{[]any{2, new(kiln.Buffer[float32]), y, 1}, []string{"parameter 1 (const float*", "not made by Kiln"}},
		{[]any{2, foreign, y, 1}, []string{"parameter 1 (const float*", "another Device"}},
		{[]any{2, x, closed, 1}, []string{"parameter 2 (float*", "closed"}},
		{[]any{2, x, y}, []string{"takes 4 arguments, not 3"}},
		{[]any{2, x, y, 1, 1}, []string{"takes 4 arguments, not 5"}},
	} {
		t.refused(saxpy.Launch(one, c.args...), c.words...)
	}
	t.is(saxpy.Launch(one, 2, closed, y, 1), kiln.ErrClosed)
	check(t, saxpy.Launch(one, 10, x, y, 1))
	holds(t, y, 12)
}

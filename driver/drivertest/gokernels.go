package drivertest

import (
	"github.com/kiln/kiln"
	gokernels "github.com/kiln/kiln/driver/drivertest/internal/kernels"
	"github.com/kiln/kiln/gpu"
)

var goCases = []testCase{
	{"Slices", goSlices, inGo},
	{"Pointers", goPointers, inGo},
	{"Compounds", goCompounds, inGo},
	{"DeclaredBlock", declaredBlock, inGo},
	{"Generics", generics, inGo},
	{"NoFusion", noFusion, inGo},
}

func goSlices(t *trial) {
	type matrix struct {
		Width  int
		Values *kiln.Buffer[float32]
	}
	lengths, out := t.kernel("arguments", "Lengths"), zeros[int](t, 4)
	bytes, floats := zeros[byte](t, 7), upload(t, count[float32](0, 10)...)
	check(t, lengths.Launch(one, out, nil, (*kiln.Buffer[float32])(nil), matrix{1, zeros[float32](t, 0)}))
	holds(t, out, 0, 0, 0, 0)
	check(t, lengths.Launch(one, out, bytes, floats, matrix{100, must(floats.Slice(3, 6))(t)}))
	holds(t, out, 7, 5, 3, 500)
	check(t, lengths.Launch(one, out, kiln.Span{Start: bytes.Pointer(), Len: 2}, zeros[[2]float32](t, 9), matrix{2, floats}))
	holds(t, out, 2, 9, 10, 18)

	for _, c := range []struct {
		bytes, pairs any
		words        []string
	}{
		{floats, nil, []string{"parameter 1 (bytes []", "float32"}},
		{[]byte{1}, nil, []string{"parameter 1", "kiln.Upload"}},
		{bytes.Pointer(), nil, []string{"parameter 1", "kiln.Buffer"}},
		{kiln.Span{Start: bytes.Pointer(), Len: -1}, nil, []string{"parameter 1", "-1"}},
		{nil, must(floats.Slice(0, 3))(t), []string{"parameter 2 (pairs [][2]float32)", "not a whole number"}},
	} {
		t.refused(lengths.Launch(one, out, c.bytes, c.pairs, matrix{}), c.words...)
	}
	t.refused(lengths.Launch(one, out), "takes 4 arguments, not 1")

	// A buffer inside a struct is ordered like any other.
	s := t.stream()
	check(t, t.kernel("basic", "copy_late").Launch(one.On(s), nil, nil, 0, moment))
	check(t, floats.On(s).Fill(3))
	check(t, lengths.Launch(one, out, nil, nil, matrix{5, floats}))
	holds(t, out, 0, 0, 10, 15)
}

func goPointers(t *trial) {
	total, sum, x := t.kernel("arguments", "Total"), zeros[int32](t, 1), upload[int32](t, 1, 2, 3, 4, 5)
	check(t, total.Launch(one, sum, must(x.Slice(1, 5))(t)))
	holds(t, sum, 14)
	t.refused(total.Launch(one, zeros[int32](t, 0), x), "parameter 0 (sum *int32)", "has 0 bytes")
	t.refused(total.Launch(one, sum, must(x.Slice(2, 5))(t)), "parameter 1", "has 12 bytes")
	check(t, total.Launch(one, sum, nil))
	t.refused(t.dev.Wait(t.Context()), "nil pointer")
}

func goCompounds(t *trial) {
	out := zeros[float64](t, 9)
	check(t, t.kernel("arguments", "Compounds").Launch(one, out,
		1, gokernels.Padded{C: 2, D: 3.5, S: -4}, [2][3]int{1: {2: 5}}, 6+7i, 0.1, gpu.ToBFloat16(0x1p100)))
	holds(t, out, 1, 2, 3.5, -4, 5, 6, 7, 0.0999755859375, 0x1p100)

	items := upload(t, gokernels.Padded{C: 2, D: 0.5, S: 3}, gokernels.Padded{C: -1, D: 1, S: 300})
	check(t, t.kernel("arguments", "Advance").Launch(kiln.Grid(1).Block(2), items))
	holds(t, items, gokernels.Padded{C: 2, D: 6.5, S: 3}, gokernels.Padded{C: -1, D: -299, S: 300})
}

func declaredBlock(t *trial) {
	k, out, warp := t.kernel("basic", "DeclaredShape"), zeros[uint32](t, 7), uint32(t.info.WarpSize)
	check(t, k.Launch(kiln.For(100, 10), out))
	holds(t, out, 7, 3, 1, 16, 4, 1, warp)
	check(t, k.Launch(kiln.Grid(2), out))
	holds(t, out, 2, 1, 1, 16, 4, 1, warp)
	t.refused(k.Launch(kiln.For(64).Block(64), out), "requires a block of 16×4×1")

	check(t, must(t.module("basic", kiln.Define("Tile", 2)).Kernel("DeclaredShape"))(t).Launch(kiln.For(100, 10), out))
	holds(t, out, 7, 5, 1, 16, 2, 1, warp)
}

func generics(t *trial) {
	m := t.module("arguments", kiln.Instantiate("Scale[int32]", "Scale[ float64 ]"), kiln.Define("Factor", 2.5), kiln.Define("Offset", 100))
	ints, floats := upload[int32](t, 3), upload(t, 3.0)
	check(t, must(m.Kernel("Scale[int32]"))(t).Launch(one, ints))
	check(t, must(m.Kernel("Scale[float64]"))(t).Launch(one, floats))
	holds(t, ints, 107)
	holds(t, floats, 107.5)
	t.refused(errorOf(t.module("arguments").Kernel("Scale[int32]")), "must be named when compiling")
}

// The product's last bit survives only in a fused operation.
func noFusion(t *trial) {
	out := upload[float32](t, 1)
	k := must(t.module("arguments", kiln.NoFusion()).Kernel("MultiplyAdd"))(t)
	check(t, k.Launch(one, out, 1+0x1p-13, 1-0x1p-13, -1))
	holds(t, out, 0)
}

package drivertest

import (
	"github.com/kiln/kiln"
)

var moduleCases = []testCase{
	{"Names", names, inCUDA},
	{"Variables", variables, inCUDA},
	{"Close", moduleClose, inCUDA},
	{"PTX", bareText, inAny},
	{"CompiledCode", compiledCode, inCUDA},
}

func names(t *trial) {
	m := t.module("names", kiln.Instantiate("times<int,3>", "times<float, 4>"), kiln.Define("OFFSET", 500))
	for _, c := range []struct {
		name string
		more []any
		want int32
	}{
		{"times<int,3>", nil, 6},
		{"times<int, 3>", nil, 6},
		{"outer::inner::nested", nil, 102},
		{"nested", nil, 102},
		{"outer::twin", nil, 202},
		{"other::twin", nil, 302},
		{"overloaded(int*)", nil, 402},
		{"overloaded(int*, int)", []any{40}, 42},
		{"add_int", []any{5.0}, 7},
		{"offset", nil, 502},
	} {
		x := upload[int32](t, 2)
		check(t, must(m.Kernel(c.name))(t).Launch(one, append([]any{x}, c.more...)...))
		holds(t, x, c.want)
	}
	x, addFloat := upload[float32](t, 1.5), must(m.Kernel("add_float"))(t)
	check(t, must(m.Kernel("times<float,4>"))(t).Launch(one, x))
	check(t, addFloat.Launch(one, x, 1))
	holds(t, x, 7)
	t.refused(addFloat.Launch(one, zeros[int32](t, 1), 1), "int32", "float*")
	t.refused(errorOf(m.Kernel("twin")), "outer::twin", "other::twin")
	t.refused(errorOf(m.Kernel("overloaded")), "overloaded(int*, int)")
	t.refused(errorOf(m.Kernel("times<int,5>")), "must be named when compiling")
}

// The instances of one module share its variables. Two modules of one source do not.
func variables(t *trial) {
	instances := kiln.Instantiate("weigh<1>", "weigh<3>")
	changed, fresh := t.module("variables", instances), t.module("variables", instances)
	weights := must(kiln.Variable[float32](changed, "weights"))(t)
	holds(t, weights, 1, 2, 3, 4)
	late := t.stream()
	check(t, t.kernel("basic", "copy_late").Launch(one.On(late), nil, nil, 0, moment))
	check(t, weights.On(late).Write(t.Context(), []float32{0, 10, 0, 7}))
	check(t, weights.Close())

	for m, want := range map[*kiln.Module]float32{changed: 70, fresh: 8} {
		x, s := upload[float32](t, 1), t.stream()
		check(t, must(m.Kernel("weigh<1>"))(t).Launch(one.On(s), x))
		check(t, must(m.Kernel("weigh<3>"))(t).Launch(one.On(s), x))
		holds(t, must(kiln.Variable[int32](m, "stats::calls"))(t), 2)
		holds(t, x, want)
	}
	t.refused(errorOf(kiln.Variable[float64](fresh, "calls")), "4 bytes", "float64")
	t.refused(errorOf(kiln.Variable[int32](fresh, "missing")), "missing", "weights")
}

func moduleClose(t *trial) {
	m := t.module("variables", kiln.Instantiate("weigh<1>", "weigh<3>"))
	weigh, weights, x := must(m.Kernel("weigh<3>"))(t), must(kiln.Variable[float32](m, "weights"))(t), upload[float32](t, 2)
	check(t, t.kernel("basic", "copy_late").Launch(one, nil, nil, 0, moment))
	check(t, weigh.Launch(one, x))
	check(t, m.Close())
	t.is(weigh.Launch(one, x), kiln.ErrClosed)
	t.is(weights.Fill(0), kiln.ErrClosed)
	t.is(errorOf(m.Kernel("weigh<1>")), kiln.ErrClosed)
	holds(t, x, 8)

	check(t, t.module("basic").Close())
	t.works()
}

// PTX has sizes and no more, so only those are checked.
func bareText(t *trial) {
	t.needCUDA()
	triple, x := t.kernel("triple.ptx", ""), upload[uint32](t, 1, 2, 3)
	check(t, triple.Launch(kiln.Grid(1).Block(3), x, 10))
	holds(t, x, 13, 16, 19)
	t.refused(triple.Launch(one, x, 1<<32), "4294967296")
	t.refused(triple.Launch(one, x, x), "not a pointer")
}

func compiledCode(t *trial) {
	t.needCUDA()
	for format, options := range map[string][]kiln.Option{"cubin": nil, "ptx": {kiln.EmitPTX()}} {
		reload := func(file string, more ...kiln.Option) *kiln.Module {
			program := must(t.compiler.Compile(t.Context(), t.info.Target, t.source(file), append(more, options...)...))(t)
			if program.Format() != format {
				t.Logf("the compiler gave %s for %s", program.Format(), format)
			}
			return must(t.dev.Compile(t.Context(), kiln.Binary("code", program.Code())))(t)
		}
		// An extern "C" name has no types, so each argument must have the exact size.
		vectors, out := must(reload("arguments").Kernel("vectors"))(t), zeros[float64](t, 12)
		check(t, vectors.Launch(one, out, [4]int32{1, 2, 3, 4}, int8(5), [3]float32{6, 7, 8}, 9+10i, [2]uint8{11, 12}))
		holds(t, out, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)
		t.refused(vectors.Launch(one, out, [4]int64{}, int8(5), [3]float32{}, 0i, [2]uint8{}), "16 bytes")

		// A mangled name has them.
		m := reload("variables", kiln.Instantiate("weigh<1>", "weigh<3>"))
		weigh, x := must(m.Kernel("weigh<3>"))(t), upload[float32](t, 2)
		check(t, weigh.Launch(one, x))
		holds(t, x, 8)
		holds(t, must(kiln.Variable[int32](m, "stats::calls"))(t), 1)
		t.refused(weigh.Launch(one, out), "float64", "float*")
	}
}

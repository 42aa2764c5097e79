package array_test

import (
	"errors"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
)

var userFunctions = kiln.Text("functions.go", `package functions

func Scale(x float32, times int32) float32 { return x * x * float32(times) }

func ScaleSlope(x float32, times int32) float32 { return 2 * x * float32(times) }

func Union[T uint8 | uint32](x, y T) T { return x | y }

func Larger(x, y float32) float32 { return max(x, y) }

func Quotient(x, y int64) int64 { return x / y }

func Steps(n int64) (steps uint8) {
	for ; n != 1; steps++ {
		if n%2 == 0 {
			n /= 2
		} else {
			n = 3*n + 1
		}
	}
	return steps
}
`)

func userFunction(t *testing.T, name string, derivatives ...string) *array.Function {
	t.Helper()
	f, err := array.Compile(t.Context(), sharedDevice(t), userFunctions, name, derivatives...)
	succeed(t, err)
	return f
}

func TestUsersFunctionsFuse(t *testing.T) {
	dev := sharedDevice(t)
	x, scale := counting(dev, 2, 2), userFunction(t, "Scale")
	total := x.Add(1).Map(scale, array.From(dev, []int8{1, -1})).Sum(1)
	if kernels, err := array.Explain(total); err != nil || len(kernels) != 1 {
		t.Errorf("the kernels are %+v, %v", kernels, err)
	}
	holds(t, total, "float32[2]", -3, -7)
	holds(t, array.Arange(dev, 1, 5, 1).Map(userFunction(t, "Steps")), "uint8[4]", 0, 1, 7, 2)

	union, bits := userFunction(t, "Union[uint32]"), array.From(dev, []uint8{1, 2, 8, 8}, 2, 2)
	holds(t, bits.Reduce(union, 0, 1).Keep(), "uint32[2,1]", 3, 8)
	holds(t, bits.Slice(0, 0, 0).Reduce(union, 0), "uint32[]", 0)

	refused(t, x.Map(scale).Err(), "Scale(float32, int32) float32 is given float32[2,2]")
	refused(t, x.Map(scale, 0.5).Err(), "0.5 needs a Cast")
	refused(t, x.Cast(array.Float64).Map(scale, 1).Err(), "float64[2,2] needs a Cast")
	refused(t, x.Reduce(scale, 0).Err(), "does not combine")
}

func TestUsersFunctionsKeepTheirChecks(t *testing.T) {
	dev := sharedDevice(t)
	_, err := array.Values[int64](array.From(dev, []int{1}).Map(userFunction(t, "Quotient"), 0))
	if failure, ok := errors.AsType[*kiln.CheckError](err); !ok || failure.Line != 11 {
		t.Errorf("a division by zero gives %v", err)
	}
	_ = dev.Wait(t.Context()) // The stream reports it too.
}

func TestUsersDerivatives(t *testing.T) {
	x := counting(sharedDevice(t), 3)
	through := func(f func(*array.Array) *array.Array) *array.Array {
		_, gradients := array.Pullback(f, 1, x)
		return gradients[0]
	}
	derived, bare, larger := userFunction(t, "Scale", "ScaleSlope"), userFunction(t, "Scale"), userFunction(t, "Larger")
	holds(t, through(func(x *array.Array) *array.Array { return x.Map(derived, 5) }), "float32[3]", 0, 10, 20)
	holds(t, through(func(x *array.Array) *array.Array { return x.StopGradient().Map(bare, 1).Mul(x) }), "float32[3]", 0, 1, 4)
	refused(t, through(func(x *array.Array) *array.Array { return x.Map(bare, 5) }).Err(), "Scale", "no derivative")
	refused(t, through(func(x *array.Array) *array.Array { return x.Reduce(larger, 0) }).Err(), "Larger", "no gradient")
}

func TestCompileRefusals(t *testing.T) {
	dev := sharedDevice(t)
	_, err := array.Compile(t.Context(), dev, kiln.Text("bad.go", "package p\nfunc F(x int8) int8 { return y }"), "F")
	if failure, ok := errors.AsType[*kiln.CompileError](err); !ok || failure.Line != 2 {
		t.Errorf("bad source gives %v", err)
	}
	_, err = array.Compile(t.Context(), dev, userFunctions, "Missing")
	refused(t, err, "Missing")
	_, err = array.Compile(t.Context(), dev, userFunctions, "Scale", "Larger")
	refused(t, err, "cannot be a derivative")
	_, err = array.Compile(t.Context(), dev, kiln.Text("f.cu", "float F(float x) { return x; }"), "F")
	refused(t, err, "written in Go")
}

func TestCompileUsesTheDiskCache(t *testing.T) {
	dir := t.TempDir()
	for _, never := range []bool{false, true} {
		compiler, err := kiln.NewCompiler(kiln.CompilerConfig{CacheDir: dir, NeverCompile: never})
		succeed(t, err)
		dev, err := kiln.Open(kiln.Named("interp"), kiln.WithCompiler(compiler))
		succeed(t, err)
		defer dev.Close()
		f, err := array.Compile(t.Context(), dev, userFunctions, "Larger")
		succeed(t, err)
		holds(t, counting(sharedDevice(t), 3).Map(f, 1), "float32[3]", 1, 1, 2)
		if !never {
			continue
		}
		if _, err := array.Compile(t.Context(), dev, userFunctions, "Steps"); !errors.Is(err, kiln.ErrNotCached) {
			t.Errorf("another function gives %v", err)
		}
	}
}

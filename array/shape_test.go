package array_test

import (
	"math"
	"slices"
	"testing"

	"github.com/kiln/kiln/array"
	"github.com/kiln/kiln/gpu"
)

func TestViewsSelectTheirElements(t *testing.T) {
	dev := sharedDevice(t)
	x, line := counting(dev, 2, 3), counting(dev, 7)
	holds(t, x.Transpose(), "float32[3,2]", 0, 3, 1, 4, 2, 5)
	holds(t, x.Transpose().Reshape(-1), "float32[6]", 0, 3, 1, 4, 2, 5)
	holds(t, counting(dev, 2, 1, 2).Transpose(-1, 0, 1), "float32[2,2,1]", 0, 2, 1, 3)
	holds(t, x.Index(1, -1), "float32[2]", 2, 5)
	holds(t, x.Index(0, 1).Index(0, 1), "float32[]", 4)
	holds(t, x.Index(0, 1).Index(0, 1).Broadcast(2), "float32[2]", 4, 4)
	holds(t, line.Slice(0, -3, array.End), "float32[3]", 4, 5, 6)
	holds(t, line.Slice(0, math.MinInt, 2), "float32[2]", 0, 1)
	holds(t, line.Slice(0, 5, 2), "float32[0]")
	holds(t, line.Step(0, 3), "float32[3]", 0, 3, 6)
	holds(t, line.Slice(0, 1, -1).Step(0, -2), "float32[3]", 5, 3, 1)
	holds(t, line.Step(0, math.MinInt), "float32[1]", 6)
	holds(t, x.Step(0, math.MaxInt).Step(1, -1), "float32[1,3]", 2, 1, 0)
	holds(t, array.Concat(1, x, array.From(dev, []int8{8, 9}, 2, 1), x.Slice(1, 0, 0)), "float32[2,4]", 0, 1, 2, 8, 3, 4, 5, 9)
	holds(t, x.Take(1, array.From(dev, []int8{-1, 0}, 2, 1)), "float32[2,2,1]", 2, 0, 5, 3)
}

func TestReductionsDropAndKeepAxes(t *testing.T) {
	x := counting(sharedDevice(t), 2, 3, 2)
	holds(t, x.Sum(0, -1), "float32[3]", 14, 22, 30)
	holds(t, x.Sum(0, -1).Keep(), "float32[1,3,1]", 14, 22, 30)
	holds(t, x.Max(1), "float32[2,2]", 4, 5, 10, 11)
	holds(t, x.ArgMax(1, 2), "int64[2]", 5, 5)
	holds(t, x.Mean().Keep(), "float32[1,1,1]", 5.5)
	holds(t, x.VarCorrected(1), "float32[]", 13)
	holds(t, x.CumSum(1).Index(2, 0), "float32[2,3]", 0, 2, 6, 6, 14, 24)
}

func TestEmptyAndSingleArrays(t *testing.T) {
	dev := sharedDevice(t)
	empty, single := counting(dev, 0, 2), counting(dev).Add(3)
	holds(t, empty.Exp().Add(counting(dev, 2)), "float32[0,2]")
	holds(t, empty.Sum(0), "float32[2]", 0, 0)
	holds(t, empty.Prod(), "float32[]", 1)
	holds(t, empty.Mean(), "float32[]", math.NaN())
	holds(t, empty.Var(), "float32[]", math.NaN())
	holds(t, empty.Max(1), "float32[0]")
	holds(t, empty.Any(), "bool[]", 0)
	holds(t, empty.All(), "bool[]", 1)
	holds(t, empty.Norm(), "float32[]", 0)
	holds(t, empty.PNorm(3), "float32[]", 0)
	holds(t, empty.LogSumExp(), "float32[]", math.Inf(-1))
	holds(t, empty.Softmax(0), "float32[0,2]")
	holds(t, empty.CumSum(0).Step(0, -1), "float32[0,2]")
	holds(t, single.Sum().Keep(), "float32[]", 3)
	holds(t, single.ArgMax(), "int64[]", 0)
	holds(t, single.Softmax(-1), "float32[]", 1)
	holds(t, single.CumSum(0), "float32[1]", 3)
}

func TestNormsStayInRange(t *testing.T) {
	dev := sharedDevice(t)
	for _, scale := range []float64{0x1p-149, 0x1p-80, 0x1p-33, 1, 0x1p62, 0x1p125} {
		x := floats32(dev, 3, 0, -4).Mul(scale)
		holds(t, x.Norm(), "float32[]", 5*scale)
		holds(t, x.Cast(array.Float64).Mul(0x1p896).Norm(), "float64[]", 5*scale*0x1p896)
		holds(t, x.Cast(array.Float64).Mul(0x1p-925).Norm(), "float64[]", 5*scale*0x1p-925)
	}
	x, inf := floats32(dev, 3e30, -4e30), float32(math.Inf(1))
	for p, want := range map[float64]float64{0: 2, 1: 7e30, 3: math.Cbrt(91) * 1e30, -1: 12e30 / 7, math.Inf(1): 4e30, math.Inf(-1): 3e30} {
		holds(t, x.PNorm(p), "float32[]", want)
	}
	holds(t, array.From(dev, []float32{1, inf, inf, inf - inf, 0, 0}, 3, 2).Norm(1), "float32[3]", math.Inf(1), math.NaN(), 0)
	holds(t, array.From(dev, []float32{1, inf, 0, 0}, 2, 2).PNorm(3, 1), "float32[2]", math.Inf(1), 0)
	holds(t, array.From(dev, []float32{1e4, 1e4, inf, 0, -inf, -inf}, 3, 2).LogSumExp(1), "float32[3]", 1e4+math.Ln2, math.Inf(1), math.Inf(-1))
	holds(t, array.From(dev, []uint64{math.MaxUint64}).Norm(), "float32[]", 0x1p64)
	holds(t, array.Zeros(dev, array.Float32, 0).PNorm(-1), "float32[]", math.Inf(1))
}

func TestSoftmaxOptions(t *testing.T) {
	dev := sharedDevice(t)
	x := floats32(dev, 1, 9, float32(math.NaN())).Log().Broadcast(3, 3)
	lengths := array.Lengths(array.From(dev, []uint8{2, 1, 0}))
	none := math.Inf(-1)
	holds(t, x.Softmax(1, lengths), "float32[3,3]", 0.1, 0.9, 0, 1, 0, 0, 0, 0, 0)
	holds(t, x.Transpose().Softmin(0, lengths, array.Temperature(2)), "float32[3,3]", 0.75, 1, 0, 0.25, 0, 0, 0, 0, 0)
	holds(t, x.LogSoftmax(1, lengths), "float32[3,3]", math.Log(0.1), math.Log(0.9), none, 0, none, none, none, none, none)
	holds(t, floats32(dev, 10, 14).LayerNorm(5), "float32[2]", -2.0/3, 2.0/3)
}

func TestRangesAndFills(t *testing.T) {
	dev := sharedDevice(t)
	holds(t, array.Arange(dev, 10, 0, -4), "int64[3]", 10, 6, 2)
	holds(t, array.Arange[int8](dev, -128, 127, 100), "int8[3]", -128, -28, 72)
	holds(t, array.Arange[float32](dev, 0, 0.3, 0.1), "float32[3]", 0, 0.1, 0.2)
	holds(t, array.Arange(dev, 3, 1, 1), "int64[0]")
	holds(t, array.Full(dev, array.BFloat16, 1.5, 2), "bfloat16[2]", 1.5, 1.5)
	holds(t, array.Zeros(dev, array.Bool), "bool[]", 0)
}

func TestRandomArraysFollowTheirSeed(t *testing.T) {
	dev := sharedDevice(t)
	const seed, n = 42, 5000
	uniform, normal := asFloats(t, array.Uniform(dev, array.Float32, seed, n/2, 2)), asFloats(t, array.Normal(dev, array.Float64, seed, n))
	for i := range n {
		r, again := gpu.NewRand(seed, i), gpu.NewRand(seed, i)
		if uniform[i] != float64(r.Float32()) || math.Abs(normal[i]-again.NormFloat64()) > 1e-12 {
			t.Fatalf("element %d is %v and %v", i, uniform[i], normal[i])
		}
	}
	if top := slices.Max(asFloats(t, array.Uniform(dev, array.BFloat16, seed, n))); top != 1-0x1p-8 {
		t.Errorf("the greatest bfloat16 is %v", top)
	}
	dice := asFloats(t, array.Integers(dev, array.Int8, seed, -2, 3, n))
	if slices.Sort(dice); !slices.Equal(slices.Compact(dice), []float64{-2, -1, 0, 1, 2}) {
		t.Errorf("the integers are %v", dice[:10])
	}
}

func TestCallByName(t *testing.T) {
	dev := sharedDevice(t)
	x := counting(dev, 2, 2)
	call := func(name string, args ...array.Operand) *array.Array { return array.Call(dev, name, args...) }
	holds(t, call("sub", 1, x), "float32[2,2]", 1, 0, -1, -2)
	holds(t, call("mul", call("sqrt", 4), call("float16", x)), "float16[2,2]", 0, 2, 4, 6)
	holds(t, call("keep", call("sum", x, 1)), "float32[2,1]", 1, 5)
	holds(t, call("norm", x, 0, 1), "float32[2]", 2, 4)
	holds(t, call("softmax", x, 1, 1, 1), "float32[2,2]", 1, 0, 1, 0)
	holds(t, call("cumsum", x), "float32[4]", 0, 1, 3, 6)
	holds(t, call("take", x, 2), "float32[]", 2)
	holds(t, call("slice", call("arange", 9), 0, 1, 8, -3), "int64[3]", 7, 4, 1)
	holds(t, call("concat", call("arange", 0, 1, 0.5), call("reshape", x, -1), 0), "float32[6]", 0, 0.5, 0, 1, 2, 3)
}

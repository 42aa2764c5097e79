package array_test

import (
	"context"
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
)

var large = flag.Bool("large", false, "also sort and multiply large arrays")

// small returns integers whose products add up exactly in any order.
func small(at kiln.Place, t array.Type, shape ...int) *array.Array {
	values := make([]int8, array.Zeros(at, t, shape...).Size())
	random := rand.New(rand.NewPCG(uint64(len(values)), 8))
	for i := range values {
		values[i] = int8(random.IntN(9) - 4)
	}
	a := array.From(at, values).Reshape(shape...).Cast(t)
	_ = array.Eval(context.Background(), a) // Whatever reads it reports the error.
	return a
}

// checkProduct takes operands of at least two axes.
func checkProduct(t *testing.T, a, b *array.Array) {
	t.Helper()
	c := a.MatMul(b)
	succeed(t, c.Err())
	batch, m, n, k := slices.Clip(c.Shape()[:c.Rank()-2]), a.Shape()[a.Rank()-2], b.Shape()[b.Rank()-1], a.Shape()[a.Rank()-1]
	x, y := asFloats(t, a.Broadcast(append(batch, m, k)...)), asFloats(t, b.Broadcast(append(batch, k, n)...))
	want := make([]int64, c.Size())
	for i := range want {
		for j := range k {
			want[i] += int64(x[i/n*k+j] * y[(i/n/m*k+j)*n+i%n])
		}
	}
	if !slices.Equal(asFloats(t, c), asFloats(t, array.From(c.Device(), want).Cast(c.Type()))) {
		t.Errorf("%v times %v is wrong", a, b)
	}
}

func TestMatMulOfViewsAndBatches(t *testing.T) {
	scope := array.NewScope(sharedDevice(t))
	defer scope.Close()
	of := func(shape ...int) *array.Array { return small(scope, array.Float32, shape...) }
	for _, pair := range [][2]*array.Array{
		{of(3, 4), of(4, 5)},
		{of(33, 37), of(37, 35)},
		{of(37, 33).Transpose(), of(35, 37).Transpose()},
		{of(40, 80).Slice(0, 3, 36).Step(1, -2), of(40, 70).Step(1, 2).Step(0, -1)},
		{of(33, 1).Broadcast(33, 40), of(40, 35).Add(1)},
		{of(2, 33, 40), of(40, 35)},
		{of(33, 40), of(2, 40, 35)},
		{of(2, 1, 33, 40), of(3, 40, 35)},
		{of(33, 2, 40).Transpose(1, 0, 2), of(35, 40, 2).Transpose()},
		{of(1, 300), of(300, 7)},
		{of(70, 1), of(1, 70)},
		{of(2, 0), of(0, 3)},
		{of(0, 2, 3), of(3, 4)},
	} {
		checkProduct(t, pair[0], pair[1])
	}
	v, m := floats32(scope, 1, 2, 3), counting(scope, 2, 3, 3)
	holds(t, v.MatMul(v), "float32[]", 14)
	holds(t, m.MatMul(v), "float32[2,3]", 8, 26, 44, 62, 80, 98)
	holds(t, v.MatMul(m), "float32[2,3]", 24, 30, 36, 78, 84, 90)
	holds(t, array.Call(scope, "matmul", v.Step(0, -1), v.Cast(array.Int8)), "float32[]", 10)
	holds(t, floats32(scope, 0, 1).MatMul(floats32(scope, float32(math.Inf(1)), 1)), "float32[]", math.NaN())

	refused(t, m.MatMul(of(2, 3)).Err(), "matmul", "3 columns", "2 rows")
	refused(t, m.MatMul(of(3, 3, 3)).Err(), "do not broadcast")
	refused(t, m.MatMul(array.Number(2)).Err(), "needs an axis")
}

func TestMatMulOfEveryType(t *testing.T) {
	scope := array.NewScope(sharedDevice(t))
	defer scope.Close()
	for _, kind := range []array.Type{array.Bool, array.Int8, array.Int16, array.Int32, array.Int64, array.Uint8, array.Float16, array.BFloat16, array.Float64} {
		checkProduct(t, small(scope, kind, 33, 40), small(scope, kind, 40, 35))
	}
	ones := array.Full(scope, array.Float16, 1, 4096)
	holds(t, ones.MatMul(ones), "float16[]", 4096)
}

func TestGradientsOfMatMul(t *testing.T) {
	at := []float64{3, -1, 4, 1.5, -5, 9, 2, 6, 5, 3.5, 8, -7}
	for _, f := range []unaryFunc{
		func(x *array.Array) *array.Array { return x.MatMul(x.Sin().Transpose(0, 2, 1)) },
		func(x *array.Array) *array.Array { return x.MatMul(x.Index(0, 0).Transpose()) },
		func(x *array.Array) *array.Array { return x.Index(0, 1).MatMul(x.Reshape(2, 1, 2, 3)) },
		func(x *array.Array) *array.Array { return x.Reshape(2, 1, 3, 2).MatMul(x.Reshape(3, 2, 2)) },
		func(x *array.Array) *array.Array { return x.MatMul(x.Index(0, 0).Index(0, 1)) },
		func(x *array.Array) *array.Array { return x.Index(0, 0).Index(1, 1).MatMul(x) },
		func(x *array.Array) *array.Array { return x.Reshape(-1).MatMul(x.Reshape(-1).Cos()) },
	} {
		agreesWithDifferences(t, f, at, 2, 3, 2)
	}
}

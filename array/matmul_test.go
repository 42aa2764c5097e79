package array_test

import (
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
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
	want := make([]float64, c.Size())
	for i, factor := range x {
		sums := want[i/k*n:]
		for j, other := range y[(i/k/m*k+i%k)*n:][:n] {
			sums[j] += factor * other
		}
	}
	if !slices.Equal(asFloats(t, c), asFloats(t, array.From(c.Device(), want).Cast(array.Int64).Cast(c.Type()))) {
		t.Errorf("%v times %v is wrong", a, b)
	}
}

// productSizes has an M, K and N that are just too large to be fused, and with -large some that go to cuBLAS.
func productSizes() [][3]int {
	if *large {
		return [][3]int{{43, 83, 37}, {816, 832, 800}, {9, 130, 50001}, {20001, 70, 13}, {20, 70001, 30}}
	}
	return [][3]int{{43, 83, 37}}
}

func TestMatMulOfViewsAndBatches(t *testing.T) {
	scope := array.NewScope(sharedDevice(t))
	defer scope.Close()
	of := func(shape ...int) *array.Array { return small(scope, array.Float32, shape...) }
	for _, pair := range [][2]*array.Array{
		{of(3, 4), of(4, 5)},
		{of(4, 3).Transpose(), of(2, 4, 10).Step(2, -2)},
		{of(1, 300), of(300, 7)},
		{of(70, 1), of(1, 70)},
		{of(2, 0), of(0, 3)},
		{of(0, 2, 3), of(3, 4)},
	} {
		checkProduct(t, pair[0], pair[1])
	}
	for _, s := range productSizes() {
		m, k, n := s[0], s[1], s[2]
		for _, pair := range [][2]*array.Array{
			{of(k, m).Transpose(), of(n, k).Transpose()},
			{of(m+4, k+1).Slice(0, 3, -1).Slice(1, 1, array.End), of(k, 2*n).Step(1, 2)},
			{of(m, 1).Broadcast(m, k), of(k, n).Step(0, -1).Add(1).Step(1, -1)},
			{of(2, m, k), of(1, k, n)},
			{of(2, 1, m/2, k), of(2, k, n/2+1)},
			{of(m, 2, k).Transpose(1, 0, 2), of(k, n)},
		} {
			checkProduct(t, pair[0], pair[1])
		}
	}
	v, m := floats32(scope, 1, 2, 3), counting(scope, 2, 3, 3)
	holds(t, v.MatMul(v), "float32[]", 14)
	holds(t, m.MatMul(v), "float32[2,3]", 8, 26, 44, 62, 80, 98)
	holds(t, v.MatMul(m), "float32[2,3]", 24, 30, 36, 78, 84, 90)
	holds(t, array.Call(scope, "matmul", v.Step(0, -1), v.Cast(array.Int8)), "float32[]", 10)
	holds(t, floats32(scope, 0, 1).MatMul(floats32(scope, float32(math.Inf(1)), 1)), "float32[]", math.NaN())
	deep := counting(scope, append(slices.Repeat([]int{1}, 61), 2, 2)...)
	holds(t, deep.MatMul(deep).Reshape(-1), "float32[4]", 2, 3, 6, 11)

	refused(t, m.MatMul(of(2, 3)).Err(), "matmul", "3 columns", "2 rows")
	refused(t, m.MatMul(of(3, 3, 3)).Err(), "do not broadcast")
	refused(t, m.MatMul(array.Number(2)).Err(), "needs an axis")
}

func TestMatMulOfEveryType(t *testing.T) {
	scope := array.NewScope(sharedDevice(t))
	defer scope.Close()
	for _, kind := range []array.Type{array.Bool, array.Int8, array.Int16, array.Int32, array.Int64, array.Uint8, array.Float16, array.BFloat16, array.Float64} {
		checkProduct(t, small(scope, kind, 3, 40), small(scope, kind, 40, 5))
		for _, s := range productSizes() {
			checkProduct(t, small(scope, kind, s[0], s[1]), small(scope, kind, s[1], s[2]))
		}
	}
	if *large { // Its rows are aligned, and its second matrix is not.
		odd := small(scope, array.Float16, 2, 256*256+1).Slice(1, 0, -1).Reshape(2, 256, 256)
		checkProduct(t, odd, odd.Transpose(0, 2, 1))
		checkProduct(t, odd.Index(0, 1), odd.Index(0, 0))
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

func TestGradientsOfEmptyAndNarrowProducts(t *testing.T) {
	dev := sharedDevice(t)
	product := func(x, y *array.Array) *array.Array { return x.MatMul(y).Sum() }
	_, gradients := array.Gradient(product, counting(dev, 0, 2, 3), counting(dev, 3, 1))
	holds(t, gradients[0], "float32[0,2,3]")
	holds(t, gradients[1], "float32[3,1]", 0, 0, 0)
	_, gradients = array.Gradient(product, counting(dev, 2, 2).Cast(array.BFloat16), counting(dev, 2, 1).Cast(array.BFloat16))
	holds(t, gradients[0], "bfloat16[2,2]", 0, 1, 0, 1)
	holds(t, gradients[1], "bfloat16[2,1]", 2, 4)
}

// Each has more than 2³² elements, and its last rows are compared with the same work on those alone.
func TestHugeOperators(t *testing.T) {
	if !*large || !sharedDevice(t).Info().GPU {
		t.Skip("this needs -large and a GPU")
	}
	scope := array.NewScope(sharedDevice(t))
	defer scope.Close()
	const rows, n = 1<<16 + 9, 1 << 16
	x, narrow := array.Integers(scope, array.Int8, 1, -100, 100, rows, n), small(scope, array.Int8, n, 16)
	succeed(t, array.Eval(t.Context(), x))
	for name, f := range map[string]unaryFunc{
		"sort":   func(x *array.Array) *array.Array { return x.Sort(1) },
		"top-k":  func(x *array.Array) *array.Array { return array.Call(scope, "argtopk", x, 9) },
		"input":  func(x *array.Array) *array.Array { return x.MatMul(narrow) },
		"result": func(x *array.Array) *array.Array { return x.Slice(1, 0, 16).MatMul(narrow.Transpose()) },
	} {
		whole := f(x)
		if !slices.Equal(asFloats(t, whole.Slice(0, -3, array.End)), asFloats(t, f(x.Slice(0, -3, array.End).Copy()))) {
			t.Errorf("%s is wrong", name)
		}
		whole.Close()
	}
}

func TestLargeProductsHaveGradientsAndCopyNothing(t *testing.T) {
	scope := array.NewScope(sharedDevice(t))
	defer scope.Close()
	for _, s := range productSizes() {
		x, w, g := small(scope, array.Float32, 2, s[0], s[1]), small(scope, array.Float32, s[2], s[1]), small(scope, array.Float32, 2, s[0], s[2])
		_, gradients := array.Pullback(func(x, w *array.Array) *array.Array { return x.MatMul(w.Transpose()) }, g, x, w)
		kernels, err := array.Explain(gradients[0].Add(1), gradients[1].Add(1))
		succeed(t, err)
		products := 0
		for _, k := range kernels {
			if len(k.Operations) == 0 {
				t.Errorf("an operand is copied: %v", kernels)
			} else if strings.HasPrefix(k.Operations[0], "matmul") {
				products++
			}
		}
		if products != 2 {
			t.Errorf("the gradients take %v", kernels)
		}
		if !slices.Equal(asFloats(t, gradients[0]), asFloats(t, g.MatMul(w))) || !slices.Equal(asFloats(t, gradients[1]), asFloats(t, g.Transpose(0, 2, 1).MatMul(x).Sum(0))) {
			t.Errorf("the gradients for %v are wrong", s)
		}
	}
}

// A copy of the matrices for each vector would be far larger than the result.
func TestThinProductsOfBroadcastBatchesCopyNothing(t *testing.T) {
	scope := array.NewScope(sharedDevice(t))
	defer scope.Close()
	kernels, err := array.Explain(small(scope, array.Float32, 3, 1, 40, 50).MatMul(small(scope, array.Float32, 4, 50, 1)))
	if succeed(t, err); len(kernels) != 1 {
		t.Errorf("it takes %v", kernels)
	}
}

func TestOperatorsInAGraph(t *testing.T) {
	dev := privateDevice(t)
	for _, s := range productSizes() {
		x, y := small(dev, array.Float32, s[0], s[1]), small(dev, array.Float32, s[1], s[2])
		work := func(x *array.Array) []*array.Array {
			values, indices := x.MatMul(y).TopK(3, 1)
			return []*array.Array{values, indices, y.Index(0, 0).ScatterAdd(0, indices, values)}
		}
		var results []*array.Array
		g, err := kiln.Record(dev, func(s *kiln.Stream) error {
			results = work(x.On(s))
			return array.Eval(t.Context(), results...)
		})
		succeed(t, err)
		for range 2 {
			succeed(t, x.Set(x.Neg().Add(1)))
			succeed(t, g.Replay(dev))
			for i, want := range work(x) {
				if !slices.Equal(asFloats(t, results[i]), asFloats(t, want)) {
					t.Errorf("%v: result %d differs", s, i)
				}
			}
		}
		succeed(t, g.Close())
	}
}

func TestTF32IsOnlyAskedFor(t *testing.T) {
	scope := array.NewScope(sharedDevice(t))
	defer scope.Close()
	for _, s := range productSizes() {
		const x = 1 + 1.0/(1<<12) // TF32 rounds it to 1.
		a, b := array.Full(scope, array.Float32, x, s[0], s[1]), array.Arange(scope, 0, s[1], 1).Eq(0).Reshape(-1, 1).Broadcast(s[1], s[2])
		holds(t, a.MatMul(b).Min(), "float32[]", x)
		c := a.MatMul(b, array.TF32()).Min()
		kernels, err := array.Explain(c)
		succeed(t, err)
		if got := asFloats(t, c)[0]; got != x && (got != 1 || !strings.Contains(fmt.Sprint(kernels), "cuBLAS")) {
			t.Errorf("%v gives %v by %v", s, got, kernels)
		} else {
			t.Logf("%v gives %v", s, got)
		}
	}
}

package array_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kiln/kiln/array"
)

// sortedPlaces is the reference: for each element of a result, its index along the axis and its place in the input.
func sortedPlaces(values []float64, shape []int, axis, kept int, descending bool) (indices []float64, places []int) {
	n, inner := shape[axis], 1
	for _, size := range shape[axis+1:] {
		inner *= size
	}
	indices, places = make([]float64, len(values)/n*kept), make([]int, len(values)/n*kept)
	for row := range len(values) / n {
		outer, column, order := row/inner, row%inner, make([]int, n)
		for i := range order {
			order[i] = i
		}
		place := func(i int) int { return (outer*n+i)*inner + column }
		slices.SortStableFunc(order, func(i, j int) int {
			x, y := values[place(i)], values[place(j)]
			if math.IsNaN(x) || math.IsNaN(y) || descending {
				return cmp.Compare(y, x) // It takes NaN for the least.
			}
			return cmp.Compare(x, y)
		})
		for rank, i := range order[:kept] {
			at := (outer*kept+rank)*inner + column
			indices[at], places[at] = float64(i), place(i)
		}
	}
	return indices, places
}

func checkSorted(t *testing.T, a, values, indices *array.Array, axis, kept int, descending bool) {
	t.Helper()
	in, shape := asFloats(t, a), a.Shape()
	want, places := sortedPlaces(in, shape, axis, kept, descending)
	if shape[axis] = kept; values.Type() != a.Type() || indices.Type() != array.Int64 || !slices.Equal(values.Shape(), shape) || !slices.Equal(indices.Shape(), shape) {
		t.Fatalf("%v gives %v and %v", a, values, indices)
	}
	if !slices.Equal(asFloats(t, indices), want) {
		t.Fatalf("%v, axis %d, %d kept, descending %v: the indices differ", a, axis, kept, descending)
	}
	for i, x := range asFloats(t, values) {
		if y := in[places[i]]; math.Float64bits(x) != math.Float64bits(y) && !(math.IsNaN(x) && math.IsNaN(y)) {
			t.Fatalf("%v, axis %d, descending %v: element %d is %v, want %v", a, axis, descending, i, x, y)
		}
	}
}

// awkward returns numbers with many ties, and all the special ones.
func awkward(n int) []float64 {
	special := []float64{math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), 1e-40, -1e-40, 5e-324}
	random, values := rand.New(rand.NewPCG(7, uint64(n))), make([]float64, n)
	for i := range values {
		if values[i] = math.Round(random.NormFloat64()*400) / 4; random.IntN(8) == 0 {
			values[i] = special[random.IntN(len(special))]
		}
	}
	return values
}

func TestSortingEveryTypeAlongEveryAxis(t *testing.T) {
	scope := array.NewScope(sharedDevice(t))
	defer scope.Close()
	for kind := range array.Float64 + 1 {
		a, axis := array.From(scope, awkward(5*21*3), 5, 21, 3).Cast(kind), int(kind)%3
		n := a.Shape()[axis]
		checkSorted(t, a, a.Sort(axis), a.ArgSort(axis-3), axis, n, false)
		checkSorted(t, a, a.Sort(axis, array.Descending()), a.ArgSort(axis, array.Descending()), axis, n, true)
		values, indices := a.TopK(2, axis)
		checkSorted(t, a, values, indices, axis, 2, true)
	}
	holds(t, array.From(scope, []uint64{1 << 63, 1<<63 + 1, math.MaxUint64, 1}).ArgSort(0, array.Descending()), "int64[4]", 2, 1, 0, 3)
	holds(t, array.From(scope, []int{math.MaxInt, -1, math.MinInt, math.MaxInt - 1}).ArgSort(0), "int64[4]", 2, 1, 3, 0)
}

func TestSortingLongRows(t *testing.T) {
	scope := array.NewScope(sharedDevice(t))
	defer scope.Close()
	sizes := [][3]int{{300, 1, 1}, {70, 10, 3}, {3, 1153, 1153}, {2, 2304, 9}, {2, 2305, 1}, {1, 11600, 1200}, {2, 4096, 128}, {1, 9000, 1151}, {1, 30011, 100}}
	if *large {
		sizes = append(sizes, [][3]int{{1, 1 << 20, 100}, {30, 100003, 10}, {3, 700001, 1000}, {2000, 3000, 129}, {1, 3000000, 5000}}...)
	}
	for i, s := range sizes {
		a := array.From(scope, awkward(s[0]*s[1]), s[0], s[1]).Cast([]array.Type{array.Float32, array.Float64}[i%2])
		checkSorted(t, a, a.Sort(1), a.ArgSort(1), 1, s[1], false)
		values, indices := a.TopK(s[2], 1, array.Smallest())
		checkSorted(t, a, values, indices, 1, s[2], false)
	}
	// Every element beats those before it, or none does.
	for _, a := range []*array.Array{counting(scope, 9000), array.Full(scope, array.Float32, math.NaN(), 9000)} {
		values, indices := a.TopK(50, 0)
		checkSorted(t, a, values, indices, 0, 50, true)
	}
}

func TestSortingLongRowsOfOtherTypes(t *testing.T) {
	if !*large {
		t.Skip("this needs -large")
	}
	scope := array.NewScope(sharedDevice(t))
	defer scope.Close()
	for _, kind := range []array.Type{array.Bool, array.Int8, array.BFloat16, array.Int32, array.Float64} {
		const n = 300001
		a := array.From(scope, awkward(2*n), 2, n).Div(3).Cast(kind)
		values, indices := a.TopK(n-1, 1)
		checkSorted(t, a, values, indices, 1, n-1, true)
	}
}

func TestSortingNothingAndRefusals(t *testing.T) {
	dev := sharedDevice(t)
	holds(t, counting(dev, 3, 0).Sort(1), "float32[3,0]")
	holds(t, counting(dev, 0, 3).ArgSort(1), "int64[0,3]")
	values, indices := counting(dev, 2, 3).TopK(0, 0)
	holds(t, values, "float32[0,3]")
	holds(t, indices, "int64[0,3]")
	for _, k := range []int{-1, 4} {
		values, indices = counting(dev, 2, 3).TopK(k, -1)
		refused(t, values.Err(), "topk", "axis 1 of float32[2,3] has 3 elements")
		refused(t, indices.Err(), "topk")
	}
	refused(t, counting(dev, 2).Sort(1).Err(), "no axis 1")
	refused(t, array.Zeros(dev, array.Int8, 1<<31).ArgSort(0).Err(), "more than 2147483647")
}

func TestTopKIsComputedOnce(t *testing.T) {
	values, indices := counting(sharedDevice(t), 9).Neg().TopK(2, 0)
	holds(t, values, "float32[2]", 0, -1)
	values.Close()
	if kernels, err := array.Explain(indices); err != nil || len(kernels) != 0 {
		t.Errorf("the indices still need %v, %v", kernels, err)
	}
	holds(t, indices, "int64[2]", 0, 1)
}

func TestGradientsOfSorting(t *testing.T) {
	at := []float64{3, -1, 4, 1.5, -5, 9, 2, 6, 5, 3.5, 8, -7}
	agreesWithDifferences(t, func(x *array.Array) *array.Array { return x.Sort(0, array.Descending()) }, at, 3, 4)
	agreesWithDifferences(t, func(x *array.Array) *array.Array {
		values, _ := x.TopK(2, 1)
		return values
	}, at, 2, 3, 2)
}

package lazy_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kiln/kiln/array"
	"github.com/kiln/kiln/driver"
)

func init() {
	interp, _ := driver.Lookup("interp")
	driver.Register("scantgpu", limited(interp, true, 1024, 32<<10))
	driver.Register("onethread", limited(interp, true, 1, 32<<10))
}

func TestOperatorsKeepToTheLimitsOfADevice(t *testing.T) {
	for name, n := range map[string]int{"smallgpu": 2500, "scantgpu": 2500, "onethread": 100} {
		values, order, sums, sum := make([]int, n), make([]int, n), make([]int, n), 0
		random, counts := rand.New(rand.NewPCG(1, 2)), make([]int, 50)
		for i := range values {
			values[i], order[i] = random.IntN(len(counts)), i
			sum += values[i]
			sums[i] = sum
			counts[values[i]]++
		}
		slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(values[i], values[j]) })
		dev := open(t, name)
		x := array.From(dev, values)
		check := func(what string, a *array.Array, want []int) {
			if got, err := array.Values[int](a); err != nil || !slices.Equal(got, want) {
				t.Errorf("%s: %s is wrong: %v", name, what, err)
			}
		}
		for _, k := range []int{3, 200 % n, n - 1} {
			_, indices := x.TopK(k, 0, array.Smallest())
			check("top-k", indices, order[:k])
		}
		check("the running sum", x.CumSum(0), sums)
		check("the scatter", array.Zeros(dev, array.Int64, len(counts)).ScatterAdd(0, x, 1), counts)
	}
}

package headertest

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kiln/kiln"
)

// columns is the length of a thread's row in the kernel reduce.
const columns = 10

// reduced returns the sum, the least, the greatest and the composed map of the values that are not negative.
func reduced(values []float64) []float64 {
	sum, least, greatest, composed, odd := 0.0, math.Inf(1), 0.0, uint32(0), uint32(0)
	for _, x := range values {
		if n := uint32(x); x >= 0 {
			sum, least, greatest, composed, odd = sum+x, min(least, x), max(greatest, x), (2*n+1)*composed+n, odd^n&1
		}
	}
	return []float64{sum, least, greatest, float64(composed) + float64(odd)/2}
}

func checkBlock(t *testing.T, values, rows []float64) {
	inverses, poisoned, first := 0.0, 0.0, -1
	for i, x := range slices.Backward(values) {
		if x >= 0 {
			inverses, first = inverses+1/(x+1), i
		}
		if x == 77 {
			poisoned = 2
		}
	}
	if first < 0 {
		return
	}
	// Every thread gets the same rounding errors.
	sum, all := rows[first*columns+8], reduced(values)
	if math.Abs(sum-inverses) > 1e-5*inverses {
		t.Fatalf("the sum of inverses is %v, want %v", sum, inverses)
	}
	for i, x := range values {
		want := slices.Concat(reduced(values[i&^31:min(i&^31+32, len(values))]), all, []float64{sum, poisoned})
		if got := rows[i*columns:][:columns]; x >= 0 && !slices.Equal(got, want) {
			t.Fatalf("thread %d of %d gets %v, want %v", i, len(values), got, want)
		}
	}
}

func TestThreads(t *testing.T) {
	eachDevice(t, func(t *testing.T, dev *kiln.Device) {
		module := compile(t, dev, kiln.Files(testdata, "testdata/threads.cu"))
		t.Run("reducers", func(t *testing.T) { testReducers(t, module) })
		t.Run("packs", func(t *testing.T) { testPacks(t, module) })
	})
}

func testReducers(t *testing.T, module *kiln.Module) {
	random := rand.New(rand.NewPCG(1, 2))
	// Each is for one block.
	returns := []func(rank int) bool{
		func(int) bool { return false },
		func(rank int) bool { return rank >= 45 },
		func(rank int) bool { return rank/32%3 == 0 },
		func(int) bool { return random.IntN(2) == 0 },
		func(int) bool { return random.IntN(40) != 0 },
	}
	for _, block := range [][3]int{{1, 1, 1}, {7, 1, 1}, {32, 1, 1}, {33, 1, 1}, {5, 7, 3}, {1, 100, 1}, {16, 16, 1}, {1023, 1, 1}, {8, 8, 16}} {
		threads := block[0] * block[1] * block[2]
		values, rows := make([]float64, len(returns)*threads), make([]float64, len(returns)*threads*columns)
		for i := range values {
			if values[i] = float64(random.IntN(500)); returns[i/threads](i % threads) {
				values[i] = -1
			}
			rows[i*columns] = values[i]
		}
		rows = launch(t, module, "reduce", kiln.Grid(len(returns)).Block(block[0], block[1], block[2]), rows)
		for i := range returns {
			checkBlock(t, values[i*threads:][:threads], rows[i*threads*columns:])
		}
	}
}

func testPacks(t *testing.T, module *kiln.Module) {
	values := []float32{0, 1, 2, 3, 4, 5, 6, 7}
	if got := launch(t, module, "reverse", kiln.Grid(1).Block(2), values); !slices.Equal(got, []float32{3, 2, 1, 0, 7, 6, 5, 4}) {
		t.Errorf("reversed, they are %v", got)
	}
	for _, c := range []struct {
		first, end int
		want       []float32
	}{
		{0, 6, []float32{3, 4, 5, 6, 104, 105, 6, 7}},
		{1, 6, []float32{0, 5, 6, 7, 8, 105, 6, 7}},
		{4, 4, values},
	} {
		if got := launch(t, module, "ragged", kiln.Grid(1).Block(3), values, c.first, c.end); !slices.Equal(got, c.want) {
			t.Errorf("from %d to %d, got %v, want %v", c.first, c.end, got, c.want)
		}
	}
}

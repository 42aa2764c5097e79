package array_test

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/internal/testenv"
)

var (
	hazardSteps = flag.Int("steps", 6000, "how many steps memory must stay flat for")
	hazardHuge  = flag.Bool("huge", false, "try arrays of more than 2^31 elements, as is always done on a GPU")
)

// TestHazards has the cases that systems like this one are known to get wrong.
func TestHazards(t *testing.T) {
	testenv.EachDevice(t, func(t *testing.T, name string) {
		compiler, err := kiln.NewCompiler(kiln.CompilerConfig{CacheDir: t.TempDir()})
		succeed(t, err)
		dev, err := kiln.Open(kiln.Named(name), kiln.WithCompiler(compiler))
		succeed(t, err)
		defer dev.Close()
		h := hazards{dev, compiler}
		for _, each := range []struct {
			name string
			test func(t *testing.T)
		}{
			{"flat memory", h.flatMemory}, {"dropped arrays", h.droppedArrays}, {"dropped expressions", h.droppedExpressions},
			{"NaN and ties", h.nanAndTies}, {"rounding", h.rounding}, {"long sums", h.longSums}, {"no elements", h.noElements},
			{"overlap", h.overlap}, {"untaken branch", h.untakenBranch}, {"many terms", h.manyTerms}, {"long chain", h.longChain},
			{"odd views and grids", h.oddViewsAndGrids}, {"huge", h.huge}, {"host slices", h.hostSlices},
			{"new numbers", h.newNumbers}, {"new sizes", h.newSizes}, {"sameness", h.sameness}, {"goroutines", h.goroutines},
		} {
			t.Run(each.name, each.test)
		}
	})
}

type hazards struct {
	dev      *kiln.Device
	compiler *kiln.Compiler
}

// scope is closed at the end of a test.
func (h hazards) scope(t *testing.T) *array.Scope {
	scope := array.NewScope(h.dev)
	t.Cleanup(func() { scope.Close() })
	return scope
}

// compiles counts the programs that work compiles.
func (h hazards) compiles(t *testing.T, work func()) int {
	before, err := h.compiler.Cache()
	succeed(t, err)
	work()
	after, err := h.compiler.Cache()
	succeed(t, err)
	if info := h.dev.Info(); strings.HasPrefix(info.Target, "sycl") && !info.GPU {
		return (after.Entries - before.Entries) / 2 // Each one's native code is kept too.
	}
	return after.Entries - before.Entries
}

// repeated is in memory, so that nothing about it is known to the compiler.
func (h hazards) repeated(t *testing.T, value float32, shape ...int) *array.Array {
	return array.From(h.scope(t), slices.Repeat([]float32{value}, refCount(shape)), shape...)
}

// exactly compares the bits of float32s, of which any NaN is like any other.
func (hazards) exactly(t *testing.T, a *array.Array, want ...float32) {
	t.Helper()
	got, err := array.Values[float32](a)
	succeed(t, err)
	same := func(x, y float32) bool {
		return math.Float32bits(x) == math.Float32bits(y) || math.IsNaN(float64(x)) && math.IsNaN(float64(y))
	}
	if !slices.EqualFunc(got, want, same) {
		t.Errorf("got %.200s, want %.200s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (h hazards) nanAndTies(t *testing.T) {
	at, nan, inf := h.scope(t), float32(math.NaN()), float32(math.Inf(1))
	h.exactly(t, floats32(at, nan, 1).Maximum(floats32(at, 1, nan)), nan, nan)
	h.exactly(t, floats32(at, nan, -1).Relu(), nan, 0)
	h.exactly(t, floats32(at, -inf, 0, 0).Softmax(0), 0, 0.5, 0.5)
	holds(t, floats32(at, 3, 7, 7).ArgMax(), "int64[]", 1)
	holds(t, floats32(at, 1, nan, 9).ArgMax(), "int64[]", 1)

	// The same, where a row is shared by many threads or blocks, and most of them meet only -Inf.
	const n = 100_000
	values, want := slices.Repeat([]float32{-inf}, n), make([]float32, n)
	values[70_001], values[n-1], want[70_001], want[n-1] = 0, 0, 0.5, 0.5
	h.exactly(t, array.From(at, values).Softmax(0), want...)
	holds(t, array.From(at, values).ArgMax(), "int64[]", 70_001)
	values[90_000], values[95_000] = nan, nan
	holds(t, array.From(at, values).ArgMax(), "int64[]", 90_000)
}

func (h hazards) rounding(t *testing.T) {
	at := h.scope(t)
	holds(t, array.From(at, slices.Repeat([]gpu.Float16{gpu.ToFloat16(1.0)}, 4096)).Sum(), "float16[]", 4096)
	holds(t, floats32(at, 10000, 10001, 10002).Var(), "float32[]", 2.0/3)
	h.exactly(t, h.repeated(t, 1, 64).Sum(), 64)
	// The square needs 25 bits, so a fused multiply-add would leave 2^-24.
	x := floats32(at, 1+0x1p-12)
	h.exactly(t, x.Mul(x).Sub(1+0x1p-11), 0)
	h.exactly(t, x.Cast(array.Float16).Cast(array.Float32).Sub(1), 0)
	// In float64 this would be 2^-30.
	h.exactly(t, floats32(at, 0.25).Mul(4.0).Add(0x1p-30).Sub(1), 0)
}

// longSums adds tenths, of which one running float32 sum would be wrong by a hundredth.
func (h hazards) longSums(t *testing.T) {
	n := 1 << 22
	if h.dev.Info().Target == "interp" {
		n = 1 << 18
	}
	tenths := h.repeated(t, 0.1, n)
	for name, sums := range map[string]*array.Array{
		"all": tenths.Sum(), "rows": tenths.Reshape(4, -1).Sum(1).Mul(4), "columns": tenths.Reshape(-1, 4).Sum(0).Mul(4),
		"running": tenths.CumSum(0).Index(0, -1),
	} {
		if got, want := asFloats(t, sums)[0], float64(n)*float64(float32(0.1)); !(math.Abs(got-want) < 3e-6*want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
	far := array.From(h.scope(t), slices.Repeat([]float32{10000, 10001, 10002}, n/4))
	if got := asFloats(t, far.Var())[0]; !(math.Abs(got-2.0/3) < 1e-4) {
		t.Errorf("the variance is %v, want 2/3", got)
	}
}

func (h hazards) noElements(t *testing.T) {
	none := array.From(h.scope(t), []float32{}, 0, 3)
	h.exactly(t, none.Sum(), 0)
	h.exactly(t, none.Sum(0), 0, 0, 0)
	refused(t, none.Max().Err(), "max", "no elements")
	if count := h.compiles(t, func() { h.exactly(t, none.Exp().Max(1)) }); count > 0 {
		t.Errorf("%d kernels were compiled for no elements", count)
	}
}

func (h hazards) overlap(t *testing.T) {
	const n = 130
	x, want := counting(h.scope(t), n, n), make([]float32, n*n)
	for i := range want {
		want[i] = float32(i + i%n*n + i/n)
	}
	succeed(t, x.Accumulate(x.Transpose()))
	h.exactly(t, x, want...)
	flat := x.Reshape(-1)
	succeed(t, flat.Slice(0, 1, array.End).Set(flat.Slice(0, 0, -1)))
	copy(want[1:], want)
	h.exactly(t, x, want...)
}

func (h hazards) untakenBranch(t *testing.T) {
	_, gradients := array.Gradient(func(x *array.Array) *array.Array { return x.Gt(0).Where(x.Sqrt(), 0).Sum() }, floats32(h.scope(t), -1, 0, 4))
	holds(t, gradients[0], "float32[3]", 0, 0, 0.25)
}

func (h hazards) manyTerms(t *testing.T) {
	const n = 5000
	at := h.scope(t)
	sum := floats32(at, 0, 0)
	for i := range n {
		sum = sum.Add(floats32(at, 1, float32(i)))
	}
	if count := h.compiles(t, func() { h.exactly(t, sum, n, n*(n-1)/2) }); count > 8 {
		t.Errorf("it took %d programs", count)
	}
}

func (h hazards) longChain(t *testing.T) {
	const n = 100_000
	count := h.compiles(t, func() {
		x := floats32(h.scope(t), 0, 0.5)
		for range n / 2 {
			x = x.Add(3).Sub(1)
		}
		h.exactly(t, x, n, n+0.5)
	})
	if count > 8 {
		t.Errorf("it took %d programs", count)
	}
}

func (h hazards) oddViewsAndGrids(t *testing.T) {
	const rows = 65_537
	x := counting(h.scope(t), 4*rows+1).Slice(0, 1, array.End).Reshape(rows, 4)
	doubled, sums := make([]float32, 4*rows), make([]float32, rows)
	for i := range doubled {
		doubled[i] = float32(2 * (i + 1))
		sums[i/4] += float32(i + 1)
	}
	h.exactly(t, x.Add(x), doubled...)
	h.exactly(t, x.Sum(1), sums...)
}

func (h hazards) huge(t *testing.T) {
	if !h.dev.Info().GPU && !*hazardHuge {
		t.Skip("it needs a GPU or -huge")
	}
	const n = 1<<31 + 5
	x := array.Arange(h.scope(t), 0, n, 1).Mod(7).Cast(array.Int8)
	succeed(t, array.Eval(t.Context(), x))
	holds(t, x.Slice(0, -2, array.End), "int8[2]", (n-2)%7, (n-1)%7)
	succeed(t, x.Index(0, -2).Set(array.Number(100)))
	for want, a := range map[int64]*array.Array{n - 2: x.ArgMax(), 1: x.Step(0, -1).ArgMax(), n/7*21 + 100 - (n-2)%7: x.Sum()} {
		if got, err := array.Item[int64](a); got != want || err != nil {
			t.Errorf("got %d, %v; want %d", got, err, want)
		}
	}
}

func (h hazards) hostSlices(t *testing.T) {
	values := slices.Repeat([]float32{1}, 1<<16)
	sum := array.From(h.scope(t), values).Sum()
	clear(values)
	h.exactly(t, sum, 1<<16)
}

func (h hazards) newNumbers(t *testing.T) {
	at := h.scope(t)
	x := floats32(at, 1, -2)
	count := h.compiles(t, func() {
		for i := range 1000 {
			s := float32(i-500) / 4
			h.exactly(t, x.Mul(s).Neg(), -s, 2*s)
		}
	})
	var draws []float64
	count += h.compiles(t, func() {
		for seed := range uint64(100) {
			draws = append(draws, asFloats(t, array.Uniform(at, array.Float64, seed, 2))...)
		}
	})
	if slices.Sort(draws); count != 2 || len(slices.Compact(draws)) != 200 {
		t.Errorf("two expressions took %d programs, and drew %v", count, draws)
	}
}

// newSizes is a service whose batches have any size.
func (h hazards) newSizes(t *testing.T) {
	const width = 48
	all := h.repeated(t, 3, 300, width)
	count := h.compiles(t, func() {
		for batch := 1; batch <= 300; batch += 1 + batch/32 {
			x := all.Slice(0, 0, batch)
			h.exactly(t, x.Square().Sum(1), slices.Repeat([]float32{9 * width}, batch)...)
			h.exactly(t, x.Sub(x.Max(1).Keep()), make([]float32, batch*width)...)
		}
	})
	if count < 2 || count > 6 {
		t.Errorf("two expressions took %d programs", count)
	}
}

func (h hazards) sameness(t *testing.T) {
	at := h.scope(t)
	x, indices := array.Normal(at, array.Float32, 1, 20_000, 3), array.Integers(at, array.Int64, 2, 0, 5, 20_000)
	succeed(t, array.Eval(t.Context(), x, indices))
	run := func() []float64 {
		_, gradients := array.Pullback(func(table *array.Array) *array.Array { return table.Take(0, indices) }, x, x.Slice(0, 0, 5))
		return slices.Concat(asFloats(t, x.Sum()), asFloats(t, x.Sum(0)), asFloats(t, gradients[0]))
	}
	first := run()
	for range 4 {
		if again := run(); !slices.Equal(again, first) {
			t.Fatalf("got %v, then %v", first, again)
		}
	}
}

func (h hazards) flatMemory(t *testing.T) {
	const size = 256
	for name, step := range map[string]func(state *array.Array) (*array.Array, error){
		"Close": func(state *array.Array) (*array.Array, error) {
			magnitude := state.Abs()
			next := magnitude.Add(1)
			magnitude.Close()
			state.Close()
			return next, array.Eval(t.Context(), next)
		},
		"a scope": func(state *array.Array) (*array.Array, error) {
			scope := array.NewScope(h.dev)
			defer scope.Close()
			return state, state.Set(state.On(scope).Abs().Add(1))
		},
		"neither": func(state *array.Array) (*array.Array, error) {
			next := state.Abs().Add(1)
			return next, array.Eval(t.Context(), next)
		},
	} {
		state := array.From(h.dev, make([]float32, size))
		start, third := bytesInUse(t, h.dev), *hazardSteps/3
		var heaps []uint64
		for i := range *hazardSteps {
			var err error
			state, err = step(state)
			succeed(t, err)
			if i == third || i == 2*third {
				heaps = append(heaps, h.settle(t, start))
			}
			if used := bytesInUse(t, h.dev) - start; used > 4*size && name != "neither" || used > 1<<28 {
				t.Fatalf("with %s, %d more bytes are in use after %d steps", name, used, i)
			}
		}
		// A leak of one object in each step shows in both the later thirds. Bounded pools may grow in one, if the device falls behind.
		leaks := func(heap uint64) bool {
			slack := uint64(third * 3 / 4)
			return heaps[1] > heaps[0]+slack && heap > heaps[1]+slack
		}
		// Dropped arrays are closed in the background after a collection, so their objects may last a few more.
		heap := h.settle(t, start)
		for tries := 0; tries < 50 && leaks(heap); tries++ {
			heap = h.settle(t, start)
		}
		if leaks(heap) {
			t.Errorf("with %s, the host's heap grew by way of %d to %d objects", name, heaps, heap)
		}
		h.exactly(t, state, slices.Repeat([]float32{float32(*hazardSteps)}, size)...)
		state.Close()
	}
}

// settle collects until the device's memory is back at some level, and returns the number of objects on the host's heap.
func (h hazards) settle(t *testing.T, level int64) uint64 {
	t.Helper()
	for round := 0; round < 3 || bytesInUse(t, h.dev) > level; round++ {
		if round == 200 {
			t.Fatalf("the collector leaves %d bytes in use, of which %d are reachable", bytesInUse(t, h.dev), level)
		}
		succeed(t, h.dev.Wait(t.Context()))
		runtime.GC()
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapObjects
}

// droppedArrays makes more than the device has room for, and closes nothing.
func (h hazards) droppedArrays(t *testing.T) {
	const size = 1 << 12
	dev, err := kiln.Open(kiln.Named(h.dev.Info().Name), kiln.WithCompiler(h.compiler), kiln.WithMemoryLimit(10*4*size))
	succeed(t, err)
	defer dev.Close()
	state := array.From(dev, make([]float32, size))
	for range 50 {
		state = state.Abs().Add(1)
		succeed(t, array.Eval(t.Context(), state))
	}
	h.exactly(t, state, slices.Repeat([]float32{50}, size)...)
}

// droppedExpressions builds what is never evaluated or closed, and so takes only the host's memory.
func (h hazards) droppedExpressions(t *testing.T) {
	x := floats32(h.dev, 1)
	defer x.Close()
	var before, now runtime.MemStats
	runtime.ReadMemStats(&before)
	for i := range 100 * *hazardSteps {
		if x.Abs().Add(1); i%10_000 == 0 {
			if runtime.ReadMemStats(&now); now.HeapAlloc > 2*before.HeapAlloc+80<<20 {
				t.Fatalf("the host's heap has grown from %d to %d bytes after %d steps", before.HeapAlloc, now.HeapAlloc, i)
			}
		}
	}
}

// goroutines share one lazy input and one array that all add to. Half have streams of their own.
func (h hazards) goroutines(t *testing.T) {
	const workers, rounds, size = 32, 10, 100
	shared, total := h.repeated(t, -2, size).Abs(), h.repeated(t, 0, size)
	round := func(at kiln.Place, factor int) error {
		scope := array.NewScope(at)
		defer scope.Close()
		scaled := shared.On(scope).Mul(factor)
		sum, err := array.Item[float32](scaled.Sum())
		if err == nil && sum != float32(2*size*factor) {
			err = fmt.Errorf("got %v, want %v", sum, 2*size*factor)
		}
		return errors.Join(err, total.On(scope).Accumulate(scaled))
	}
	var group errgroup.Group
	for worker := range workers {
		group.Go(func() (err error) {
			stream := h.dev.Stream()
			if worker%2 == 1 {
				stream, err = h.dev.NewStream()
			}
			for i := 0; i < rounds && err == nil; i++ {
				err = round(stream, worker)
			}
			return err
		})
	}
	succeed(t, group.Wait())
	h.exactly(t, total, slices.Repeat([]float32{rounds * workers * (workers - 1)}, size)...)
}

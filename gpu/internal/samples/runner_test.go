package samples_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/gpu/gputest"
)

// cases run on every runner.
var cases = []struct {
	name string
	run  func(*testing.T, runner)
}{
	{"Places", testPlaces},
	{"Stride", testStride},
	{"Transpose", testTranspose},
	{"Chains", testChains},
	{"DynamicShared", testDynamicShared},
	{"WarpBarrier", testWarpBarrier},

	{"Shuffles[float32]", testShuffles[float32]},
	{"Shuffles[int8]", testShuffles[int8]},
	{"Shuffles[uint64]", testShuffles[uint64]},
	{"Votes", testVotes},
	{"Groups[int32]", testGroups[int32]},
	{"Groups[uint8]", testGroups[uint8]},
	{"Groups[float64]", testGroups[float64]},
	{"Composed", testComposed},
	{"Repeated", testRepeated},
	{"OneSumForAll", testOneSumForAll},

	{"Atomics[int32]", testIntegerAtomics[int32]},
	{"Atomics[uint32]", testIntegerAtomics[uint32]},
	{"Atomics[int64]", testIntegerAtomics[int64]},
	{"Atomics[uint64]", testIntegerAtomics[uint64]},
	{"Atomics[int]", testIntegerAtomics[int]},
	{"Atomics[uint]", testIntegerAtomics[uint]},
	{"Atomics[float32]", testFloatAtomics[float32]},
	{"Atomics[float64]", testFloatAtomics[float64]},
	{"Histogram", testHistogram},
	{"Handover", testHandover},

	{"Narrow[float32]", testNarrow[float32]},
	{"Narrow[float64]", testNarrow[float64]},
	{"Widen", testWiden},
	{"Dots", testDots},
	{"Philox", testPhilox},
	{"Draws", testDraws},
}

// kernel is a function, and the name that compiles it.
type kernel struct {
	name     string
	function any
}

func instance[T any](name string, function any) kernel {
	return kernel{fmt.Sprintf("%s[%s]", name, reflect.TypeFor[T]()), function}
}

type shape struct {
	grid, block [3]int
	shared      int
}

func line(blocks, threads int) shape {
	return shape{grid: [3]int{blocks, 1, 1}, block: [3]int{threads, 1, 1}}
}

func (s shape) blockThreads() int { return s.block[0] * s.block[1] * s.block[2] }

func (s shape) threads() int { return s.grid[0] * s.grid[1] * s.grid[2] * s.blockThreads() }

// runner launches kernels. The slices among the arguments hold the results afterwards.
type runner struct {
	lanes  int
	launch func(t *testing.T, k kernel, s shape, args []any) error
	// wholeBlocks is for the debugger, which reports a barrier that a thread has left by returning.
	wholeBlocks bool
}

func (r runner) run(t *testing.T, k kernel, s shape, args ...any) {
	t.Helper()
	if err := r.launch(t, k, s, args); err != nil {
		t.Fatalf("%s in %v: %v", k.name, s, err)
	}
}

func (r runner) runCases(t *testing.T) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { c.run(t, r) })
	}
}

func TestOnTheHost(t *testing.T) {
	for _, lanes := range []int{1, 8, 32, 64} {
		launch := func(_ *testing.T, k kernel, s shape, args []any) error {
			values := make([]reflect.Value, 1+len(args))
			for i, arg := range args {
				values[1+i] = reflect.ValueOf(arg)
			}
			threads := gputest.Grid(s.grid[0], s.grid[1:]...).Block(s.block[0], s.block[1:]...)
			return gputest.Run(threads.Shared(s.shared).WarpSize(lanes), func(t gpu.Thread) {
				values[0] = reflect.ValueOf(t) // Call copies it before another thread runs.
				reflect.ValueOf(k.function).Call(values)
			})
		}
		t.Run(fmt.Sprint(lanes, "lanes"), runner{lanes: lanes, launch: launch}.runCases)
	}
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func generate[T any](n int, element func(i int) T) []T {
	list := make([]T, n)
	for i := range list {
		list[i] = element(i)
	}
	return list
}

// same tells 0 from -0, but not one NaN from another.
func same[T gpu.Number](x, y T) bool {
	return x == y && math.Signbit(float64(x)) == math.Signbit(float64(y)) || math.IsNaN(float64(x)) && math.IsNaN(float64(y))
}

func expect[T gpu.Number](t *testing.T, what any, got, want []T) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%v: %d elements, want %d", what, len(got), len(want))
	}
	for i := range want {
		if !same(got[i], want[i]) {
			t.Fatalf("%v: element %d is %v, want %v", what, i, got[i], want[i])
		}
	}
}

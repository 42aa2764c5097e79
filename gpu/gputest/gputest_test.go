package gputest_test

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/gpu/gputest"
)

func run(t testing.TB, shape gputest.Shape, kernel func(gpu.Thread)) {
	t.Helper()
	if err := gputest.Run(shape, kernel); err != nil {
		t.Fatal(err)
	}
}

// nextLine is the place after the call, as an error gives it.
func nextLine() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", file, line+1)
}

// coroutines counts those of gputest that exist.
func coroutines() int {
	stacks := make([]byte, 4<<20)
	return strings.Count(string(stacks[:runtime.Stack(stacks, true)]), "created by iter.Pull")
}

func fail(t *testing.T, shape gputest.Shape, kernel func(gpu.Thread)) *gputest.Error {
	t.Helper()
	err := gputest.Run(shape, kernel)
	failure, ok := errors.AsType[*gputest.Error](err)
	if !ok {
		t.Fatalf("the launch gives %v, want a failure", err)
	}
	if n := coroutines(); n != 0 {
		t.Errorf("%d coroutines are left", n)
	}
	return failure
}

func TestOrder(t *testing.T) {
	var log []string
	run(t, gputest.Grid(1, 2).Block(3).WarpSize(2), func(t gpu.Thread) {
		note := func(step string) { log = append(log, fmt.Sprint(step, t.BlockIdx().Y, "/", t.Rank())) }
		note("a")
		t.WarpBarrier()
		note("b")
		if t.Rank() != 1 {
			t.Barrier()
			note("c")
		}
	})
	const want = "a0/0 a0/1 a0/2 b0/0 b0/1 b0/2 c0/0 c0/2 a1/0 a1/1 a1/2 b1/0 b1/1 b1/2 c1/0 c1/2"
	if got := strings.Join(log, " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestShapes(t *testing.T) {
	for want, shape := range map[string]gputest.Shape{
		"512 {2 1 1} {256 1 1} 32": gputest.For(257),
		"512 {1 2 1} {16 16 1} 32": gputest.For(16, 17),
		"512 {1 1 2} {8 8 4} 64":   gputest.For(1, 1, 5).WarpSize(64),
		"12 {4 1 1} {3 1 1} 32":    gputest.For(10).Block(3),
		"36 {2 3 1} {1 2 3} 32":    gputest.Grid(2, 3).Block(1, 2, 3),
		"":                         gputest.For(0, 1<<30, 1<<30),
	} {
		threads, got := 0, ""
		run(t, shape, func(t gpu.Thread) {
			threads++
			got = fmt.Sprint(threads, t.GridDim(), t.BlockDim(), t.WarpSize())
		})
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestBadShapes(t *testing.T) {
	for want, shape := range map[string]gputest.Shape{
		"For or Grid":       {},
		"three axes":        gputest.For(1, 1, 1, 1),
		"needs a Block":     gputest.Grid(1),
		"along y, not -1":   gputest.For(1, -1),
		"blocks along x":    gputest.For(math.MaxInt),
		"not 0×1×1":         gputest.For(1).Block(0),
		"not 33×32×1":       gputest.For(1).Block(33, 32),
		"not 4294967296×":   gputest.For(1).Block(1<<32, 1<<32),
		"memory, not -1":    gputest.For(1).Shared(-1),
		"bytes of shared":   gputest.For(1).Shared(1 << 40),
		"up to 64, not 48":  gputest.For(1).WarpSize(48),
		"up to 64, not 128": gputest.For(1).WarpSize(128),
	} {
		err := gputest.Run(shape, func(gpu.Thread) { t.Error("the kernel ran") })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestPanicEndsTheLaunch(t *testing.T) {
	for barriers := range 2 {
		var place string
		var x []int
		finished := 0
		failure := fail(t, gputest.Grid(3).Block(8, 8), func(t gpu.Thread) {
			for range barriers {
				t.Barrier()
			}
			if t.BlockIdx().X == 1 && t.Rank() == 21 {
				place = nextLine()
				x[t.Lane()]++
			}
			t.Barrier()
			finished++
		})
		want := place + ": thread (5,2,0) of block (1,0,0): runtime error: index out of range [21] with length 0"
		if failure.Error() != want || finished != 64 {
			t.Errorf("%d threads finished, with\n%v, want 64, with\n%s", finished, failure, want)
		}
		if _, ok := errors.AsType[runtime.Error](failure); !ok || !strings.Contains(failure.Stack, place) {
			t.Errorf("the cause is a %T, at\n%s", failure.Err, failure.Stack)
		}
	}
}

func TestPanicInTheLibraryNamesItsCaller(t *testing.T) {
	var place string
	failure := fail(t, gputest.For(1).Shared(16), func(t gpu.Thread) {
		place = nextLine()
		gpu.Reinterpret[uint32](gpu.DynamicShared[byte](t)[1:])
	})
	if want := place + ": thread (0,0,0) of block (0,0,0): panic: gpu.Reinterpret"; !strings.HasPrefix(failure.Error(), want) {
		t.Errorf("got  %v\nwant %s", failure, want)
	}
}

func TestDeadlock(t *testing.T) {
	var vote, barrier string
	failure := fail(t, gputest.Grid(2).Block(64), func(t gpu.Thread) {
		if t.Rank() == 40 {
			vote = nextLine()
			gpu.WarpSum(t, 1)
		}
		barrier = nextLine()
		t.Barrier()
	})
	want := barrier + ": thread (32,0,0) of block (0,0,0): deadlock: it waits at a barrier, " +
		"and thread (40,0,0) of the same warp at a vote, reduction or scan (" + vote + ")"
	if failure.Error() != want {
		t.Errorf("got  %v\nwant %s", failure, want)
	}
}

// Goexit is how t.Fatal ends a test.
func TestGoexitReachesTheCaller(t *testing.T) {
	returned, done := false, make(chan struct{})
	go func() {
		defer close(done)
		_ = gputest.Run(gputest.For(256), func(t gpu.Thread) {
			t.Barrier()
			if t.Rank() == 100 {
				runtime.Goexit()
			}
			t.Barrier()
		})
		returned = true
	}()
	<-done
	if n := coroutines(); returned || n != 0 {
		t.Errorf("Run returned: %v; coroutines left: %d", returned, n)
	}
}

func TestCoroutinesAreFew(t *testing.T) {
	for want, meet := range map[int]func(gpu.Thread){1: func(gpu.Thread) {}, 16: gpu.Thread.Barrier} {
		got := 0
		run(t, gputest.Grid(10).Block(16), func(t gpu.Thread) {
			meet(t)
			if t.Index() == 159 {
				got = coroutines()
			}
		})
		if got != want || coroutines() != 0 {
			t.Errorf("%d coroutines ran and %d are left, want %d and 0", got, coroutines(), want)
		}
	}
}

func TestWhatIsUndefinedHasEveryBitSet(t *testing.T) {
	var got []int64
	run(t, gputest.Grid(2).Block(2).Shared(24), func(t gpu.Thread) {
		if t.Lane() == 0 {
			static, dynamic := gpu.Shared[[5]int64](t), gpu.DynamicShared[int64](t)
			got = append(got, static[4], dynamic[2], gpu.Shuffle[int64](t, 0, 1), gpu.Shuffle[int64](t, 0, 2))
			static[4], dynamic[2] = 0, 0
		}
	})
	if want := slices.Repeat([]int64{-1}, 8); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func deep(t gpu.Thread, depth int) *int {
	if depth == 0 {
		return gpu.Shared[int](t)
	}
	return deep(t, depth-1)
}

func TestLongChainsStayApart(t *testing.T) {
	seen := map[*int]int{}
	run(t, gputest.For(1), func(t gpu.Thread) {
		seen[deep(t, 100)]++
		seen[deep(t, 100)]++
	})
	if len(seen) != 2 {
		t.Errorf("two chains have %d memories", len(seen))
	}
}

func TestLaunchesAtOnce(t *testing.T) {
	for n := range 4 {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			t.Parallel()
			total := 0
			run(t, gputest.Grid(8).Block(64+n), func(t gpu.Thread) {
				sum := gpu.BlockSum(t, 1)
				total += sum
			})
			if want := 8 * (64 + n) * (64 + n); total != want {
				t.Errorf("got %d, want %d", total, want)
			}
		})
	}
}

func BenchmarkRun(b *testing.B) {
	const n = 1 << 16
	x, y := make([]float32, n), make([]float32, n)
	for _, c := range []struct {
		name   string
		kernel func(gpu.Thread)
	}{
		{"Saxpy", func(t gpu.Thread) { Saxpy(t, 2, x, y) }},
		{"Barrier", gpu.Thread.Barrier},
		{"BlockSum", func(t gpu.Thread) { gpu.BlockSum(t, x[t.Index()]) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				run(b, gputest.For(n), c.kernel)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/n, "ns/thread")
		})
	}
}

func TestSharedMemoryOfNoSize(t *testing.T) {
	run(t, gputest.For(1), func(thread gpu.Thread) {
		if gpu.Shared[[0]float32](thread) == nil {
			t.Error("got nil")
		}
	})
}

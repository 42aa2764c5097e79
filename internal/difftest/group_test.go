package difftest_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/difftest"
	"github.com/kiln/kiln/internal/testenv"
)

// groupLaunches has odd and even blocks of each rank, and arguments near where numbers wrap.
var groupLaunches = []struct {
	grid, block [3]int
	a, b        int
}{
	{[3]int{3, 1, 1}, [3]int{256, 1, 1}, 5, 300},
	{[3]int{2, 2, 1}, [3]int{37, 3, 1}, 64, -20},
	{[3]int{1, 1, 2}, [3]int{8, 4, 3}, -3, 17},
	{[3]int{4, 1, 1}, [3]int{100, 1, 1}, math.MaxInt32 - 70, math.MaxInt64 - 90},
	{[3]int{2, 1, 1}, [3]int{64, 2, 1}, math.MinInt64 + 40, 1 << 32},
	{[3]int{5, 1, 1}, [3]int{1, 1, 1}, 2, 1},
}

func TestGroupsOfThreads(t *testing.T) {
	testenv.EachDevice(t, func(t *testing.T, name string) {
		reference, device := open(t, "plain"), open(t, name)
		for i := range uint64(cmp.Or(*count, 12)) {
			seed := *firstSeed + i
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				source := difftest.Group(seed)
				want, got := runGroup(t, reference, source), runGroup(t, device, source)
				for i := range want {
					if last := len(want[i]) - 1; want[i][last] != 0 && strings.Contains(source, "gpu.AtomicSwap") {
						// Once a check has failed, a thread that waits for the lock may end at any time.
						want[i], got[i] = want[i][last:], got[i][last:]
					}
					if !slices.Equal(got[i], want[i]) {
						at := 0
						for got[i][at] == want[i][at] {
							at++
						}
						t.Fatalf("launch %v: word %d of %d is %d, want %d\n%s", groupLaunches[i], at, len(want[i]), got[i][at], want[i][at], source)
					}
				}
			})
		}
	})
}

// runGroup returns each launch's out, its totals, and whether it failed a check.
func runGroup(t *testing.T, dev *kiln.Device, source string) (all [][]int64) {
	files := fstest.MapFS{"group.go": {Data: []byte(source)}, "library.go": {Data: []byte(difftest.GroupLibrary)}}
	module, err := dev.Compile(t.Context(), kiln.Files(files, "."))
	if err != nil {
		t.Fatal(err, "\n", source)
	}
	defer module.Close()
	numbers, random := make([]int32, 1990), rand.New(rand.NewPCG(1, 1))
	for i := range numbers {
		numbers[i] = random.Int32N(200) - 50
	}
	kernel, errKernel := module.Kernel("")
	stream, errStream := dev.NewStream()
	in, errIn := kiln.Upload(dev, numbers)
	if err := errors.Join(errKernel, errStream, errIn); err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	for _, l := range groupLaunches {
		const totals = 8
		n := difftest.Results * l.grid[0] * l.grid[1] * l.grid[2] * l.block[0] * l.block[1] * l.block[2]
		memory, err := kiln.Alloc[int64](stream, n+totals)
		if err != nil {
			t.Fatal(err)
		}
		shape := kiln.Grid(l.grid[0], l.grid[1:]...).Block(l.block[0], l.block[1:]...).On(stream)
		out, sums := kiln.Span{Start: memory.Pointer(), Len: n}, kiln.Span{Start: memory.Pointer() + kiln.Pointer(8*n), Len: totals}
		if err = kernel.Launch(shape, out, sums, in, l.a, l.b); err == nil {
			err = stream.Wait(t.Context())
		}
		var failed int64
		if _, ok := errors.AsType[*kiln.CheckError](err); ok {
			failed, err = 1, nil
		}
		words, errRead := memory.Download()
		if err := errors.Join(err, errRead, memory.Close()); err != nil {
			t.Fatal(err, "\n", source)
		}
		all = append(all, append(words, failed))
	}
	return all
}

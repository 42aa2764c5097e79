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
	testenv.EachDevice(t, func(t *testing.T, name string) { groupsAgree(t, name, 12) })
}

// parting holds what random programs do not: threads that must get ahead of others, and loops that end only with their threads.
var parting = map[string]string{
	"EarlyReturn":     "if rank%3 == 1 { return }; for i := range a & 7 { cells[rank] += i; t.Barrier(); p += cells[0]; t.Barrier() }",
	"WorkThenReturn":  "if rank < size/2 { t.Barrier(); out[id] = int64(cells[size-1-rank]) }; if rank >= size/2 { cells[rank] = id }",
	"OtherSideFirst":  "if rank < size/2 { t.Barrier(); out[id] = int64(cells[size-1-rank]) } else { cells[rank] = id }; return",
	"OwnTurns":        "for range rank % 5 { p = 3*p + gpu.BlockSum(t, p); out[id] = int64(p) }; return",
	"OwnTurnsAndWork": "for range rank % 5 { p = 3*p + gpu.BlockSum(t, p) + gpu.WarpMax(t, p) }",
	"LoadedCount":     "for range in[3] & 3 + 1 { p += int(in[rank+1900]); cells[rank] = p; t.Barrier(); p += cells[0]; t.Barrier() }",
	"Endless":         "for i := 0; ; i++ { t.Barrier(); if i > rank%7 { out[id] = int64(i); return } }",
	"Long":            "for i := range 1 << 40 { for range b | 1<<40 { t.Barrier(); if p++; p > id+rank%7 { out[id] = int64(i + p); return } }; return }",
	"WaitsForLater":   "if rank == 0 && size > 1 { for gpu.AtomicLoad(&out[id+1]) == 0 {} }; gpu.AtomicStore(&out[id], 1); gpu.AtomicAdd(&out[id], int64(gpu.Ballot(t, true))); return",
	"WaitsForFailed":  "for id < 96 && size == 96 { t.Barrier(); done := cells[0]; t.Barrier(); if done != 0 { break }; if rank == 0 { cells[0] = int(in[len(in)+a&1]) } }",
	"TakesTurns":      "if rank < 4 { for gpu.AtomicLoad(&cells[0]) != min(size, 4)-1-rank {}; gpu.AtomicAdd(&cells[0], 1) }; p += gpu.WarpSum(t, p)",
	"IdleDivisor":     "d := rank%3; if d == 0 { return }; p += gpu.WarpSum(t, a/d + int(in[uint(rank/d)]))",
	"CountedByALoop":  "n := 1; for n < a&63 { n *= 2 }; for ; n > 0; n /= 2 { p += int(in[rank+n]); cells[rank] = p; t.Barrier(); p += cells[0]; t.Barrier() }",
}

const partingKernel = `package main
import "github.com/kiln/kiln/gpu"
func %s(t gpu.Thread, out, totals []int64, in []int32, a, b int) {
	rank, size, cells := t.Rank(), t.BlockThreads(), gpu.Shared[[256]int](t)
	id := ((t.BlockIdx().Z*t.GridDim().Y+t.BlockIdx().Y)*t.GridDim().X+t.BlockIdx().X)*size + rank
	p := id
	cells[rank] = 0
	t.Barrier()
	%s
	out[id] += int64(p)
}`

// groupsAgree compiles them all into one module, since some devices take seconds for each.
func groupsAgree(t *testing.T, name string, usual int) {
	sources, files := map[string]string{}, fstest.MapFS{"library.go": {Data: []byte(difftest.GroupLibrary)}}
	for i := range uint64(cmp.Or(*count, usual)) {
		sources[fmt.Sprint("G", *firstSeed+i)] = difftest.Group(*firstSeed + i)
	}
	for kernel, text := range parting {
		sources[kernel] = fmt.Sprintf(partingKernel, kernel, text)
	}
	for kernel, source := range sources {
		files[kernel+".go"] = &fstest.MapFile{Data: []byte(source)}
	}
	load := func(dev *kiln.Device) func(t *testing.T, kernel string) [][]int64 {
		module, err := dev.Compile(t.Context(), kiln.Files(files, "."))
		if err != nil {
			t.Fatal(err)
		}
		return func(t *testing.T, kernel string) [][]int64 { return runGroup(t, dev, module, kernel, sources[kernel]) }
	}
	dev := open(t, name)
	t.Setenv("KILN_INTERP_LANES", fmt.Sprint(dev.Info().WarpSize))
	reference, device := load(open(t, "plain")), load(dev)
	for kernel, source := range sources {
		t.Run(kernel, func(t *testing.T) {
			t.Parallel()
			want, got := reference(t, kernel), device(t, kernel)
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
}

// runGroup returns each launch's out, its totals, and whether it failed a check.
func runGroup(t *testing.T, dev *kiln.Device, module *kiln.Module, name, source string) (all [][]int64) {
	numbers, random := make([]int32, 1990), rand.New(rand.NewPCG(1, 1))
	for i := range numbers {
		numbers[i] = random.Int32N(200) - 50
	}
	kernel, errKernel := module.Kernel(name)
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
		// The findings of the debugger are no failed checks.
		if check, ok := errors.AsType[*kiln.CheckError](err); ok && strings.Contains(check.Message, "out of range") {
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

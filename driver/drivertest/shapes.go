package drivertest

import (
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/kiln/kiln"
)

var shapeCases = []testCase{
	{"For", shapeFor, inEach},
	{"Axes", shapeAxes, inEach},
	{"AsGiven", shapeAsGiven, inEach},
	{"LaunchBounds", launchBounds, inCUDA},
	{"Empty", shapeEmpty, inEach},
	{"Refusals", shapeRefusals, inEach},
	{"SharedMemory", sharedMemory, inEach},
	{"SharedMemoryRace", sharedMemoryRace, inEach},
}

func shapeFor(t *trial) {
	saxpy := t.kernel("basic", "saxpy")
	for _, n := range []int{1, 255, 256, 257, 100_003} {
		x, y := upload(t, count[float32](0, n)...), upload(t, count[float32](7, n)...)
		check(t, saxpy.Launch(kiln.For(n), 2.0, x, y, n))
		holds(t, y, tabulate(n, func(i int) float32 { return float32(2*i + 7 + i) })...)
	}
}

// Each element gets exactly one thread. 65,537 is past CUDA's limit for a grid's y and z.
func shapeAxes(t *trial) {
	number := t.kernel("basic", "number")
	for _, n := range [][3]int{{100, 37, 1}, {33, 9, 5}, {1, 1, 70}, {3, 65_537, 1}, {1, 65_537, 1}, {2, 1, 65_537}} {
		size := n[0] * n[1] * n[2]
		out := zeros[int32](t, size)
		check(t, number.Launch(kiln.For(n[0], n[1], n[2]), out, n[0], n[1], n[2]))
		holds(t, out, count[int32](1, size)...)
	}
}

func shapeAsGiven(t *trial) {
	report, out, warp := t.kernel("basic", "report_shape"), zeros[uint32](t, 7), uint32(t.info.WarpSize)
	check(t, report.Launch(kiln.Grid(2, 3, 4).Block(8, 5, 2), out))
	holds(t, out, 2, 3, 4, 8, 5, 2, warp)
	check(t, report.Launch(kiln.For(100, 10).Block(16, 5), out))
	holds(t, out, 7, 2, 1, 16, 5, 1, warp)
}

// The kernel's bounds allow 96 threads.
func launchBounds(t *trial) {
	report, out := t.kernel("basic", "report_shape"), zeros[uint32](t, 7)
	check(t, report.Launch(kiln.For(1000), out))
	if got := must(out.Download())(t); got[3] > 96 || got[0] != (1000+got[3]-1)/got[3] {
		t.Errorf("1000 threads ran as %d blocks of %d", got[0], got[3])
	}
	t.refused(report.Launch(kiln.Grid(1).Block(97), out), "at most 96 threads")
}

func shapeEmpty(t *trial) {
	report, out := t.kernel("basic", "report_shape"), zeros[uint32](t, 7)
	for _, shape := range []kiln.Shape{kiln.For(0), kiln.For(5, 0), kiln.For(0, 5, 5), kiln.Grid(0).Block(32)} {
		check(t, report.Launch(shape, out))
	}
	holds(t, out, make([]uint32, 7)...)
	t.refused(report.Launch(kiln.For(0)), "takes 1 argument")

	check(t, t.kernel("basic", "nothing").Launch(kiln.For(64)))
	check(t, t.dev.Wait(t.Context()))
}

func shapeRefusals(t *trial) {
	nothing, info := t.kernel("basic", "nothing"), t.info
	if info.MaxGrid[0] <= 1<<32 {
		t.refused(nothing.Launch(kiln.Grid(1<<32+1).Block(32).Shared(8)), nothing.Name(), "grid 4294967297×1×1", "block 32×1×1", "8 shared bytes")
	}
	for _, c := range []struct {
		shape kiln.Shape
		want  string
	}{
		{kiln.Shape{}, "For or Grid"},
		{kiln.Grid(1), "needs a Block"},
		{kiln.For(-1), "negative"},
		{kiln.For(1).Shared(-1), "negative"},
		{kiln.For(1, 1, 1, 1), "three axes"},
		{kiln.For(1).Block(0), "threads along x"},
		{kiln.For(1).Block(1, 1, info.MaxBlock[2]+1), "threads along z"},
		{kiln.For(1).Block(info.MaxThreads, 2), "threads"},
		{kiln.Grid(1, info.MaxGrid[1]+1).Block(1), "blocks along y"},
		{kiln.For(1).Shared(info.SharedMemory + 1), fmt.Sprint(info.SharedMemory, " bytes of shared memory")},
		{one.On(t.open().Stream()), "another device"},
	} {
		t.refused(nothing.Launch(c.shape), c.want)
	}
	t.works()
}

// sumThroughShared runs a kernel of the file shared.
func sumThroughShared(k *kiln.Kernel, s *kiln.Stream, bytes int) error {
	out, err := kiln.Alloc[uint32](s, 1)
	if err != nil {
		return err
	}
	defer out.Close()
	words := bytes / 4
	if err := k.Launch(kiln.For(64).Shared(bytes).On(s), out, words); err != nil {
		return err
	}
	got, err := out.Download()
	if want := uint32(words * (words + 1) / 2); err == nil && got[0] != want {
		err = fmt.Errorf("%s with %d bytes gave %d, want %d", k.Name(), bytes, got[0], want)
	}
	return err
}

// CUDA needs an opt-in once static and dynamic memory together pass 48 KiB.
func sharedMemory(t *trial) {
	most, s := t.info.SharedMemory, t.dev.Stream()
	withStatic := t.kernel("shared", "with_static")
	check(t, sumThroughShared(withStatic, s, min(48<<10, most/2)))
	check(t, sumThroughShared(withStatic, s, 4))
	t.refused(sumThroughShared(withStatic, s, most), "the kernel declares")
	check(t, sumThroughShared(t.kernel("shared", "dynamic_only"), s, most))
}

func sharedMemoryRace(t *trial) {
	k := t.kernel("shared", "dynamic_only")
	var group errgroup.Group
	for _, bytes := range []int{4, min(64<<10, t.info.SharedMemory), min(50<<10, t.info.SharedMemory)} {
		s := t.stream()
		group.Go(func() (err error) {
			for range 10 {
				err = errors.Join(err, sumThroughShared(k, s, bytes))
			}
			return err
		})
	}
	check(t, group.Wait())
}

package drivertest

import (
	"math"
	"slices"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/driver"
)

var memoryCases = []testCase{
	{"NewIsZero", newIsZero, inAny},
	{"Views", views, inAny},
	{"ViewAtElementOne", viewAtElementOne, inEach},
	{"Reinterpret", reinterpret, inAny},
	{"LengthZero", lengthZero, inEach},
	{"Refusals", memoryRefusals, inAny},
	{"Limit", memoryLimit, inAny},
	{"DroppedUnderLimit", droppedUnderLimit, inAny},
	{"Trim", trim, inAny},
}

func (t *trial) used(want int64) {
	t.Helper()
	if got := must(t.dev.Memory())(t).Used; got != want {
		t.Errorf("%d bytes are in use, want %d", got, want)
	}
}

func newIsZero(t *trial) {
	for _, n := range []int{1, 255, 4097, 1<<20 + 3} {
		dirty := must(kiln.AllocUninitialized[byte](t.dev, n))(t)
		check(t, dirty.Fill(0xff))
		t.used(int64(n))
		check(t, dirty.Close())
		b := zeros[byte](t, n)
		if b.Len() != n || b.Pointer()%256 != 0 || b.Device() != t.dev {
			t.Errorf("%d bytes gave %d at %#x on %v", n, b.Len(), b.Pointer(), b.Device())
		}
		holds(t, b, make([]byte, n)...)
		check(t, b.Close())
	}
	t.used(0)
}

func views(t *trial) {
	b := upload(t, count[int32](0, 8)...)
	middle := must(b.Slice(2, 7))(t)
	inner := must(middle.Slice(1, 3))(t)
	if inner.Pointer() != b.Pointer()+12 || inner.Len() != 2 {
		t.Errorf("elements 3 and 4 of %#x are %d at %#x", b.Pointer(), inner.Len(), inner.Pointer())
	}
	check(t, inner.Write(t.Context(), []int32{-3, -4}))
	holds(t, middle, 2, -3, -4, 5, 6)
	holds(t, b, 0, 1, 2, -3, -4, 5, 6, 7)
	for _, r := range [][2]int{{-1, 2}, {3, 2}, {0, 6}, {6, 6}, {0, math.MaxInt}} {
		t.refused(errorOf(middle.Slice(r[0], r[1])), "out of range")
	}
	check(t, b.Close())
	t.is(errorOf(inner.Download()), kiln.ErrClosed)
	t.is(middle.Fill(0), kiln.ErrClosed)
	check(t, inner.Close())
}

func viewAtElementOne(t *trial) {
	x, y := upload(t, count[float32](0, 12)...), zeros[float32](t, 6)
	check(t, t.kernel("basic", "saxpy").Launch(kiln.For(4), 2, must(x.Slice(1, 5))(t), must(y.Slice(1, 5))(t), 4))
	holds(t, y, 0, 2, 4, 6, 8, 0)

	quads, sums := t.kernel("basic", "sum_quads"), zeros[float32](t, 2)
	if err := quads.Launch(kiln.For(2), must(x.Slice(1, 9))(t), sums, 2); t.language == driver.CUDA {
		t.refused(err, "float4", "multiple of 16")
	} else { // Go aligns an array as its element.
		check(t, err)
		holds(t, sums, 1+2+3+4, 5+6+7+8)
	}
	check(t, quads.Launch(kiln.For(2), must(x.Slice(4, 12))(t), sums, 2))
	holds(t, sums, 4+5+6+7, 8+9+10+11)
}

func reinterpret(t *trial) {
	b := upload[float32](t, 1, -2, 3, 4)
	bits := must(kiln.Reinterpret[uint32](b))(t)
	check(t, must(bits.Slice(2, 3))(t).Fill(math.Float32bits(0.5)))
	holds(t, must(kiln.Reinterpret[complex64](b))(t), 1-2i, 0.5+4i)
	raw := must(kiln.Reinterpret[byte](b))(t)
	holds(t, must(raw.Slice(4, 8))(t), 0, 0, 0, 0xc0)
	t.refused(errorOf(kiln.Reinterpret[[3]float32](b)), "not a whole number")
	t.refused(errorOf(kiln.Reinterpret[int32](must(raw.Slice(1, 5))(t))), "multiple of 4")
	t.refused(errorOf(kiln.Reinterpret[*int](b)), "Go memory")
}

func lengthZero(t *trial) {
	pinned := must(kiln.AllocPinned[int32](t.dev, 0))(t)
	for _, b := range []*kiln.Buffer[int32]{zeros[int32](t, 0), upload[int32](t), must(zeros[int32](t, 3).Slice(3, 3))(t)} {
		check(t, b.Fill(1))
		check(t, b.Write(t.Context(), nil))
		check(t, kiln.Copy(b, zeros[int32](t, 0)))
		check(t, kiln.Copy(pinned, b))
		check(t, t.kernel("basic", "add").Launch(kiln.For(b.Len()), b, 1, 0))
		holds(t, b)
		check(t, b.Close())
	}
	equal(t, pinned.Values(), nil)
	t.used(0)
}

func memoryRefusals(t *trial) {
	t.refused(errorOf(kiln.Alloc[int32](t.dev, -1)), "negative")
	t.refused(errorOf(kiln.Alloc[string](t.dev, 1)), "string", "Go memory")
	t.refused(errorOf(kiln.AllocPinned[[]byte](t.dev, 1)), "Go memory")
	t.is(errorOf(kiln.Alloc[int64](t.dev, math.MaxInt)), kiln.ErrOutOfMemory)
	t.is(errorOf(kiln.Alloc[byte](t.dev, int(t.info.Memory)+1)), kiln.ErrOutOfMemory)
	t.is(errorOf(kiln.AllocPinned[byte](t.dev, math.MaxInt)), kiln.ErrOutOfMemory)
	b := upload[int32](t, 1, 2, 3)
	t.refused(b.Write(t.Context(), make([]int32, 4)), "source has 4", "destination has 3")
	t.refused(b.Read(t.Context(), make([]int32, 2)), "source has 3", "destination has 2")
	t.refused(kiln.Copy(b, zeros[int32](t, 1)), "source has 1")
	holds(t, b, 1, 2, 3)
	t.works()
}

func memoryLimit(t *trial) {
	const limit = 1 << 20
	t.dev = t.open(kiln.WithMemoryLimit(limit))
	t.is(errorOf(kiln.Alloc[byte](t.dev, limit+1)), kiln.ErrOutOfMemory)
	most, rest := zeros[byte](t, limit-2), upload[byte](t, 1, 2)
	err := errorOf(kiln.Alloc[byte](t.dev, 1))
	t.is(err, kiln.ErrOutOfMemory)
	t.refused(err, "limit")
	check(t, t.dev.Check(t.Context()))
	t.used(limit)
	check(t, most.Close())
	t.works()
	holds(t, rest, 1, 2)
}

// The Go heap is too idle for a collection to start by itself.
func droppedUnderLimit(t *trial) {
	t.dev = t.open(kiln.WithMemoryLimit(10 << 20))
	kept := upload[int32](t, 1, 2, 3)
	for range 100 {
		zeros[byte](t, 1<<20)
	}
	holds(t, kept, 1, 2, 3)
}

func trim(t *trial) {
	t.needGPU()
	const size = 256 << 20
	kept := upload(t, slices.Repeat([]int32{7}, 1000)...)
	b := zeros[byte](t, size)
	check(t, t.dev.Wait(t.Context()))
	before := must(t.dev.Memory())(t).Free
	check(t, b.Close())
	check(t, t.dev.Trim(t.Context()))
	// A pool gives back whole blocks, and kept shares one.
	if gain := must(t.dev.Memory())(t).Free - before; gain < size/2 {
		t.Errorf("closing %d bytes and trimming freed %d", size, gain)
	}
	holds(t, kept, slices.Repeat([]int32{7}, 1000)...)
}

package drivertest

import (
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/gpu"
)

var copyCases = []testCase{
	{"RoundTrips", roundTrips, inAny},
	{"SliceIsFreeAfterWrite", sliceIsFreeAfterWrite, inEach},
	{"Overlap", copyOverlap, inAny},
	{"Pinned", copyPinned, inEach},
	{"Fill", fill, inAny},
}

func noise(n int) []byte {
	data := make([]byte, n)
	rand.NewChaCha8([32]byte{byte(n)}).Read(data) //nolint:errcheck // It never fails.
	return data
}

// The sizes lie on each side of those at which a copy is staged in another way.
func roundTrips(t *trial) {
	for _, n := range []int{1, 8 << 10, 8<<10 + 1, 512 << 10, 1<<20 + 1, 8<<20 - 1, 8 << 20, 70<<20 + 3} {
		data := noise(n)
		from, padded := upload(t, data...), zeros[byte](t, n+2)
		to := must(padded.Slice(1, n+1))(t)
		check(t, kiln.Copy(to, from))
		check(t, from.Close())
		holds(t, padded, slices.Concat([]byte{0}, data, []byte{0})...)
		check(t, padded.Close())
	}
}

func sliceIsFreeAfterWrite(t *trial) {
	slow := t.kernel("basic", "copy_late")
	for _, n := range []int{100, 5 << 20} {
		b, data := zeros[byte](t, n), noise(n)
		check(t, slow.Launch(one, nil, nil, 0, moment))
		check(t, b.Write(t.Context(), data))
		clear(data)
		runtime.GC()
		holds(t, b, noise(n)...)
	}
}

func copyOverlap(t *trial) {
	const n = 100_000
	for _, c := range []struct{ to, from, n int }{{0, 1, n - 1}, {1, 0, n - 1}, {5, 5, 100}, {0, n / 2, n / 2}} {
		want := count[int32](0, n)
		b := upload(t, want...)
		check(t, kiln.Copy(must(b.Slice(c.to, c.to+c.n))(t), must(b.Slice(c.from, c.from+c.n))(t)))
		copy(want[c.to:c.to+c.n], want[c.from:])
		holds(t, b, want...)
		check(t, b.Close())
	}
	t.used(0)
}

func copyPinned(t *trial) {
	const n = 3000
	in, out := must(kiln.AllocPinned[int32](t.dev, n))(t), must(kiln.AllocPinned[int32](t.dev, n+1))(t)
	equal(t, in.Values(), make([]int32, n))
	copy(in.Values(), count[int32](0, n))

	a, b := zeros[int32](t, n), zeros[int32](t, n)
	check(t, kiln.Copy(a.On(t.stream()), in))
	check(t, in.Close())
	check(t, t.kernel("basic", "copy_late").Launch(one, b, a, n, moment))
	check(t, kiln.Copy(must(out.Slice(1, n+1))(t), b.On(t.stream())))
	check(t, out.Wait(t.Context()))
	equal(t, out.Values(), append([]int32{0}, count[int32](0, n)...))

	equal(t, in.Values(), count[int32](0, n))
	t.is(kiln.Copy(a, in), kiln.ErrClosed)
	t.refused(kiln.Copy(out, out), "host memory")
}

func fill(t *trial) {
	fillWith(t, byte(0xab))
	fillWith(t, true)
	fillWith(t, gpu.ToFloat16(1.5))
	fillWith(t, float32(-2.5))
	fillWith(t, int32(-1))
	fillWith(t, 0.1)
	fillWith(t, int64(0x00010002_00010002))
	fillWith(t, 1+2i)
	fillWith(t, [3]byte{1, 2, 3})
	fillWith(t, [4]byte{1, 2, 3, 4})
	fillWith(t, struct {
		A int8
		B float64
	}{1, 2})
}

// fillWith fills all but the ends of a buffer.
func fillWith[T comparable](t *trial, value T) {
	for _, n := range []int{1, 7, 100_003} {
		b, want := zeros[T](t, n+2), make([]T, n+2)
		check(t, must(b.Slice(1, n+1))(t).Fill(value))
		copy(want[1:], slices.Repeat([]T{value}, n))
		holds(t, b, want...)
	}
}

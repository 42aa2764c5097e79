package drivertest

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kiln/kiln"
)

var streamCases = []testCase{
	{"Trace", traced, inEach},
	{"ReadAfterWrite", readAfterWrite, inEach},
	{"WriteAfterRead", writeAfterRead, inEach},
	{"WriteAfterWrite", writeAfterWrite, inEach},
	{"Events", eventsOrder, inEach},
	{"Timing", timing, inEach},
	{"Deadlines", deadlines, inEach},
	{"FreeWaits", freeWaits, inEach},
	{"Close", streamClose, inEach},
	{"Goroutines", goroutines, inEach},
}

func readAfterWrite(t *trial) {
	late := t.kernel("basic", "copy_late")
	a, b, c := upload[int32](t, 1, 2), zeros[int32](t, 2), zeros[int32](t, 2)
	check(t, late.Launch(one.On(t.stream()), b, a, 2, moment))
	check(t, late.Launch(one.On(t.stream()), c, b, 2, moment/2))
	holds(t, c, 1, 2)
}

func writeAfterRead(t *trial) {
	late := t.kernel("basic", "copy_late")
	for _, write := range []func(b *kiln.Buffer[int32]) error{
		func(b *kiln.Buffer[int32]) error { return b.Fill(9) },
		func(b *kiln.Buffer[int32]) error { return b.Write(t.Context(), []int32{9}) },
		func(b *kiln.Buffer[int32]) error { return kiln.Copy(b, upload[int32](t, 9)) },
		func(b *kiln.Buffer[int32]) error { return late.Launch(one, b, upload[int32](t, 9), 1, 0) },
	} {
		from, first, second := upload[int32](t, 1), zeros[int32](t, 1), zeros[int32](t, 1)
		check(t, late.Launch(one.On(t.stream()), first, from, 1, moment))
		check(t, late.Launch(one.On(t.stream()), second, from, 1, moment/4))
		check(t, write(from))
		holds(t, from, 9)
		holds(t, first, 1)
		holds(t, second, 1)
	}
}

func writeAfterWrite(t *trial) {
	b := zeros[int32](t, 2)
	check(t, t.kernel("basic", "copy_late").Launch(one.On(t.stream()), b, upload[int32](t, 1, 2), 2, moment))
	check(t, must(b.Slice(1, 2))(t).On(t.stream()).Fill(9))
	check(t, t.dev.Wait(t.Context()))
	holds(t, b, 1, 9)
}

// Unordered streams fill the halves of a buffer, and only events order a third after them.
func eventsOrder(t *trial) {
	late := t.kernel("basic", "copy_late")
	halves, result, last := zeros[int32](t, 2), zeros[int32](t, 2), t.stream(kiln.Unordered())
	for i := range 2 {
		s := t.stream(kiln.Unordered())
		check(t, late.Launch(one.On(s), must(halves.Slice(i, i+1))(t), upload(t, int32(i+5)), 1, moment))
		check(t, last.After(must(s.Record())(t)))
	}
	check(t, late.Launch(one.On(last), result, halves, 2, 0))
	holds(t, result, 5, 6)

	t.refused(last.After(nil), "nil")
	t.refused(last.After(must(t.open().Stream().Record())(t)), "another device")
}

func timing(t *trial) {
	late, s := t.kernel("basic", "copy_late"), t.stream()
	check(t, late.Launch(one.On(s), nil, nil, 0, 0))
	began := time.Now()
	start := must(s.Record())(t)
	check(t, late.Launch(one.On(s), nil, nil, 0, moment))
	end := must(s.Record())(t)
	elapsed := must(end.Since(t.Context(), start))(t)
	// No clock ticks at 10 GHz, and the device's time lies within the host's.
	if wall := time.Since(began); elapsed < moment/10 || elapsed > wall+wall/10 {
		t.Errorf("%d ticks took %v by the events, and %v by the host", moment, elapsed, wall)
	}
}

func deadlines(t *trial) {
	late := t.kernel("basic", "copy_late")
	b, pinned := zeros[int32](t, 2), must(kiln.AllocPinned[int32](t.dev, 2))(t)
	check(t, late.Launch(one, b, upload[int32](t, 1, 2), 2, while))
	check(t, kiln.Copy(pinned, b))
	end, dst := must(t.dev.Stream().Record())(t), []int32{-1, -1}
	for i, wait := range []func(context.Context) error{
		func(ctx context.Context) error { return b.Read(ctx, dst) },
		t.dev.Wait, t.dev.Stream().Wait, end.Wait, pinned.Wait, t.dev.Trim,
		func(ctx context.Context) error { return errorOf(end.Since(ctx, end)) },
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Millisecond)
		err := wait(ctx)
		cancel()
		if must(end.Done())(t) {
			t.Skipf("the kernel had ended by the end of wait %d, as it does where calls are synchronous", i)
		}
		t.is(err, context.DeadlineExceeded)
	}
	check(t, t.dev.Wait(t.Context()))
	equal(t, dst, []int32{-1, -1})
	holds(t, b, 1, 2)
}

// If the free did not wait, the next allocation would get the memory and overwrite it.
func freeWaits(t *trial) {
	const n = 1000
	late := t.kernel("basic", "copy_late")
	for _, end := range []func(b *kiln.Buffer[int32]) error{
		(*kiln.Buffer[int32]).Close,
		func(*kiln.Buffer[int32]) error { runtime.GC(); time.Sleep(time.Millisecond); return nil },
	} {
		for _, s := range []*kiln.Stream{t.stream(), t.stream(kiln.Unordered())} {
			from, to := upload(t, count[int32](1, n)...), zeros[int32](t, n)
			check(t, late.Launch(one.On(s), to, from, n, moment))
			check(t, end(from))
			for range 4 {
				check(t, zeros[int32](t, n).Fill(-1))
			}
			holds(t, to, count[int32](1, n)...)
		}
	}
}

func streamClose(t *trial) {
	late, s := t.kernel("basic", "copy_late"), t.stream()
	b := must(kiln.Alloc[int32](s, 2))(t)
	check(t, late.Launch(one.On(s), b, upload[int32](t, 1, 2), 2, moment))
	end := must(s.Record())(t)
	check(t, s.Close())
	if !must(end.Done())(t) {
		t.Error("Close returned before the stream's work was done")
	}
	holds(t, b, 1, 2)
	check(t, b.Close())
	t.is(late.Launch(one.On(s), nil, nil, 0, 0), kiln.ErrClosed)
	t.is(errorOf(kiln.Alloc[int32](s, 1)), kiln.ErrClosed)
	t.is(s.Wait(t.Context()), kiln.ErrClosed)
	check(t, s.Close())
	t.refused(t.dev.Stream().Close(), "closed with the device")
}

// Goroutines move between threads, and add to one buffer from streams of their own.
func goroutines(t *trial) {
	const workers, rounds, n = 16, 25, 300
	add, total := t.kernel("basic", "add"), zeros[int32](t, n)
	round := func(s *kiln.Stream, amount int) error {
		own, err := kiln.Upload(s, count[int32](0, n))
		if err != nil {
			return err
		}
		defer own.Close()
		runtime.Gosched()
		shape := kiln.For(n).On(s)
		if err := errors.Join(add.Launch(shape, own, amount, n), add.Launch(shape, total, 1, n)); err != nil {
			return err
		}
		got, err := own.Download()
		if err == nil && !slices.Equal(got, count[int32](amount, n)) {
			err = errors.New("a goroutine's own buffer is wrong")
		}
		return err
	}
	var group errgroup.Group
	for w := range workers {
		s := t.stream()
		group.Go(func() (err error) {
			for r := 0; r < rounds && err == nil; r++ {
				err = round(s, w*rounds+r)
			}
			return errors.Join(err, s.Close())
		})
	}
	check(t, group.Wait())
	holds(t, total, slices.Repeat([]int32{workers * rounds}, n)...)
}

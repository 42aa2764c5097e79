package kiln_test

import (
	"bytes"
	"context"
	"io"
	"runtime/pprof"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/fakecuda"
)

var rigWaitModes = map[string]kiln.WaitMode{"auto": kiln.WaitAuto, "spin": kiln.WaitSpin, "yield": kiln.WaitYield, "block": kiln.WaitBlock}

func TestFakeCancellation(t *testing.T) {
	for name, mode := range rigWaitModes {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, kiln.WithWait(mode))
			small, large := r.ints(1), r.bytes(r.dev, 9<<20)
			release := r.block(r.dev.Stream())
			event, err := r.dev.Stream().Record()
			r.ok(err)
			one, many := []int32{-1}, bytes.Repeat([]byte{1}, large.Len())
			for _, wait := range []func(context.Context) error{
				r.dev.Wait, r.dev.Stream().Wait, r.dev.Trim, event.Wait,
				func(ctx context.Context) error { return small.Read(ctx, one) },
				func(ctx context.Context) error { return large.Read(ctx, many) },
			} {
				r.is(wait(r.brief()), context.DeadlineExceeded)
				ended, cancel := context.WithCancel(t.Context())
				cancel()
				r.is(wait(ended), context.Canceled)
			}
			// The abandoned reads still have copies queued, into memory that this must not be given.
			other := r.stream()
			fresh, err := kiln.Upload(other, []int32{6})
			r.ok(err)
			r.holds(fresh, 6)
			r.ok(r.dev.Check(t.Context()))

			release()
			r.ok(r.dev.Wait(t.Context()))
			if one[0] != -1 || slices.Contains(many, 0) {
				t.Error("a slice was written after its Read had returned")
			}
			r.holds(small, 1)
		})
	}
}

func TestFakeWaitModesUseTheDriverAsNamed(t *testing.T) {
	for name, mode := range rigWaitModes {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, kiln.WithWait(mode))
			time.AfterFunc(100*time.Millisecond, r.block(r.dev.Stream()))
			r.ok(r.dev.Stream().Wait(t.Context()))
			polls, slept := fakecuda.Calls("cuEventQuery"), fakecuda.Calls("cuEventSynchronize") > 0
			if slept != (mode == kiln.WaitAuto || mode == kiln.WaitBlock) || mode == kiln.WaitBlock && polls > 1 {
				t.Errorf("%d polls; slept: %v", polls, slept)
			}
		})
	}
}

func TestFakeWaitersHoldFewThreads(t *testing.T) {
	for name, mode := range rigWaitModes {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, kiln.WithWait(mode))
			b, threads := r.ints(3), pprof.Lookup("threadcreate")
			release := r.block(r.dev.Stream())
			before, records := threads.Count(), fakecuda.Calls("cuEventRecord")
			var group sync.WaitGroup
			var returned atomic.Int32
			for i := range 200 {
				group.Go(func() {
					defer returned.Add(1)
					switch i % 3 {
					case 0:
						r.holds(b, 3)
					case 1:
						r.is(r.dev.Stream().Wait(context.Background()), nil)
					default:
						r.is(r.dev.Stream().Wait(t.Context()), nil)
					}
				})
			}
			for fakecuda.Calls("cuEventRecord") < records+200 {
				time.Sleep(time.Millisecond)
			}
			time.Sleep(50 * time.Millisecond)
			if made, asleep := threads.Count()-before, fakecuda.Calls("cuEventSynchronize"); made > 40 || asleep > 16 || returned.Load() > 0 {
				t.Errorf("%d new threads, %d asleep in the driver, and %d waits returned early", made, asleep, returned.Load())
			}
			release()
			group.Wait()
		})
	}
}

func TestFakeWriteWaitsOnlyPastItsBacklog(t *testing.T) {
	r := newRig(t)
	b, data := r.bytes(r.dev, 24<<20), bytes.Repeat([]byte{1}, 24<<20)
	release := r.block(r.dev.Stream())
	r.ok(b.Write(t.Context(), data))
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	r.is(r.bytes(r.dev, 200<<20).Write(ctx, make([]byte, 200<<20)), context.DeadlineExceeded)
	if pinned := fakecuda.Calls("cuMemHostRegister"); pinned > 40 {
		t.Errorf("a stream that does not run took %d chunks", pinned)
	}
	release()
	if got, err := b.Download(); err != nil || !bytes.Equal(got, data) {
		t.Errorf("the first write was lost (%v)", err)
	}
}

// A driver holds up the launch that finds its stream full, and with it every call that needs the stream.
func TestFakeCancellationBehindAFullStream(t *testing.T) {
	r := newRig(t)
	a, b, other := r.ints(0), r.ints(0), r.stream()
	idle := r.kernel("rig_mix")
	for range 1000 {
		r.mix(nil, a, a)
	}
	release := r.stall("cuLaunchKernel")
	var group sync.WaitGroup
	group.Go(func() { r.is(idle.Launch(oneThread, a, a, 0, 0), nil) })
	r.eventually("the launch stalls", func() bool { return fakecuda.Calls("cuLaunchKernel") > 1000 })

	r.is(r.dev.Wait(r.brief()), context.DeadlineExceeded)
	r.is(r.dev.Stream().Wait(r.brief()), context.DeadlineExceeded)
	r.is(a.On(other).Read(r.brief(), []int32{0}), context.DeadlineExceeded)
	r.is(b.Write(r.brief(), []int32{1}), context.DeadlineExceeded)
	release()
	group.Wait()
	// The write gave up before it was queued, so it must not land after later work.
	r.collect()
	r.holds(b, 0)
}

func TestFakeClosingManyThingsHoldsFewThreads(t *testing.T) {
	const things, most = 100, 16
	stream := func(r *rig) io.Closer {
		s := r.stream()
		r.ok(r.bytes(s, 64).Close())
		return s
	}
	for symbol, create := range map[string]func(*rig) io.Closer{
		"cuMemHostUnregister": func(r *rig) io.Closer { return must(kiln.AllocPinned[byte](r.dev, 64)) },
		"cuMemFreeAsync":      stream,
		"cuEventRecord":       stream,
		"cuEventSynchronize":  stream,
		"cuStreamDestroy":     stream,
	} {
		t.Run(symbol, func(t *testing.T) {
			r := newRig(t)
			var all []io.Closer
			for range things {
				all = append(all, create(r))
			}
			before, release := fakecuda.Calls(symbol), r.stall(symbol)
			var group errgroup.Group
			for _, thing := range all {
				group.Go(thing.Close)
			}
			r.soon("one is in the driver", func() bool { return fakecuda.Calls(symbol) > before })
			time.Sleep(50 * time.Millisecond)
			// A stream's end may be awaited in the driver too.
			if held := fakecuda.Calls(symbol) - before; held > 2*most {
				t.Errorf("%d threads are in the driver", held)
			}
			release()
			r.ok(group.Wait())
		})
	}
}

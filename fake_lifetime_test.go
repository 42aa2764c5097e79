package kiln_test

import (
	"context"
	"errors"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
	"time"
	"weak"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/fakecuda"
)

func TestFakeGarbageIsReleased(t *testing.T) {
	r := newRig(t)
	r.holds(r.ints(1), 1)
	r.eventually("the first buffer is freed", func() bool { return r.used() == 0 })
	before := fakecuda.Live()
	for range 10 {
		s := r.stream()
		r.bytes(s, 100)
		r.ok(second(kiln.AllocPinned[int32](s, 100)))
		r.ok(r.kernelOf(r.compile(r.dev, rigStateSource), "").Launch(oneThread.On(s)))
		r.ok(r.dev.Check(t.Context()))
	}
	r.eventually("only events are left", func() bool {
		live := fakecuda.Live()
		live.Events = before.Events
		return live == before
	})
}

func TestFakeEventsAreReused(t *testing.T) {
	r := newRig(t)
	for range 20 {
		for range 50 {
			r.ok(second(r.dev.Stream().Record()))
			r.ok(r.dev.Stream().Wait(t.Context()))
		}
		r.collect()
	}
	if n := fakecuda.Calls("cuEventCreate"); n > 300 {
		t.Errorf("1000 events and waits made %d native events", n)
	}
}

func TestFakeViewsAndKernelsKeepTheirOwners(t *testing.T) {
	r := newRig(t)
	view, err := r.ints(1, 2, 3).Slice(1, 3)
	r.ok(err)
	view = view.On(r.stream())
	count := r.kernelOf(r.compile(r.dev, rigStateSource), "")
	calls, err := kiln.Variable[int32](r.compile(r.dev, rigStateSource), "rig_calls")
	r.ok(err)
	r.collect()
	r.holds(view, 2, 3)
	r.ok(count.Launch(oneThread))
	r.holds(calls, 0)
}

// The fake poisons the context if queued work meets unloaded code or unpinned memory.
func TestFakeReleaseWaitsForQueuedWork(t *testing.T) {
	r := newRig(t)
	s, b := r.stream(), r.ints(0)
	r.holds(b, 0)
	release := r.block(s)
	before := fakecuda.Live()
	for _, closed := range []bool{true, false} {
		m := r.compile(r.dev, rigStateSource)
		pinned, err := kiln.AllocPinned[int32](s, 1)
		r.ok(err)
		pinned.Values()[0] = 9
		r.ok(r.kernelOf(m, "").Launch(oneThread.On(s)))
		r.ok(kiln.Copy(b.On(s), pinned))
		if closed {
			r.ok(errors.Join(m.Close(), pinned.Close()))
		}
	}
	r.collect()
	if live := fakecuda.Live(); live.Modules != before.Modules+2 || live.Registered != before.Registered+2 {
		t.Errorf("with work queued there is %+v, from %+v", live, before)
	}
	release()
	r.holds(b, 9)
	r.eventually("both are released", func() bool {
		live := fakecuda.Live()
		return live.Modules == before.Modules && live.Registered == before.Registered
	})
}

func TestFakeCloseWhileChoosingABlock(t *testing.T) {
	r := newRig(t)
	m := r.compile(r.dev, rigStateSource)
	k, release := r.kernelOf(m, ""), r.stall("cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags")
	var group sync.WaitGroup
	group.Go(func() {
		if err := k.Launch(kiln.For(1)); err != nil {
			r.is(err, kiln.ErrClosed)
		}
	})
	r.eventually("the launch stalls", func() bool { return fakecuda.Calls("cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags") > 0 })
	group.Go(func() { r.is(m.Close(), nil) })
	r.collect()
	release()
	group.Wait()
}

func TestFakeShutdownGoesOnInTheBackground(t *testing.T) {
	r := newRig(t)
	b := r.ints(4)
	result, err := kiln.AllocPinned[int32](r.dev, 1)
	r.ok(err)
	release := r.block(r.dev.Stream())
	r.ok(kiln.Copy(result, b))
	copies := fakecuda.Calls("cuMemcpyDtoHAsync")
	var group sync.WaitGroup
	group.Go(func() { r.holds(b, 4) })
	r.eventually("the download is queued", func() bool { return fakecuda.Calls("cuMemcpyDtoHAsync") > copies })

	r.is(r.dev.Shutdown(r.brief()), context.DeadlineExceeded)
	r.is(b.Fill(0), kiln.ErrClosed)
	release()
	group.Wait()
	r.eventually("the context is released", func() bool { return fakecuda.Calls("cuDevicePrimaryCtxRelease") == 1 })
	r.ok(r.dev.Close())
	if got := result.Values()[0]; got != 4 {
		t.Errorf("the queued copy gave %d", got)
	}
}

// Whatever is running when things are closed either works or gets ErrClosed.
func TestFakeCloseUnderLoad(t *testing.T) {
	r := newRig(t)
	for round := range 20 {
		r.dev = r.open("cuda:0")
		r.module = r.compile(r.dev, rigSource)
		dev, mix, shared, s := r.dev, r.kernel("rig_mix"), r.ints(1), r.stream()
		var group sync.WaitGroup
		for _, work := range []func() error{
			func() error { return mix.Launch(oneThread.On(s), shared, shared, 1, 0) },
			func() error { return errors.Join(mix.Launch(oneThread, shared, shared, 1, 0), dev.Wait(t.Context())) },
			func() error { return second(shared.On(s).Download()) },
			func() error { return second(kiln.Upload(s, make([]byte, 100_000))) },
			func() error { return second(kiln.AllocPinned[byte](dev, 10)) },
			func() error { return second(s.Record()) },
			func() error { return second(dev.Compile(t.Context(), kiln.Text("rig.cu", rigStateSource))) },
			func() error { return errors.Join(dev.Check(t.Context()), dev.Trim(t.Context())) },
			func() error {
				return s.Do(func(handle uintptr) error {
					fakecuda.Call("cuStreamQuery", handle)
					return nil
				})
			},
		} {
			group.Go(func() {
				var err error
				for ; err == nil; runtime.Gosched() {
					err = work()
				}
				r.is(err, kiln.ErrClosed)
			})
		}
		for _, end := range []func() error{s.Close, shared.Close, dev.Close}[round%3:] {
			time.Sleep(2 * time.Millisecond)
			r.is(end(), nil)
		}
		group.Wait()
	}
}

func TestFakeClosedDeviceIsCollected(t *testing.T) {
	r := newRig(t)
	dev, err := kiln.Open(kiln.Named("cuda:1"))
	r.ok(err)
	r.ok(second(kiln.Upload(dev, []int32{1})))
	r.ok(dev.Check(t.Context()))
	r.ok(dev.Close())
	gone := weak.Make(dev)
	for start := time.Now(); gone.Value() != nil; r.collect() {
		if time.Since(start) > 10*time.Second {
			t.Fatal("a closed Device stays in memory")
		}
	}
}

func TestFakeDroppedStreamsDoNotPileUp(t *testing.T) {
	const most = 200
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	r := newRig(t)
	for range 10 * most {
		r.stream()
	}
	r.soon("most streams are closed", func() bool { return fakecuda.Live().Streams <= most })
}

func TestFakeGraphsHoldNoStreams(t *testing.T) {
	r := newRig(t)
	x, before := r.ints(1), fakecuda.Live()
	for range 20 {
		g := must(kiln.Record(r.dev, func(s *kiln.Stream) error { return x.On(s).Fill(2) }))
		defer g.Close()
		r.ok(g.Replay(r.dev))
	}
	if live := fakecuda.Live(); live.Streams > before.Streams+1 || live.Graphs < before.Graphs+20 {
		t.Errorf("20 graphs took the driver from %+v to %+v", before, live)
	}
	r.holds(x, 2)
}

func TestFakeDroppedSparesAndModulesDoNotPileUp(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	r := newRig(t)
	for range 100 {
		r.ok(must(kiln.AllocUninitialized[byte](r.stream(), 4<<20)).Close())
	}
	r.soon("most spares are freed", func() bool { return fakecuda.Live().Bytes < 160<<20 })
	program := r.compile(r.dev, rigStateSource).Program()
	for range 600 {
		must(r.dev.Load(program))
	}
	r.soon("most modules are unloaded", func() bool { return fakecuda.Live().Modules < 400 })
}

// A collection is due, and its sweep would free a buffer on the stream that is stuck.
func TestFakeCheckWaitsForNoSweep(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	r := newRig(t)
	s, x, mix := r.stream(), r.ints(1), r.kernel("rig_mix")
	r.bytes(s, 16)
	finish := r.stuckLaunch(func() error { return mix.Launch(oneThread.On(s), x, x, 0, 0) })
	defer must(kiln.AllocPinned[byte](r.dev, 65<<20)).Close()
	before := collections()
	if r.ok(r.dev.Check(t.Context())); collections() > before {
		t.Error("the check started a collection")
	}
	r.ok(finish())
}

func TestFakeStreamsAndGraphsMakeRoom(t *testing.T) {
	const outOfMemory = 2
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	r := newRig(t)
	x := r.ints(1)
	g := must(kiln.Record(r.dev, func(s *kiln.Stream) error { return x.On(s).Fill(2) }))
	for symbol, call := range map[string]func() error{
		"cuStreamCreate":              func() error { return second(r.dev.NewStream()) },
		"cuGraphInstantiateWithFlags": func() error { return g.Replay(r.dev) },
	} {
		r.bytes(r.dev, 1<<20)
		fakecuda.FailAfter(symbol, outOfMemory, 0, 3)
		if r.ok(call()); r.used() >= 1<<20 {
			t.Errorf("the dropped buffer is still there, after %s found no memory", symbol)
		}
	}
	r.holds(x, 2)
}

func TestFakeAReplayThatMakesRoomRunsNoStepTwice(t *testing.T) {
	const outOfMemory = 2
	r := newRig(t)
	x, one := r.ints(0), r.ints(1)
	// The first refuses to be captured, so that the steps are queued one by one.
	results := []error{errors.ErrUnsupported, kiln.ErrOutOfMemory, nil}
	g := must(kiln.Record(r.dev, func(s *kiln.Stream) error {
		r.mix(s, x, one)
		return s.Do(func(uintptr) (err error) {
			err, results = results[0], results[1:]
			return err
		})
	}))
	fakecuda.Fail("cuStreamCreate", outOfMemory)
	if err := g.Replay(r.dev); !errors.Is(err, kiln.ErrOutOfMemory) {
		t.Errorf("got %v", err)
	}
	r.holds(x, 1)
}

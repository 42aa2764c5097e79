package kiln_test

import (
	"errors"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/fakecuda"
)

// Values of CUresult.
const (
	cuOutOfMemory    = 2
	cuIllegalAddress = 700
	cuUnknown        = 999
)

func (r *rig) used() int64 {
	r.Helper()
	stats, err := r.dev.Memory()
	r.ok(err)
	return stats.Used
}

func TestFakePoisonKeepsItsFirstCause(t *testing.T) {
	r := newRig(t)
	r.poisoned = true
	b, idle := r.ints(1), r.kernel("rig_idle")
	healthy := r.open("cuda:1")
	safe, err := kiln.Upload(healthy, []int32{8})
	r.ok(err)
	r.ok(r.kernel("rig_mix").Launch(oneThread, kiln.Pointer(8), b, 0, 0))
	r.eventually("the kernel faults", func() bool { return fakecuda.Complaints() != "" })

	// The launch that meets the fault is not its cause, and copying from a poisoned device poisons no other.
	first := idle.Launch(oneThread, 0, nil, nil, 0)
	r.says(first, "ILLEGAL_ADDRESS", "the last kernel queued was rig_mix", "permanent")
	for _, later := range []error{
		b.Fill(0), second(b.Download()), kiln.Copy(safe, b), second(r.dev.NewStream()), second(r.dev.Load(r.module.Program())),
		r.dev.Wait(t.Context()), r.dev.Check(t.Context()), r.dev.Close(),
	} {
		r.is(later, kiln.ErrPoisoned)
		r.is(later, errors.Unwrap(first))
	}
	r.ok(healthy.Check(t.Context()))
	r.holds(safe, 8)
}

func TestFakeCheckFindsAnotherLibrarysFault(t *testing.T) {
	r := newRig(t)
	r.poisoned = true
	r.ok(r.dev.Check(t.Context()))
	fakecuda.Poison(0, cuIllegalAddress)
	r.is(r.dev.Check(t.Context()), kiln.ErrPoisoned)
}

func TestFakePoisonWakesWaiters(t *testing.T) {
	r := newRig(t)
	r.poisoned = true
	b := r.bytes(r.dev, 4<<20)
	r.block(r.dev.Stream())
	var group sync.WaitGroup
	for range 30 {
		group.Go(func() { r.is(second(b.Download()), kiln.ErrPoisoned) })
	}
	r.eventually("the downloads wait", func() bool { return fakecuda.Calls("cuMemcpyDtoHAsync") >= 30 })
	fakecuda.Poison(0, cuIllegalAddress)
	group.Wait()
}

// Each call of each function fails in turn. The error comes back, the next try works, and nothing leaks.
func TestFakeEveryDriverCallFails(t *testing.T) {
	r := newRig(t)
	program := r.module.Program()
	job := func(dev *kiln.Device) error {
		m, err := dev.Load(program)
		if err != nil {
			return err
		}
		mix, mixErr := m.Kernel("rig_mix")
		s, streamErr := dev.NewStream()
		from, fromErr := kiln.Upload(dev, []int32{5})
		to, toErr := kiln.Alloc[int32](dev, 1)
		if err := errors.Join(mixErr, streamErr, fromErr, toErr); err != nil {
			return err
		}
		if err := mix.Launch(kiln.For(1).Block(1).Shared(60<<10).On(s), to, from, 1, 0); err != nil {
			return err
		}
		got, err := to.Download()
		if err == nil && got[0] != 6 {
			t.Errorf("the job gave %d", got[0])
		}
		return errors.Join(err, second(s.Record()), dev.Trim(t.Context()))
	}
	for _, symbol := range []string{
		"cuDevicePrimaryCtxRetain", "cuMemPoolCreate", "cuStreamCreate", "cuLibraryLoadData", "cuLibraryGetKernel",
		"cuMemAllocFromPoolAsync", "cuMemsetD8Async", "cuMemHostRegister", "cuMemcpyHtoDAsync", "cuMemcpyDtoHAsync", "cuEventCreate",
		"cuEventRecord", "cuStreamWaitEvent", "cuKernelSetAttribute", "cuLaunchKernel", "cuMemPoolTrimTo",
	} {
		for skip := 0; ; skip++ {
			before, calls := fakecuda.Live(), fakecuda.Calls(symbol)
			fakecuda.FailAfter(symbol, cuUnknown, skip, 1)
			dev, err := kiln.Open(kiln.Named("cuda:0"))
			if err == nil {
				err = job(dev)
			}
			fakecuda.FailAfter(symbol, 0, 0, 0)
			failed := fakecuda.Calls(symbol)-calls > skip
			if dev != nil {
				r.ok(errors.Join(job(dev), dev.Close()))
			}
			if after := fakecuda.Live(); after != before {
				t.Fatalf("a failure of %s after %d calls left %+v, from %+v", symbol, skip, after, before)
			}
			if !failed && skip > 0 {
				r.ok(err)
				break
			}
			r.says(err, symbol, "999")
		}
	}
}

func TestFakeLaunchErrorNamesTheShape(t *testing.T) {
	r := newRig(t)
	fakecuda.Fail("cuLaunchKernel", 701)
	err := r.kernel("rig_idle").Launch(kiln.For(1000).Shared(16), 0, nil, nil, 0)
	r.says(err, "rig_idle", "grid 4×1×1", "block 256×1×1", "16 shared bytes", "OUT_OF_RESOURCES")
	r.ok(r.dev.Check(t.Context()))
}

func TestFakeBlockFollowsOccupancy(t *testing.T) {
	const sharedPerMultiprocessor = 81 // CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR
	r := newRig(t)
	idle := r.kernel("rig_idle")
	// Two such blocks fit in a multiprocessor, so they must be as large as can be. The missing arguments show the choice.
	r.says(idle.Launch(kiln.For(4096).Shared(100<<10)), "block 1024×1×1")
	fakecuda.SetAttribute(sharedPerMultiprocessor, 4096)
	r.says(idle.Launch(kiln.For(1).Shared(8192), 0, nil, nil, 0), "no block size fits")
	if n := fakecuda.Calls("cuLaunchKernel"); n != 0 {
		t.Errorf("%d launches", n)
	}
}

func TestFakeAllocationWaitsForQueuedFrees(t *testing.T) {
	r := newRig(t)
	busy := r.stream()
	held := r.bytes(busy, 700<<20)
	release := r.block(busy)
	r.ok(held.Close())
	done := make(chan error)
	go func() { done <- second(kiln.Alloc[byte](r.dev, 700<<20)) }()
	r.eventually("the allocation has failed before and after a collection", func() bool { return fakecuda.Calls("cuMemAllocFromPoolAsync") >= 4 })
	release()
	r.ok(<-done)
}

func TestFakeOutOfMemory(t *testing.T) {
	r := newRig(t)
	kept, held := r.ints(1), r.bytes(r.dev, 700<<20)
	err := second(kiln.Alloc[byte](r.dev, 700<<20))
	r.is(err, kiln.ErrOutOfMemory)
	r.says(err, "734003200 bytes on cuda:0", "734003204 in open buffers")
	if used := r.used(); used != 700<<20+4 {
		t.Errorf("%d bytes are counted", used)
	}
	// A full device is healthy, and finding that out waits for nothing.
	release := r.block(r.dev.Stream())
	fakecuda.Fail("cuMemAllocFromPoolAsync", cuOutOfMemory)
	r.ok(r.dev.Check(t.Context()))
	release()
	r.holds(kept, 1)
	r.ok(held.Close())
}

func TestFakeLoadingMakesRoom(t *testing.T) {
	r := newRig(t)
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	r.bytes(r.dev, 1<<20)
	fakecuda.FailAfter("cuLibraryLoadData", cuOutOfMemory, 0, 3)
	r.compile(r.dev, rigStateSource)
	if used, trims := r.used(), fakecuda.Calls("cuMemPoolTrimTo"); used != 0 || trims != 1 {
		t.Errorf("%d bytes are in use after %d trims", used, trims)
	}
}

// Each allocation needs the last one collected, however often the collector is already running.
func TestFakeDroppedBuffersWithABusyCollector(t *testing.T) {
	r := newRig(t, kiln.WithMemoryLimit(1000))
	stop := make(chan struct{})
	var group sync.WaitGroup
	defer group.Wait()
	defer close(stop)
	group.Go(func() {
		for {
			select {
			case <-stop:
				return
			default:
				runtime.GC()
			}
		}
	})
	for range 100 {
		r.bytes(r.dev, 600)
	}
}

func TestFakeNilIsAnError(t *testing.T) {
	r := newRig(t)
	var (
		b *kiln.Buffer[int32]
		p *kiln.Pinned[int32]
		s *kiln.Stream
		e *kiln.Event
		d *kiln.Device
	)
	ctx := t.Context()
	for _, err := range []error{
		second(kiln.Alloc[int32](nil, 1)), second(kiln.Upload(s, []int32{1})), second(kiln.AllocPinned[int32](d, 1)), second(kiln.Adopt[int32](s, 0, 0)),
		b.Fill(0), b.On(r.dev).Write(ctx, nil), second(b.Download()), second(b.Slice(0, 0)), second(kiln.Reinterpret[byte](b)),
		kiln.Copy(r.ints(1), b), kiln.Copy[int32](nil, nil), p.Wait(ctx), s.Wait(ctx), e.Wait(ctx), second(new(kiln.Event).Done()),
		r.dev.Do(nil), r.dev.Stream().Do(nil), r.dev.Stream().Do(func(uintptr) error { return nil }, b),
	} {
		r.says(err, "nil")
	}
	r.ok(errors.Join(b.Close(), p.Close(), s.Close()))
	r.holds(r.ints(1).On(s), 1)
}

package kiln_test

import (
	"errors"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/fakecuda"
	"github.com/kiln/kiln/internal/ffi"
)

func currentContext() uintptr {
	context, _ := ffi.Out[uintptr](func(out uintptr) error {
		fakecuda.Call("cuCtxGetCurrent", out)
		return nil
	})
	return context
}

// tour uses every kind of call on a device, with pause between them.
func (r *rig) tour(dev *kiln.Device, pause func()) {
	step := func(err error) bool {
		r.Helper()
		r.is(err, nil)
		pause()
		return err == nil
	}
	m, loadErr := dev.Load(r.module.Program())
	s, streamErr := dev.NewStream()
	pinned, pinErr := kiln.AllocPinned[int32](dev, 1)
	from, uploadErr := kiln.Upload(dev, []int32{2})
	to, allocErr := kiln.Alloc[int32](s, 1)
	start, recordErr := s.Record()
	if !step(errors.Join(loadErr, streamErr, pinErr, uploadErr, allocErr, recordErr)) {
		return
	}
	mix, err := m.Kernel("rig_mix")
	if !step(err) {
		return
	}
	step(to.Fill(10))
	step(mix.Launch(kiln.For(1).Block(1).Shared(64<<10).On(s), to, from, 1, 0))
	step(kiln.Copy(pinned, to))
	step(pinned.Wait(r.Context()))
	if got := pinned.Values()[0]; got != 33 {
		r.Errorf("the tour gave %d", got)
	}
	r.holds(to.On(dev), 33)
	step(second(start.Since(r.Context(), start)))
	step(second(kiln.Adopt[int32](s, from.Pointer(), 1)))
	step(second(dev.Memory()))
	step(errors.Join(from.Close(), pinned.Close(), s.Close(), m.Close()))
	step(dev.Check(r.Context()))
	step(dev.Trim(r.Context()))
}

func TestFakeCallersContextIsKept(t *testing.T) {
	r := newRig(t)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer fakecuda.Call("cuCtxSetCurrent", 0)
	for _, theirs := range []uintptr{0, r.open("cuda:1").Context()} {
		fakecuda.Call("cuCtxSetCurrent", theirs)
		expect := func(want uintptr) {
			t.Helper()
			if got := currentContext(); got != want {
				t.Errorf("context %#x is current, want %#x", got, want)
			}
		}
		dev := r.open("cuda:0")
		r.tour(dev, func() { expect(theirs) })
		r.ok(dev.Do(func() error { expect(dev.Context()); return nil }))
		r.ok(dev.Stream().Do(func(uintptr) error { expect(dev.Context()); return nil }))
		func() {
			defer func() { _ = recover() }()
			_ = dev.Stream().Do(func(uintptr) error { panic("the caller's") })
		}()
		r.ok(dev.Close())
		expect(theirs)
	}
}

// The fake complains of any call without the right context, and of any address that has moved.
func TestFakeMigratingGoroutinesWithConstantCollection(t *testing.T) {
	r := newRig(t)
	devices := []*kiln.Device{r.dev, r.open("cuda:1")}
	defer debug.SetGCPercent(debug.SetGCPercent(1))
	var group sync.WaitGroup
	for i := range 16 {
		group.Go(func() {
			for range 5 {
				r.tour(devices[i%2], func() { time.Sleep(time.Microsecond) })
			}
		})
	}
	group.Wait()
}

// Another library launches Kiln's function on Kiln's stream, with a raw pointer.
func TestFakeNativeHandles(t *testing.T) {
	r := newRig(t)
	to, from, mix := r.ints(1), r.ints(4), r.kernel("rig_mix")
	var arena ffi.Arena
	defer arena.Release()
	args := []uintptr{
		ffi.Ref(&arena, new(to.Pointer())), ffi.Ref(&arena, new(from.Pointer())), ffi.Ref(&arena, new(int32(2))), ffi.Ref(&arena, new(uint32(900_000))),
	}
	r.ok(r.stream().Do(func(stream uintptr) error {
		if code := fakecuda.Call("cuLaunchKernel", mix.Handle(), 1, 1, 1, 1, 1, 1, 0, stream, ffi.Slice(&arena, args), 0); code != 0 {
			t.Errorf("the launch gave %d", code)
		}
		return nil
	}, to, from))
	r.holds(to, 9)
}

func TestFakeObjectsOfAnotherGPUAreRefused(t *testing.T) {
	r := newRig(t)
	other := r.open("cuda:1")
	theirs, err := kiln.Upload(other, []int32{7})
	r.ok(err)
	ours := r.ints(0)
	r.says(r.kernel("rig_mix").Launch(oneThread, ours, theirs, 0, 0), "parameter 1", "cuda:1")
	r.says(theirs.On(r.dev).Fill(0), "cuda:1")
	r.says(second(kiln.Adopt[int32](r.dev, theirs.Pointer(), 1)), "cuda:1")
	r.says(second(r.dev.AdoptStream(other.Stream().Handle())), "primary context")
	r.ok(kiln.Copy(ours, theirs))
	r.holds(ours, 7)
}

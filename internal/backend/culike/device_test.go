package culike

import (
	"errors"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
	"time"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/fakecuda"
	"github.com/kiln/kiln/internal/ffi"
)

// exercise makes every kind of call, and calls between after each.
func exercise(d driver.Device, image *driver.Image, between func()) error {
	var errs []error
	step := func(err error) {
		errs = append(errs, err)
		between()
	}
	s, m := must(d.NewStream()), must(d.Load(image))
	start, end := must(d.NewEvent(true)), must(d.NewEvent(true))
	p, host := must(s.Alloc(8)), make([]byte, 64<<10)
	step(d.Pin(host))
	step(d.CheckRange(p, 8))
	step(s.Record(start))
	step(s.Upload(p, host[:8]))
	step(s.Fill(p, 0, 4, 1))
	step(bindArgs(m, "store", p, int32(9)).launch(s))
	step(s.Copy(p+4, p, 4))
	step(s.Download(host[:4], p+4))
	step(s.Free(p))
	step(s.Await(start))
	step(s.Record(end))
	step(end.Wait())
	if host[0] != 9 {
		step(errors.New("the kernel's result did not arrive"))
	}
	must(end.Done())
	must(end.Since(start))
	must(d.FreeMemory())
	_, _, err := bindArgs(m, "reverse").Occupancy(driver.Load{Threads: 32, Shared: 64 << 10})
	step(err)
	_, _, err = m.Variable(&driver.Variable{Symbol: "counter"})
	step(err)
	step(d.Trim())
	step(errors.Join(d.Unpin(host), start.Close(), end.Close(), m.Close(), s.Close()))
	return errors.Join(errs...)
}

// hop moves the calling goroutine to another thread, most of the time: a
// goroutine that ends while locked takes its thread with it.
func hop() {
	done := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		close(done)
	}()
	<-done
}

func TestGoroutinesMigrate(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1))
	rigs := []*rig{newRig(t), openRig(t, 1)}
	image := compile(t, driver.Cubin, "sm_90")
	var workers sync.WaitGroup
	for i := range 16 {
		workers.Go(func() {
			for round := range 4 {
				r := rigs[(i+round)%2]
				inContext := func() error {
					hop()
					if got := foreign[uintptr](t, "cuCtxGetCurrent"); got != r.Context() {
						return errors.New("the goroutine left its context during Do")
					}
					return nil
				}
				if err := errors.Join(exercise(r, image, hop), r.Do(inContext)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	workers.Wait()
	if complaints := fakecuda.Complaints(); complaints != "" {
		t.Error("the driver refused calls")
	}
}

func TestCallersContextIsCurrentAgain(t *testing.T) {
	r, other := newRig(t), openRig(t, 1)
	image := compile(t, driver.Cubin, "sm_90")
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for _, own := range []uintptr{other.Context(), r.Context(), 0} {
		fakecuda.Call("cuCtxSetCurrent", own)
		check := func() {
			t.Helper()
			if got := foreign[uintptr](t, "cuCtxGetCurrent"); got != own {
				t.Fatalf("context %#x is current, want %#x", got, own)
			}
		}
		ok(t, exercise(r, image, check))
		ok(t, must(CUDA().Open(0)).Close())
		check()

		failure := errors.New("the caller's")
		err := r.Do(func() error {
			if got := foreign[uintptr](t, "cuCtxGetCurrent"); got != r.Context() {
				t.Errorf("context %#x is current in Do, want %#x", got, r.Context())
			}
			return failure
		})
		if !errors.Is(err, failure) {
			t.Errorf("Do returned %v", err)
		}
		check()
		func() {
			defer func() { _ = recover() }()
			_ = r.Do(func() error { panic(failure) })
		}()
		check()
	}
}

func TestOutOfMemory(t *testing.T) {
	for name, pools := range map[string]int{"pool": 1, "no pool": 0} {
		t.Run(name, func(t *testing.T) {
			install(t)
			fakecuda.SetAttribute(attrMemoryPools, pools)
			r := openRig(t, 0)
			first := must(r.stream.Alloc(600 << 20))
			p, err := r.stream.Alloc(600 << 20)
			if p != 0 || !errors.Is(err, driver.ErrOutOfMemory) || errors.Is(err, driver.ErrPoisoned) {
				t.Errorf("the second allocation gave %#x, %v", p, err)
			}
			ok(t, r.stream.Fill(first, 1, 4, 1))
			ok(t, r.stream.Free(first))
			p = must(r.stream.Alloc(600 << 20))
			r.write(p, 5)
			wantValues(t, r.read(p, 1), 5)

			ok(t, r.stream.Free(p))
			ok(t, r.wait(r.stream))
			if free, want := must(r.FreeMemory()), int64(1024-600*pools)<<20; free != want {
				t.Errorf("%d bytes are free before Trim, want %d", free, want)
			}
			ok(t, r.Trim())
			if free := must(r.FreeMemory()); free != 1<<30 {
				t.Errorf("%d bytes are free after Trim", free)
			}
		})
	}
}

func TestFaultPoisonsTheDevice(t *testing.T) {
	for _, c := range []struct {
		kernel string
		args   []any
		want   string
	}{
		{"store", []any{driver.Pointer(64), int32(1)}, "CUDA_ERROR_ILLEGAL_ADDRESS"},
		{"trap", nil, "CUDA_ERROR_LAUNCH_FAILED"},
	} {
		t.Run(c.kernel, func(t *testing.T) {
			r := newRig(t)
			defer fakecuda.Reset()
			kernel, e := bindArgs(r.load(), c.kernel, c.args...), r.newEvent(false)
			release := fakecuda.Hold()
			ok(t, kernel.launch(r.stream))
			ok(t, r.stream.Record(e))
			release()
			waitErr := e.Wait()
			_, doneErr := e.Done()
			_, allocErr := r.stream.Alloc(4)
			_, streamErr := r.NewStream()
			for _, err := range []error{waitErr, doneErr, allocErr, streamErr, kernel.launch(r.stream)} {
				wantError(t, err, c.want)
				if !errors.Is(err, driver.ErrPoisoned) {
					t.Errorf("not ErrPoisoned: %v", err)
				}
			}
		})
	}
}

func TestPoisonedDeviceIsReleased(t *testing.T) {
	install(t)
	d := must(CUDA().Open(0))
	fakecuda.Poison(0, 700)
	ok(t, d.Close())
	if _, err := CUDA().Open(0); !errors.Is(err, driver.ErrPoisoned) {
		t.Errorf("opening it again gave %v", err)
	}
}

func TestCheckRange(t *testing.T) {
	r, other := newRig(t), openRig(t, 1)
	p := r.alloc(1000)
	ok(t, r.CheckRange(p, 1000))
	ok(t, r.CheckRange(p+999, 1))
	wantError(t, r.CheckRange(p+10, 991), "ends after 990 bytes")
	wantError(t, r.CheckRange(other.alloc(4), 4), "cuda:1")
	wantError(t, r.CheckRange(driver.Pointer(ffi.Address(make([]byte, 4))), 4), "does not know")
}

// The runtime ends the process if it collects a runtime.Pinner that still pins something.
func TestDroppedObjectsDoNotEndTheProcess(t *testing.T) {
	r := newRig(t)
	handle := must(r.NewStream()).Handle()
	library := must(r.Load(compile(t, driver.PTX, "sm_90"))).(*module).handle
	for range 3 {
		runtime.GC()
		time.Sleep(10 * time.Millisecond)
	}
	ok(t, r.Do(func() error {
		if fakecuda.Call("cuStreamDestroy", handle) != 0 || fakecuda.Call("cuLibraryUnload", library) != 0 {
			return errors.New("the native objects did not outlive their wrappers")
		}
		return nil
	}))
}

func TestAnotherLibrarysCaptureIsNotDisturbed(t *testing.T) {
	install(t)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	fakecuda.CaptureElsewhere()
	r := openRig(t, 0)
	x, plain := r.alloc(4), r.Device.(driver.PlainAllocator)
	r.write(x, 7)
	ok(t, errors.Join(bindArgs(r.load(), "nothing").launch(r.stream), plain.FreePlain(must(plain.AllocPlain(4))), r.Trim()))
	must(r.newEvent(false).Done())
	if got := r.read(x, 1); got[0] != 7 {
		t.Errorf("read %d", got)
	}
	if mode := foreign[int32](t, "cuThreadExchangeStreamCaptureMode"); mode != 0 {
		t.Errorf("the thread is left in mode %d", mode)
	}
}

package culike

import (
	"bytes"
	"testing"
	"time"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/fakecuda"
)

func TestCopiesAndFills(t *testing.T) {
	r := newRig(t)
	p := r.alloc(16)
	if p%256 != 0 {
		t.Errorf("%#x is not aligned to 256", p)
	}
	in, out := r.pinned(16), r.pinned(16)
	copy(in, "abcdefghijklmnop")
	release := fakecuda.Hold()
	ok(t, r.stream.Upload(p, in))
	ok(t, r.stream.Copy(p+14, p, 2))
	const pattern = '4'<<24 | '3'<<16 | '2'<<8 | '1'
	ok(t, r.stream.Fill(p+1, pattern, 1, 2))
	ok(t, r.stream.Fill(p+4, pattern, 2, 2))
	ok(t, r.stream.Fill(p+8, pattern, 4, 1))
	ok(t, r.stream.Download(out, p))
	if !bytes.Equal(out, make([]byte, 16)) {
		t.Error("the download did not wait for its turn")
	}
	release()
	ok(t, r.wait(r.stream))
	if want := "a11d12121234mnab"; string(out) != want {
		t.Errorf("got %q, want %q", out, want)
	}
}

func TestPinnedMemoryServesEveryDevice(t *testing.T) {
	r, other := newRig(t), openRig(t, 1)
	host, p := r.pinned(4), other.alloc(4)
	host[0] = 3
	ok(t, other.stream.Upload(p, host))
	wantValues(t, other.read(p, 1), 3)
}

func TestEvents(t *testing.T) {
	r := newRig(t)
	const pause = 20 * time.Millisecond
	start, end := r.newEvent(true), r.newEvent(true)
	if !must(end.Done()) {
		t.Error("an event that was never recorded is not done")
	}
	began, release := time.Now(), fakecuda.Hold()
	ok(t, r.stream.Record(start))
	ok(t, bindArgs(r.load(), "pause_for", int64(pause)).launch(r.stream))
	ok(t, r.stream.Record(end))
	if must(end.Done()) {
		t.Error("the event is done before its stream has run")
	}
	release()
	ok(t, end.Wait())
	if !must(end.Done()) {
		t.Error("the event is not done after Wait")
	}
	if got, most := must(end.Since(start)), time.Since(began); got < pause*99/100 || got > most {
		t.Errorf("Since gave %v, want between %v and %v", got, pause, most)
	}
}

func TestAwaitKeepsThePointThatItSaw(t *testing.T) {
	r := newRig(t)
	m, p, writer, e := r.load(), r.alloc(4), r.newStream(), r.newEvent(false)
	idle := r.newStream()
	r.write(p, 1)
	ok(t, bindArgs(m, "pause_for", int64(30*time.Millisecond)).launch(writer))
	ok(t, bindArgs(m, "store", p, int32(2)).launch(writer))
	ok(t, writer.Record(e))
	ok(t, r.stream.Await(e))
	ok(t, idle.Record(e))
	wantValues(t, r.read(p, 1), 2)
}

func TestAnotherStreamFrees(t *testing.T) {
	r := newRig(t)
	p, e, other := must(r.stream.Alloc(4)), r.newEvent(false), r.newStream()
	ok(t, r.stream.Record(e))
	ok(t, other.Await(e))
	ok(t, other.Fill(p, 0, 4, 1))
	ok(t, other.Free(p))
	ok(t, r.wait(other))
}

func TestStreamsDoNotWaitForStreamZero(t *testing.T) {
	r := newRig(t)
	defer fakecuda.Reset()
	legacy, e := must(r.AdoptStream(0)), r.newEvent(false)
	defer legacy.Close()
	ok(t, bindArgs(r.load(), "pause_for", int64(5*time.Second)).launch(legacy))
	ok(t, legacy.Record(e))
	ok(t, r.wait(r.stream))
	if must(e.Done()) {
		t.Error("the stream waited for stream 0")
	}
	fakecuda.Poison(0, 719) // ends the pause
}

func TestAdoptStream(t *testing.T) {
	r, other := newRig(t), openRig(t, 1)
	m, p := r.load(), r.alloc(4)
	ok(t, r.wait(r.stream))
	for i, handle := range []uintptr{r.newStream().Handle(), 0, streamLegacy} {
		live := fakecuda.Live()
		s := must(r.AdoptStream(handle))
		ok(t, bindArgs(m, "store", p, int32(i)).launch(s))
		ok(t, s.Free(must(s.Alloc(4))))
		ok(t, r.wait(s))
		ok(t, s.Close())
		if fakecuda.Live() != live {
			t.Errorf("adopting and closing %#x changed the live objects", handle)
		}
		wantValues(t, r.read(p, 1), int32(i))
	}
	_, err := r.AdoptStream(streamPerThread)
	wantError(t, err, "per-thread")
	_, err = r.AdoptStream(other.stream.Handle())
	wantError(t, err, "not of this device")
}

func TestErrorsNameTheCall(t *testing.T) {
	r := newRig(t)
	p, host, e := r.alloc(4), r.pinned(4), r.newEvent(true)
	kernel := bindArgs(r.load(), "reverse", driver.Pointer(0), int32(0))
	kernel.Shared = 64 << 10
	for symbol, call := range map[string]func() error{
		"cuMemcpyHtoDAsync":    func() error { return r.stream.Upload(p, host) },
		"cuMemcpyDtoHAsync":    func() error { return r.stream.Download(host, p) },
		"cuMemsetD16Async":     func() error { return r.stream.Fill(p, 0, 2, 1) },
		"cuMemFreeAsync":       func() error { return r.stream.Free(p) },
		"cuKernelSetAttribute": func() error { return kernel.launch(r.stream) },
		"cuStreamWaitEvent":    func() error { return r.stream.Await(e) },
		"cuEventQuery":         func() error { _, err := e.Done(); return err },
		"cuMemPoolTrimTo":      r.Trim,
	} {
		fakecuda.Fail(symbol, 1)
		wantError(t, call(), symbol, "invalid argument", "CUDA_ERROR_INVALID_VALUE")
	}
}

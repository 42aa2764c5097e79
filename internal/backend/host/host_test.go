package host_test

import (
	"bytes"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/backend/host"
)

func check(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// must(f())(t) is f's result, or ends the test with f's error.
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

type kernel struct {
	driver.Function
	run func(*driver.Call) error
}

func (k kernel) Run(call *driver.Call) error { return k.run(call) }

// hold stops a stream until the result is called.
func hold(t *testing.T, s driver.Stream) (release func()) {
	gate := make(chan struct{})
	check(t, s.Launch(kernel{run: func(*driver.Call) error { <-gate; return nil }}, new(driver.Call)))
	return func() { close(gate) }
}

func mark(t *testing.T, d *host.Device, s driver.Stream) driver.Event {
	e := must(d.NewEvent(true))(t)
	check(t, s.Record(e))
	return e
}

func TestCopiesAndFills(t *testing.T) {
	d := new(host.Device)
	s := must(d.NewStream())(t)
	for _, size := range []int64{12, 100_004, 1<<20 + 4} {
		a, b, got := must(s.Alloc(size))(t), must(s.Alloc(size))(t), make([]byte, size)
		if a%256 != 0 || b%256 != 0 {
			t.Errorf("%#x and %#x are not aligned", a, b)
		}
		check(t, s.Fill(a, 0x04030201, 4, size/4), s.Fill(a+1, 0xffffff09, 1, 3), s.Fill(a+4, 0xffff0807, 2, 1), s.Upload(a+6, []byte{6}))
		check(t, s.Copy(b, a, size), s.Free(a), s.Download(got, b), s.Free(b), mark(t, d, s).Wait())
		want := bytes.Repeat([]byte{1, 2, 3, 4}, int(size/4))
		if copy(want, []byte{1, 9, 9, 9, 7, 8, 6}); !bytes.Equal(got, want) {
			t.Errorf("%d bytes start %v and end %v", size, got[:8], got[size-4:])
		}
		if d.CheckRange(a, 1) == nil || s.Upload(b, got) == nil || s.Free(a) == nil {
			t.Error("freed memory is still there")
		}
	}
}

func TestPinnedMemory(t *testing.T) {
	d, memory := new(host.Device), host.Aligned(4096)
	check(t, d.Pin(memory))
	p := must(d.Map(memory[100:200]))(t)
	if must(host.Bytes(p, 1))(t)[0] = 7; memory[100] != 7 {
		t.Error("the address is not that of the memory")
	}
	if d.CheckRange(p, 3996) != nil || d.CheckRange(p, 3997) == nil || d.CheckRange(p, -1) == nil {
		t.Error("the memory has the wrong bounds")
	}
	check(t, d.Unpin(memory))
	if _, err := d.Map(memory); err == nil {
		t.Error("memory was mapped after Unpin")
	}
}

func TestMemoryLimit(t *testing.T) {
	d := new(host.Device)
	s, total := must(d.NewStream())(t), host.Describe("", "", 32).Memory
	check(t, d.Trim())
	free := must(d.FreeMemory())(t)
	p := must(s.Alloc(total / 16))(t)
	for _, size := range []int64{total - total/32, total + 1, math.MaxInt64} {
		if _, err := s.Alloc(size); !errors.Is(err, driver.ErrOutOfMemory) {
			t.Errorf("%d bytes: got %v", size, err)
		}
	}
	// The spare pages make way.
	check(t, s.Free(p))
	check(t, s.Free(must(s.Alloc(total-total/32))(t)), d.Trim())
	if now := must(d.FreeMemory())(t); now != free {
		t.Errorf("%d bytes are free, and %d were", now, free)
	}
}

func TestEventsOrderStreams(t *testing.T) {
	d := new(host.Device)
	first, second := must(d.NewStream())(t), must(d.NewStream())(t)
	start := mark(t, d, first)
	release := hold(t, first)
	e := mark(t, d, first)
	check(t, second.Await(e))
	// Moving the event to an idle stream does not end that wait.
	check(t, must(d.NewStream())(t).Record(e), e.Wait())
	end := mark(t, d, second)
	const pause = 5 * time.Millisecond
	if time.Sleep(pause); must(end.Done())(t) {
		t.Error("the second stream did not wait")
	}
	release()
	if check(t, end.Wait()); !must(end.Done())(t) || must(end.Since(start))(t) < pause {
		t.Errorf("the events are %v apart", must(end.Since(start))(t))
	}
}

func TestLaunchesRunInOrderWithTheirOwnArguments(t *testing.T) {
	d := new(host.Device)
	s := must(d.NewStream())(t)
	var got, want []byte
	k := kernel{run: func(call *driver.Call) error { got = append(got, call.Args...); return nil }}
	time.AfterFunc(5*time.Millisecond, hold(t, s))
	call := &driver.Call{Args: make([]byte, 1)}
	for i := range 5000 {
		call.Args[0], want = byte(i), append(want, byte(i))
		check(t, s.Launch(k, call))
	}
	if check(t, mark(t, d, s).Wait()); !bytes.Equal(got, want) {
		t.Error("the launches saw other arguments")
	}
}

func TestFailureStaysWithItsDevice(t *testing.T) {
	d, other, cause := new(host.Device), new(host.Device), errors.New("cause")
	s := must(d.NewStream())(t)
	check(t, s.Launch(kernel{run: func(*driver.Call) error { return cause }}, new(driver.Call)))
	for range 2 {
		if err := mark(t, d, s).Wait(); !errors.Is(err, cause) {
			t.Errorf("got %v", err)
		}
	}
	check(t, mark(t, other, must(other.NewStream())(t)).Wait())
}

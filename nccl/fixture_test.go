package nccl

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/fakecuda"
	"github.com/kiln/kiln/internal/ffi"
)

//go:embed testdata/fake.cc
var fakeSource string

// onGPU says that the tests use the real library, on all the machine's GPUs.
var onGPU = strings.HasPrefix(os.Getenv("KILN_TEST_DEVICE"), "cuda")

func TestMain(m *testing.M) {
	// The ranks talk on the loopback interface alone.
	for name, value := range map[string]string{
		"NCCL_SOCKET_IFNAME": "lo", "NCCL_NET": "Socket", "NCCL_IB_DISABLE": "1", "NCCL_NET_PLUGIN": "none", "NCCL_RAS_ENABLE": "0",
	} {
		ok(os.Setenv(name, value))
	}
	ok(os.Unsetenv("NCCL_COMM_ID"))
	m.Run()
}

// ok and must panic, so that any goroutine can use them.
func ok(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	ok(err)
	return value
}

func second[T any](_ T, err error) error { return err }

func fake(symbol string, args ...uintptr) int {
	return int(int32(must(ffi.Open(os.Getenv("KILN_NCCL"))).Func(symbol).CallPinned(args...)))
}

// gpus returns the names of the GPUs. On the fakes, the test must leave nothing behind, and misuse nothing.
func gpus(t testing.TB) (names []string) {
	if !onGPU {
		fakecuda.Install(t)
		t.Setenv("KILN_NCCL", fakecuda.BuildLibrary(t, fakeSource))
		before := fakecuda.Live()
		t.Cleanup(func() {
			if live, misuses := fake("fakeLive"), fake("fakeMisuses"); live != 0 || misuses != 0 {
				t.Errorf("%d communicators are left, and NCCL was misused %d times", live, misuses)
			}
			if after := fakecuda.Live(); after != before || fakecuda.Complaints() != "" {
				t.Errorf("the driver complained, or has %+v where it had %+v", after, before)
			}
		})
		return []string{"cuda:0", "cuda:1"}
	}
	for _, info := range kiln.Devices() {
		if strings.HasPrefix(info.Name, "cuda") {
			names = append(names, info.Name)
		}
	}
	return names
}

func needFake(t *testing.T) {
	if onGPU {
		t.Skip("it steers the fake")
	}
}

func device(t testing.TB, name string) *kiln.Device {
	dev := must(kiln.Open(kiln.Named(name)))
	t.Cleanup(func() {
		if err := dev.Close(); !errors.Is(err, ErrAborted) { // Closing again repeats the error.
			is(t, err, nil)
		}
	})
	return dev
}

// world returns a rank on each GPU, and skips the test if they are too few.
func world(t testing.TB, least int) []*Comm {
	var devices []*kiln.Device
	for _, name := range gpus(t) {
		devices = append(devices, device(t, name))
	}
	if len(devices) < least {
		t.Skipf("it needs %d GPUs", least)
	}
	comms := must(NewAll(t.Context(), devices...))
	t.Cleanup(func() {
		for _, c := range comms {
			is(t, c.Close(), nil)
		}
	})
	return comms
}

func brief(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func is(t testing.TB, err error, wants ...error) {
	t.Helper()
	for _, want := range wants {
		if !errors.Is(err, want) {
			t.Errorf("got error %v, want %v", err, want)
		}
	}
}

func says(t testing.TB, err error, words string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), words) {
		t.Errorf("got error %v, want one that says %q", err, words)
	}
}

func upload[T any](c *Comm, values ...T) *kiln.Buffer[T] {
	return must(kiln.Upload(c.Device(), values))
}

func zeros[T any](c *Comm, n int) *kiln.Buffer[T] { return must(kiln.Alloc[T](c.Device(), n)) }

func holds[T comparable](t testing.TB, b *kiln.Buffer[T], want ...T) {
	t.Helper()
	if got, err := b.Download(); err != nil || !slices.Equal(got, want) {
		t.Errorf("the buffer holds %v (%v), want %v", got, err, want)
	}
}

func tabulate[T any](n int, f func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = f(i)
	}
	return values
}

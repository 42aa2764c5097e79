// Package drivertest is the conformance suite of Kiln's back ends. A back end
// registers its driver, and runs the suite in one line:
//
//	func TestDevice(t *testing.T) { drivertest.Run(t, "mine:0") }
//
// The suite uses only package kiln. Its kernels are CUDA C++ and are embedded, so
// a test binary needs no files. A case that does not apply to a device, going by
// its [kiln.Info], is skipped.
//
// Three groups of subtests provoke failures in the native driver. Under a checker
// such as compute-sanitizer, leave them out with -test.skip '/(DriverErrors|Large|Poison)':
//
//   - DriverErrors makes calls that the driver must refuse.
//   - Large takes all of the device's memory, and over 2 GiB of the host's.
//   - Poison makes a kernel fault. It runs the test binary again to do so.
package drivertest

import (
	"embed"
	"errors"
	"strings"
	"testing"

	"github.com/kiln/kiln"
)

//go:embed kernels
var kernels embed.FS

type testCase struct {
	name string
	run  func(*trial)
}

// Run tests the device of a name such as "cuda:0".
func Run(t *testing.T, device string) {
	compiler := must(kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff}))(t)
	t.Cleanup(func() { check(t, compiler.Close()) })
	// Each case opens the device anew, which is quick while this keeps its context alive.
	first := must(kiln.Open(kiln.Named(device)))(t)
	t.Cleanup(func() {
		if err := first.Close(); !inPoisonedChild() {
			check(t, err)
		}
	})
	for _, group := range []struct {
		name  string
		cases []testCase
	}{
		{"Devices", deviceCases},
		{"Memory", memoryCases},
		{"Copies", copyCases},
		{"Streams", streamCases},
		{"Shapes", shapeCases},
		{"Arguments", argumentCases},
		{"Modules", moduleCases},
		{"Sharing", sharingCases},
		{"DriverErrors", driverErrorCases},
		{"Large", largeCases},
		{"Poison", poisonCases},
	} {
		t.Run(group.name, func(t *testing.T) {
			for _, c := range group.cases {
				t.Run(c.name, func(t *testing.T) {
					trial := &trial{T: t, info: first.Info(), compiler: compiler}
					trial.dev = trial.open()
					c.run(trial)
				})
			}
		})
	}
}

// trial is one run of a case, with a Device of its own.
type trial struct {
	*testing.T
	info     kiln.Info
	compiler *kiln.Compiler
	dev      *kiln.Device
}

// open returns another Device on the same hardware, which is closed with the case.
func (t *trial) open(options ...kiln.DeviceOption) *kiln.Device {
	t.Helper()
	dev := must(kiln.Open(append(options, kiln.Named(t.info.Name), kiln.WithCompiler(t.compiler))...))(t)
	t.Cleanup(func() {
		if err := dev.Close(); !inPoisonedChild() {
			check(t, err)
		}
	})
	return dev
}

func (t *trial) needGPU() {
	if !t.info.GPU {
		t.Skip("the device is not a GPU")
	}
}

func (t *trial) needCUDA() {
	if !strings.HasPrefix(t.info.Target, "cuda:") {
		t.Skip("the device's target is not CUDA")
	}
}

func source(file string) kiln.Source { return kiln.Files(kernels, "kernels/"+file) }

func (t *trial) module(file string, options ...kiln.Option) *kiln.Module {
	t.Helper()
	return must(t.dev.Compile(t.Context(), source(file), options...))(t)
}

func (t *trial) kernel(file, name string) *kiln.Kernel {
	t.Helper()
	return must(t.module(file).Kernel(name))(t)
}

func (t *trial) stream(options ...kiln.StreamOption) *kiln.Stream {
	t.Helper()
	return must(t.dev.NewStream(options...))(t)
}

// one is the shape of a single thread.
var one = kiln.Grid(1).Block(1)

// Delays for the kernel copy_late. Clocks run at about 1 GHz.
const (
	moment = 20_000_000
	while  = 500_000_000
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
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

// errorOf drops a result.
func errorOf[T any](_ T, err error) error { return err }

// refused checks for an error whose message has all the words.
func (t *trial) refused(err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got error %v, want one that says %q", err, word)
		}
	}
}

func (t *trial) is(err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

func equal[T comparable](t testing.TB, got, want []T) {
	t.Helper()
	if len(got) != len(want) {
		t.Errorf("got %d elements, want %d", len(got), len(want))
		return
	}
	for i := range got {
		if got[i] != want[i] {
			t.Errorf("element %d of %d is %v, want %v", i, len(got), got[i], want[i])
			return
		}
	}
}

// holds checks a buffer's contents.
func holds[T comparable](t testing.TB, b *kiln.Buffer[T], want ...T) {
	t.Helper()
	equal(t, must(b.Download())(t), want)
}

func upload[T any](t *trial, values ...T) *kiln.Buffer[T] {
	t.Helper()
	return must(kiln.Upload(t.dev, values))(t)
}

func zeros[T any](t *trial, n int) *kiln.Buffer[T] {
	t.Helper()
	return must(kiln.Alloc[T](t.dev, n))(t)
}

func tabulate[T any](n int, f func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = f(i)
	}
	return values
}

// count returns n integers from first up.
func count[T int32 | float32](first, n int) []T {
	return tabulate(n, func(i int) T { return T(first + i) })
}

// works checks that the device still computes.
func (t *trial) works() {
	t.Helper()
	x := upload[int32](t, 1, 2)
	check(t, t.kernel("basic.cu", "add").Launch(kiln.For(2), x, 10, 2))
	holds(t, x, 11, 12)
	check(t, t.dev.Check(t.Context()))
}

package array_test

import (
	"cmp"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
)

// newDevice opens the device that KILN_TEST_DEVICE names, or else the interpreter.
func newDevice(options ...kiln.DeviceOption) (*kiln.Device, error) {
	compiler, err := kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff})
	if err != nil {
		return nil, err
	}
	return kiln.Open(append(options, kiln.Named(cmp.Or(os.Getenv("KILN_TEST_DEVICE"), "interp")), kiln.WithCompiler(compiler))...)
}

var openShared = sync.OnceValues(func() (*kiln.Device, error) { return newDevice() })

// sharedDevice stays open, so that tests share their kernels.
func sharedDevice(t testing.TB) *kiln.Device {
	dev, err := openShared()
	succeed(t, err)
	return dev
}

// privateDevice is for tests that count memory.
func privateDevice(t testing.TB) *kiln.Device {
	dev, err := newDevice()
	succeed(t, err)
	t.Cleanup(func() { dev.Close() })
	return dev
}

func succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func bytesInUse(t testing.TB, dev *kiln.Device) int64 {
	t.Helper()
	stats, err := dev.Memory()
	succeed(t, err)
	return stats.Used
}

// counting returns float32s from 0 up.
func counting(at kiln.Place, shape ...int) *array.Array {
	size := 1
	for _, n := range shape {
		size *= n
	}
	values := make([]float32, size)
	for i := range values {
		values[i] = float32(i)
	}
	return array.From(at, values).Reshape(shape...)
}

func floats32(at kiln.Place, values ...float32) *array.Array { return array.From(at, values) }

func asFloats(t testing.TB, a *array.Array) []float64 {
	t.Helper()
	wide := a.Cast(array.Float64)
	defer wide.Close()
	values, err := array.Values[float64](wide)
	succeed(t, err)
	return values
}

// holds checks an array's type and shape, as in "int8[2,3]", and its values, to the precision of float32.
func holds(t testing.TB, a *array.Array, description string, want ...float64) {
	t.Helper()
	got := asFloats(t, a)
	same := func(x, y float64) bool {
		return x == y || math.IsNaN(x) && math.IsNaN(y) || !math.IsInf(y, 0) && math.Abs(x-y) <= 2e-6*math.Abs(y)
	}
	if a.String() != description || !slices.EqualFunc(got, want, same) {
		t.Errorf("got %v %v, want %s %v", a, got, description, want)
	}
}

// refused checks that there is an error with some words.
func refused(t testing.TB, err error, words ...string) {
	t.Helper()
	if err == nil || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(err.Error(), word) }) {
		t.Errorf("the error is %v, want one with %q", err, words)
	}
}

// Package check has what the examples' tests share.
package check

import (
	"cmp"
	"math"
	"os"
	"testing"

	"github.com/kiln/kiln"
)

// Device opens the one that KILN_TEST_DEVICE names, or else the interpreter. [kiln.Open] then chooses the same.
func Device(t *testing.T) *kiln.Device {
	t.Helper()
	t.Setenv("KILN_CACHE", "off")
	t.Setenv("KILN_DEVICE", cmp.Or(os.Getenv("KILN_TEST_DEVICE"), "interp"))
	dev, err := kiln.Open()
	OK(t, err)
	t.Cleanup(func() { OK(t, dev.Close()) })
	return dev
}

// OK ends the test on an error.
func OK(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Near ends the test at the first number that is further than a tolerance from the one wanted.
func Near[T uint8 | float32 | float64](t *testing.T, what string, got []T, want []float64, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: there are %d, want %d", what, len(got), len(want))
	}
	for i := range got {
		if !(math.Abs(float64(got[i])-want[i]) <= tolerance) {
			t.Fatalf("%s: number %d is %v, want %v ± %.2g", what, i, got[i], want[i], tolerance)
		}
	}
}

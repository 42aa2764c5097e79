package drivertest_test

import (
	"testing"

	"github.com/kiln/kiln/driver/drivertest"
)

// A back end runs the suite from a test of its own, after it has registered its driver.
func ExampleRun() {
	_ = func(t *testing.T) { drivertest.Run(t, "cuda:0") }
}

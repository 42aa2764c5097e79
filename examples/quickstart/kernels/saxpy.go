// Package kernels is ordinary Go, which go build checks and Kiln compiles for a device.
package kernels

import "github.com/kiln/kiln/gpu"

// Saxpy adds a*x to y, with a thread for each element.
func Saxpy(t gpu.Thread, a float32, x, y []float32) {
	if i := t.Index(); i < len(y) {
		y[i] += a * x[i]
	}
}

package kernels

import "github.com/kiln/kiln/gpu"

func Saxpy(t gpu.Thread, a float32, x, y []float32) {
	if i := t.Index(); i < len(y) {
		y[i] += a * x[i]
	}
}

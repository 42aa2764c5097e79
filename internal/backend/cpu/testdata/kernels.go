package kernels

import "github.com/kiln/kiln/gpu"

func Saxpy(t gpu.Thread, a float32, x, y []float32) {
	if i := t.Index(); i < len(y) {
		y[i] += a * x[i]
	}
}

func Store(t gpu.Thread, y []float32, at int) {
	if at == 1<<20 {
		panic("this stays without checks")
	}
	y[at] = 1
}

func Churn(t gpu.Thread, y []float32, rounds int) {
	x := y[t.Index()]
	for range rounds {
		x = x*0.5 + 1
	}
	y[t.Index()] = x
}

// Package kernels has kernels that go wrong in the way that Mode says.
package kernels

import "github.com/kiln/kiln/gpu"

// Work makes a kernel slower, and changes no result.
const Mode, Work = "right", 0

func spin(x float32) float32 {
	for range Work {
		x = min(x*x+x, x)
	}
	return x
}

// Saxpy reads its output.
func Saxpy(t gpu.Thread, a float32, x, y []float32) {
	i := t.Index()
	if i >= len(y) && Mode != "unguarded" {
		return
	}
	switch sum := y[i] + a*spin(x[i]); {
	case Mode == "wrong" && i == 7:
		y[i] = sum + 1
	case Mode == "nan" && i == 7:
		y[i] = (sum - sum) / (sum - sum)
	case Mode == "rounded":
		y[i] = sum * (1 + 1e-6)
	case Mode == "vandal":
		y[i], x[i] = sum, -1
	case Mode != "idle":
		y[i] = sum
	}
}

// Clip only writes its output, and leaves the first value alone.
func Clip[T float32 | int32](t gpu.Thread, x, y []T) {
	if i := t.Index(); 0 < i && i < len(y) && (Mode != "lazy" || x[i] > 0) {
		y[i] = max(x[i], 0)
	}
}

// Count adds to zeros. The counter that it draws from differs between modes.
func Count(t gpu.Thread, counter []int32, total []float32) {
	gpu.AtomicAdd(&counter[0], int32(len(Mode)))
	gpu.AtomicAdd(&total[0], 1)
}

// Pair holds buffers.
type Pair struct{ X, Y []float32 }

// Shift reaches its buffers through a struct.
func Shift(t gpu.Thread, p Pair) {
	if i := t.Index(); i < len(p.Y) && Mode != "idle" {
		p.Y[i] += spin(p.X[i])
	}
}

// Flaky is wrong once the host has set a flag, if it has no Work.
func Flaky(t gpu.Thread, y []float32, flag *int32) {
	if i := t.Index(); i < len(y) {
		if y[i] = spin(2); Work == 0 && *flag != 0 {
			y[i] = 3
		}
	}
}

// Package gpu is what kernels written in Go import: a thread's place in its grid,
// shared memory, atomics, operations over warps and blocks, narrow floats and
// random numbers.
//
// A kernel is an exported function whose first parameter is a [Thread]:
//
//	func Saxpy(t gpu.Thread, a float32, x, y []float32) {
//		for i := range t.Stride(len(y)) {
//			y[i] += a * x[i]
//		}
//	}
//
// Kiln compiles this package from source along with the kernel, and inlines it.
// It is also ordinary Go: package gputest runs kernels as the Go compiler built
// them, and whatever takes no Thread can be called anywhere.
package gpu

package kernels

import "github.com/kiln/kiln/gpu"

// Step is set by the build.
const Step = 1

// Count adds to each element, and does not guard its index.
func Count(t gpu.Thread, x []int32, scale float32) { x[t.Index()] += int32(scale * Step) }

// Greet prints.
func Greet(t gpu.Thread) { gpu.Printf("hello from %d\n", t.Index()) }

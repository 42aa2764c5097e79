package gputest_test

import (
	"errors"
	"fmt"

	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/gpu/gputest"
)

func Saxpy(t gpu.Thread, a float32, x, y []float32) {
	if i := t.Index(); i < len(y) {
		y[i] += a * x[i]
	}
}

func ExampleRun() {
	x, y := []float32{1, 2, 3}, []float32{10, 20, 30}
	err := gputest.Run(gputest.For(len(y)), func(t gpu.Thread) { Saxpy(t, 2, x, y) })
	fmt.Println(y, err)
	// Output: [12 24 36] <nil>
}

func ExampleError() {
	x, y := make([]float32, 300), make([]float32, 1000)
	err := gputest.Run(gputest.For(len(y)), func(t gpu.Thread) { Saxpy(t, 2, x, y) })
	if failure, ok := errors.AsType[*gputest.Error](err); ok {
		fmt.Println("block", failure.Block.X, "thread", failure.Thread.X, failure.Err)
	}
	// Output: block 1 thread 44 runtime error: index out of range [300] with length 300
}

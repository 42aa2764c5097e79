package interp_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/kiln/kiln"
)

const reverse = `package kernels

import "github.com/kiln/kiln/gpu"

//kiln:block 64
func Reverse(t gpu.Thread, x []float32) {
	tile, me := gpu.Shared[[64]float32](t), t.ThreadIdx().X
	tile[me] = x[t.Index()]
	x[t.Index()] = tile[63-me]
}
`

func orExit[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// The kernel lacks a barrier between its last two lines.
func Example() {
	compiler := orExit(kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff}))
	dev := orExit(kiln.Open(kiln.Named("interp"), kiln.WithCompiler(compiler)))
	defer dev.Close()
	module := orExit(dev.Compile(context.Background(), kiln.Text("reverse.go", reverse), kiln.Debug()))
	x := orExit(kiln.Alloc[float32](dev, 64))
	err := orExit(module.Kernel("Reverse")).Launch(kiln.For(64), x)
	if err == nil {
		_, err = x.Download()
	}
	if failure, ok := errors.AsType[*kiln.CheckError](err); ok {
		fmt.Println(failure.File, failure.Line, failure.Thread)
		fmt.Println(failure.Message)
	}
	// Output:
	// reverse.go 9 [0 0 0]
	// data race: this thread reads byte 252 of shared memory, which thread 63 writes at reverse.go:8
}

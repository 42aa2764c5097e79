// Command cuda compiles a kernel in CUDA C++ with NVRTC, and runs it on an NVIDIA GPU.
package main

import (
	"context"
	"embed"
	"fmt"
	"log"

	"github.com/kiln/kiln"
)

//go:embed saxpy.cu
var kernels embed.FS

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	dev, err := kiln.Open(kiln.Named("cuda"))
	if err != nil {
		return err
	}
	defer dev.Close()

	module, err := dev.Compile(context.Background(), kiln.Files(kernels, "saxpy.cu"))
	if err != nil {
		return err
	}
	saxpy, err := module.Kernel("saxpy")
	if err != nil {
		return err
	}
	x, err := kiln.Upload(dev, []float32{1, 2, 3, 4})
	if err != nil {
		return err
	}
	y, err := kiln.Upload(dev, []float32{10, 20, 30, 40})
	if err != nil {
		return err
	}
	if err := saxpy.Launch(kiln.For(y.Len()), 2.0, x, y, y.Len()); err != nil {
		return err
	}
	result, err := y.Download()
	if err != nil {
		return err
	}
	fmt.Println(result, "on", dev)
	return nil
}

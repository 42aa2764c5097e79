// Command quickstart compiles a Go kernel for the best device there is, GPU or not, and runs it.
package main

import (
	"context"
	"embed"
	"fmt"
	"log"

	"github.com/kiln/kiln"
)

//go:embed kernels/*.go
var source embed.FS

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	dev, err := kiln.Open()
	if err != nil {
		return err
	}
	defer dev.Close()

	module, err := dev.Compile(context.Background(), kiln.Files(source, "kernels"))
	if err != nil {
		return err
	}
	saxpy, err := module.Kernel("Saxpy")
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
	if err := saxpy.Launch(kiln.For(y.Len()), 2.0, x, y); err != nil {
		return err
	}
	result, err := y.Download()
	if err != nil {
		return err
	}
	fmt.Println(result, "on", dev)
	return nil
}

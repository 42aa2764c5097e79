package main

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kiln/kiln"
)

const (
	bundled = 500
	// These take a kernel's number.
	bundledCUDA = `__global__ void K%d(float a, const float* x, float* y, int n) {
	int i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i < n) y[i] = tanhf(a * x[i]) - expf(y[i]) * %[1]d.5f;
}
`
	bundledGo = `func K%d(t gpu.Thread, a float32, x, y []float32, n int) {
	if i := t.Index(); i < n {
		y[i] = gmath.Tanh(a*x[i]) - gmath.Exp(y[i])*%[1]d.5
	}
}
`
)

func (b *bench) measureBundles() {
	row := func(name string, files int, suffix, heading, kernel string) work {
		return work{"bundle of 500 to a result, " + name, 1, only(firstLaunch(files, suffix, heading, kernel)), []target{under(5e-3)}}
	}
	b.measure(21,
		row("one CUDA source", 1, ".cu", "", bundledCUDA),
		row("500 CUDA sources", bundled, ".cu", "", bundledCUDA),
		row("one CUDA source with a variable", 1, ".cu", "__constant__ float table[16];\n", bundledCUDA),
		row("one Go source", 1, ".go", goHeading, bundledGo),
	)
}

// firstLaunch goes from a bundle's bytes to the end of a kernel. No round gets anything from an earlier one.
func firstLaunch(files int, suffix, heading, kernel string) func(b *bench) (action, error) {
	return func(b *bench) (action, error) {
		var sources []kiln.Source
		for file := range files {
			var text strings.Builder
			for i := file; i < bundled; i += files {
				fmt.Fprintf(&text, kernel, i)
			}
			sources = append(sources, kiln.Text(fmt.Sprint("k", file, suffix), heading+text.String()))
		}
		data, err := b.bundle(sources)
		if err != nil {
			return nil, err
		}
		x, err := kiln.Alloc[float32](b.dev, 1024)
		return repeated(func() error {
			k, err := b.kernel(kiln.Binary("bench.kiln", data), fmt.Sprint("K", rand.IntN(bundled)))
			if err != nil {
				return err
			}
			return k.Launch(kiln.For(x.Len()), 2, x, x, x.Len())
		}), err
	}
}

// bundle has code for the device, and PTX.
func (b *bench) bundle(sources []kiln.Source) ([]byte, error) {
	compiler, err := kiln.DefaultCompiler()
	if err != nil {
		return nil, err
	}
	targets := []string{b.dev.Info().Target, "cuda:compute_75"}
	programs := make([]*kiln.Program, len(sources)*len(targets))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range programs {
		group.Go(func() (err error) {
			programs[i], err = compiler.Compile(b.ctx, targets[i%len(targets)], sources[i/len(targets)], kiln.ForBundle())
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return kiln.Bundle(programs...)
}

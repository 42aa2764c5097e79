package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	"github.com/kiln/kiln"
)

const heavyHeaders = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n#include <cooperative_groups.h>\n"

func compileSets() []set {
	const small, heavy = "new small kernel", "new kernel with heavy headers"
	byKey := func(text string) kiln.Source {
		return kiln.Keyed("bench", func() (string, error) { return text, nil })
	}
	byText := func(text string) kiln.Source { return kiln.Text("k.cu", text) }
	return []set{
		{41, []work{{small, 1, only(newKernels(cudaSource(""), false)), []target{faster(small, cupy, 1.25)}}}},
		{5, []work{
			{"first kernel with heavy headers", 1, only(newKernels(cudaSource(heavyHeaders), true)), nil},
			{heavy, 1, only(newKernels(cudaSource(heavyHeaders), false)), []target{faster(heavy, floor, 5)}},
		}},
		{21, []work{
			{"hit in memory, by key", 10_000, only(memoryHits(byKey)), []target{under(2e-6)}},
			{"hit in memory, by text", 10_000, only(memoryHits(byText)), nil},
			{"hit on disk, heavy headers", 1, only(diskHits(cudaSource(heavyHeaders))), []target{under(2e-3)}},
		}},
	}
}

// source returns a kernel that no cache has seen. The peers compile the same text.
func source(headers string) string {
	return headers + fmt.Sprintf(`extern "C" __global__ void k(float a, const float* x, float* y, int n) {
	int i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i < n) y[i] = tanhf(a * x[i]) - expf(y[i]) * %d.f;
}`, 2+rand.IntN(1<<24))
}

func cudaSource(headers string) func() kiln.Source {
	return func() kiln.Source { return kiln.Text("k.cu", source(headers)) }
}

func (b *bench) kernel(source kiln.Source, name string) (*kiln.Kernel, error) {
	module, err := b.dev.Compile(b.ctx, source)
	if err != nil {
		return nil, err
	}
	return module.Kernel(name)
}

// newKernels goes from source to result, with nothing precompiled if first is set.
func newKernels(source func() kiln.Source, first bool) func(b *bench) (action, error) {
	return func(b *bench) (action, error) {
		values := randomFloats()
		x, errX := kiln.Upload(b.dev, values)
		y, errY := kiln.Upload(b.dev, values)
		compiler, err := kiln.DefaultCompiler()
		return repeated(func() error {
			if first {
				if err := compiler.Close(); err != nil {
					return err
				}
			}
			k, err := b.kernel(source(), "")
			if err != nil {
				return err
			}
			return cmp.Or(k.Launch(kiln.For(len(values)), 2, x, y, len(values)), y.Read(b.ctx, values))
		}), cmp.Or(errX, errY, err)
	}
}

func memoryHits(sourceOf func(text string) kiln.Source) func(b *bench) (action, error) {
	return func(b *bench) (action, error) {
		known := sourceOf(source(heavyHeaders))
		return repeated(func() error {
			_, err := b.kernel(known, "k")
			return err
		}), nil
	}
}

// diskHits gives each look-up a compiler of its own, whose memory is empty.
func diskHits(source func() kiln.Source) func(b *bench) (action, error) {
	return func(b *bench) (action, error) {
		known := source()
		return repeated(func() error {
			compiler, err := kiln.NewCompiler(kiln.CompilerConfig{})
			if err != nil {
				return err
			}
			program, err := compiler.Compile(b.ctx, b.dev.Info().Target, known)
			if err != nil {
				return err
			}
			module, err := b.dev.Load(program)
			if err != nil {
				return err
			}
			_, err = module.Kernel("")
			return err
		}), nil
	}
}

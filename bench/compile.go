package main

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/kiln/kiln"
)

const heavyHeaders = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n#include <cooperative_groups.h>\n"

// source returns a kernel that no cache has seen. The peers compile the same text.
func source(headers string) string {
	return headers + fmt.Sprintf(`extern "C" __global__ void k(float a, const float* x, float* y, int n) {
	int i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i < n) y[i] = tanhf(a * x[i]) - expf(y[i]) / %d.f;
}`, 2+rand.IntN(1<<24))
}

func (b *bench) kernel(dev *kiln.Device, source kiln.Source) (*kiln.Kernel, error) {
	module, err := dev.Compile(b.ctx, source)
	if err != nil {
		return nil, err
	}
	return module.Kernel("k")
}

func timeCompiles(b *bench) error {
	values := randomFloats()
	x, errX := kiln.Upload(b.dev, values)
	y, errY := kiln.Upload(b.dev, values)
	compiler, err := kiln.DefaultCompiler()
	if err := cmp.Or(errX, errY, err); err != nil {
		return err
	}
	// This drops the headers that an earlier pass has precompiled.
	if err := compiler.Close(); err != nil {
		return err
	}
	toResult := func(headers string) func() error {
		return func() error {
			k, err := b.kernel(b.dev, kiln.Text("k.cu", source(headers)))
			if err != nil {
				return err
			}
			return cmp.Or(k.Launch(kiln.For(len(values)), 2, x, y, len(values)), y.Read(b.ctx, values))
		}
	}
	err = b.record("new small kernel", 21, 1, toResult(""))
	start := time.Now()
	err = errors.Join(err, toResult(heavyHeaders)())
	b.results.add(cell{"first kernel with heavy headers", us}, time.Since(start).Seconds())
	return errors.Join(err, b.record("new kernel with heavy headers", 7, 1, toResult(heavyHeaders)), timeHits(b))
}

func timeHits(b *bench) error {
	const batch = 10_000
	text := source(heavyHeaders)
	keyed := kiln.Keyed(fmt.Sprint("bench ", rand.Int()), func() (string, error) { return text, nil })
	hits := func(source kiln.Source) func() error {
		return func() error {
			return repeat(batch, func() error {
				_, err := b.kernel(b.dev, source)
				return err
			})
		}
	}
	return errors.Join(
		b.record("hit in memory, by key", 9, batch, hits(keyed)),
		b.record("hit in memory, by text", 9, batch, hits(kiln.Text("k.cu", text))),
		b.record("hit on disk, heavy headers", 51, 1, func() error {
			compiler, err := kiln.NewCompiler(kiln.CompilerConfig{})
			if err != nil {
				return err
			}
			program, err := compiler.Compile(b.ctx, b.dev.Info().Target, kiln.Text("k.cu", text))
			if err != nil {
				return err
			}
			module, err := b.dev.Load(program)
			if err != nil {
				return err
			}
			_, err = module.Kernel("k")
			return err
		}))
}

package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kiln/kiln"
)

const heavyHeaders = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n#include <cooperative_groups.h>\n"

func compileSuite(b *bench) error {
	const smallGo = "new small Go kernel"
	if b.kind() == "sycl" {
		b.measure(5, work{smallGo, 1, only(newKernels(goSource, false)), nil})
		return nil
	}
	b.besideCUDA()
	small := work{"new small kernel", 1, only(newKernels(cudaSource(""), false)), []target{faster(1.25, cupy)}}
	byKey := func(text string) kiln.Source {
		return kiln.Keyed("bench", func() (string, error) { return text, nil })
	}
	byText := func(text string) kiln.Source { return kiln.Text("k.cu", text) }
	if b.kind() == "cpu" {
		b.measure(15, work{smallGo, 1, only(newKernels(goSource, false)), []target{under(0.15)}})
		b.measure(5, small)
		b.measure(21, work{"hit on disk, a small Go kernel", 1, only(diskHits(goSource)), []target{under(2e-3)}})
		return nil
	}
	b.measure(41, small)
	b.measure(5,
		work{"first kernel with heavy headers", 1, only(newKernels(cudaSource(heavyHeaders), true)), nil},
		work{"new kernel with heavy headers", 1, only(newKernels(cudaSource(heavyHeaders), false)), []target{faster(5, bare)}})
	b.measure(21,
		work{"hit in memory, by key", 10_000, only(memoryHits(byKey)), []target{under(2e-6)}},
		work{"hit in memory, by text", 10_000, only(memoryHits(byText)), nil},
		work{"hit on disk, heavy headers", 1, only(diskHits(cudaSource(heavyHeaders))), []target{under(2e-3)}})
	b.measureBundles()
	b.measure(41, work{smallGo, 1, only(newKernels(goSource, false)), []target{faster(3, cupy), faster(8, triton)}})
	b.measure(5, work{"64 new Go kernels on 16 threads", 1, only(manyKernels), []target{faster(6, bare)}})
	b.measure(101, work{"Go to PTX, a small kernel", 1, only(toPTX(goSource)), []target{under(2e-3)}})
	b.measure(41, work{"Go to PTX, with a new mix of math functions", 1, only(toPTX(mixedSource)), []target{under(2e-3)}})
	b.measure(5,
		work{"Go to PTX, 1,000 statements", 1, only(toPTX(statements(1000))), nil},
		work{"Go to PTX, 10,000 statements", 1, only(toPTX(statements(10_000))), nil})
	return nil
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

const (
	goHeading   = "package k\nimport (\n\"github.com/kiln/kiln/gpu\"\n\"github.com/kiln/kiln/gpu/gmath\"\n)\n"
	goSignature = "func K(t gpu.Thread, a float32, x, y []float32, n int32) {\n"
)

// goSource is the small kernel of cudaSource, in Go.
func goSource() kiln.Source { return smallSource("Tanh", "Exp") }

// mixedSource seldom repeats its functions, whose source must then be checked anew.
func mixedSource() kiln.Source {
	names := strings.Fields("Exp Expm1 Log Log2 Log1p Sqrt Rsqrt Cbrt Sin Cos Atan Asin Tanh Sinh Erf Erfc Sigmoid Gelu Silu Softplus")
	return smallSource(names[rand.IntN(len(names))], names[rand.IntN(len(names))])
}

func smallSource(f, g string) kiln.Source {
	return kiln.Text("k.go", goHeading+goSignature+fmt.Sprintf(`	if i := t.Index(); i < int(n) {
		y[i] = gmath.%s(a*x[i]) - gmath.%s(y[i])*%d
	}
}`, f, g, 2+rand.IntN(1<<24)))
}

func statements(count int) func() kiln.Source {
	return func() kiln.Source {
		var body strings.Builder
		for range count / 2 {
			fmt.Fprintf(&body, "if a > x[i+%d] {\n y[i] += gmath.Abs(a) * %d\n}\n", rand.IntN(100), rand.IntN(1<<24))
		}
		return kiln.Text("k.go", goHeading+goSignature+"i := t.Index()\n"+body.String()+"}")
	}
}

// manyKernels compiles and loads.
func manyKernels(b *bench) (action, error) {
	return repeated(func() error {
		var group errgroup.Group
		for range 16 {
			group.Go(func() error {
				return repeated(func() error {
					_, err := b.kernel(goSource(), "")
					return err
				})(4)
			})
		}
		return group.Wait()
	}), nil
}

// toPTX is Kiln's own share of a compile: all but the driver's.
func toPTX(source func() kiln.Source) func(b *bench) (action, error) {
	return func(b *bench) (action, error) {
		compiler, err := kiln.DefaultCompiler()
		return repeated(func() error {
			_, err := compiler.Compile(b.ctx, b.dev.Info().Target, source())
			return err
		}), err
	}
}

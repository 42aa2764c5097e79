package kiln_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/kiln/kiln"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	const source = `
		__global__ void saxpy(float a, const float* x, float* y, int n) {
			int i = blockIdx.x * blockDim.x + threadIdx.x;
			if (i < n) y[i] += a * x[i];
		}`
	dev := must(kiln.Open())
	defer dev.Close()

	module := must(dev.Compile(context.Background(), kiln.Text("saxpy.cu", source)))
	saxpy := must(module.Kernel("saxpy"))
	x := must(kiln.Upload(dev, []float32{1, 2, 3}))
	y := must(kiln.Upload(dev, []float32{10, 20, 30}))
	if err := saxpy.Launch(kiln.For(y.Len()), 2.0, x, y, y.Len()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(must(y.Download()))
}

func ExampleInstantiate() {
	const source = `template <class T, int N> __global__ void fill(T* y) { y[threadIdx.x] = N; }`
	dev := must(kiln.Open())
	defer dev.Close()

	module := must(dev.Compile(context.Background(), kiln.Text("fill.cu", source), kiln.Instantiate("fill<float,4>", "fill<int,8>")))
	fmt.Println(must(module.Kernel("fill<float,4>")))
}

// The function runs only if no earlier call, in any process, has left the key in the cache.
func ExampleKeyed() {
	const expression = "x * x + 1"
	source := kiln.Keyed("map v1 "+expression, func() (string, error) {
		return "__global__ void map(float* y) { float x = y[threadIdx.x]; y[threadIdx.x] = " + expression + "; }", nil
	})
	compiler := must(kiln.DefaultCompiler())
	fmt.Println(must(compiler.Compile(context.Background(), "cuda:sm_90", source)).Kernels())
}

func ExampleCompileError() {
	compiler := must(kiln.DefaultCompiler())
	_, err := compiler.Compile(context.Background(), "cuda:sm_90", kiln.Text("k.cu", "__global__ void k() { oops; }"))
	if failure, ok := errors.AsType[*kiln.CompileError](err); ok {
		fmt.Println(failure.File, failure.Line, failure.Message)
	}
}

// A compiler needs no device. For PTX, and in never-compile mode, it needs no toolkit either.
func ExampleCompiler() {
	const ptx = `
		.version 8.0
		.target sm_90
		.address_size 64
		.visible .entry idle() { ret; }`
	compiler := must(kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff, NeverCompile: true}))
	defer compiler.Close()

	program := must(compiler.Compile(context.Background(), "cuda:sm_90", kiln.Text("idle.ptx", ptx)))
	fmt.Println(program.Format(), program.Kernels())

	_, err := compiler.Compile(context.Background(), "cuda:sm_90", kiln.Text("k.cu", "__global__ void k() {}"))
	fmt.Println(err)
	// Output:
	// ptx [idle()]
	// kiln: compile: k.cu for cuda:sm_90: not in the cache, and compiling is turned off
}

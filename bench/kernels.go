package main

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/bench/kernels"
)

//go:embed kernels/kernels.go
var goKernels string

// launch is how both forms of a kernel are called, after their first argument, which takes the results.
type launch struct {
	shape      kiln.Shape
	results    int
	ours, nvcc []any
}

// inputs makes random buffers, and keeps the first error.
type inputs struct {
	dev *kiln.Device
	err error
}

func random[T any](in *inputs, n int, draw func() T) *kiln.Buffer[T] {
	values := make([]T, n)
	for i := range values {
		values[i] = draw()
	}
	return upload(in, values)
}

func upload[T any](in *inputs, values []T) *kiln.Buffer[T] {
	buffer, err := kiln.Upload(in.dev, values)
	in.err = cmp.Or(in.err, err)
	return buffer
}

func (in *inputs) floats(n int) *kiln.Buffer[float32] {
	return random(in, n, func() float32 { return 1 + rand.Float32() })
}

const blocks = 2048

// extent has the sizes of the nine kernels: the length of a line, the side of a grid, the number of bodies and the side of a matrix.
type extent struct{ long, side, bodies, matrix int }

// kernelRow is one of them at some size.
type kernelRow struct {
	kernel, size string
	make         func(in *inputs) launch
}

func squared(side int) string { return commas(side) + "²" }

func commas(n int) string { return humanize.Comma(int64(n)) }

func (e extent) rows() []kernelRow {
	long, side := e.long, e.side
	return []kernelRow{{"Saxpy", commas(long), func(in *inputs) launch {
		x, y := in.floats(long), in.floats(long)
		return launch{kiln.For(long).Block(256), long, []any{2, x, y}, []any{int32(long), float32(2), x, y}}
	}}, {"Reduce", commas(long), func(in *inputs) launch {
		x := in.floats(long)
		return launch{kiln.Grid(blocks).Block(256), blocks, []any{x}, []any{x, int32(long)}}
	}}, {"Transpose", squared(side), func(in *inputs) launch {
		x := in.floats(side * side)
		return launch{kiln.Grid(side/32, side/32).Block(32, 8), side * side, []any{x, side}, []any{x, int32(side)}}
	}}, {"Stencil", squared(side), func(in *inputs) launch {
		x := in.floats(side * side)
		return launch{kiln.For(side, side).Block(32, 8), side * side, []any{x, side}, []any{x, int32(side)}}
	}}, {"Histogram", commas(long), func(in *inputs) launch {
		words := random(in, long, rand.Uint32)
		return launch{kiln.Grid(blocks).Block(256), blocks * 256, []any{words}, []any{words, int32(long)}}
	}}, {"NBody", commas(e.bodies), func(in *inputs) launch {
		n := e.bodies
		bodies := upload(in, randomBodies(n))
		return launch{kiln.For(n).Block(256), 3 * n, []any{bodies}, []any{bodies, int32(n)}}
	}}, {"MatMul", squared(e.matrix), func(in *inputs) launch {
		n := e.matrix
		a, b := in.floats(n*n), in.floats(n*n)
		return launch{kiln.Grid(n/64, n/64).Block(16, 16), n * n, []any{a, b, n}, []any{a, b, int32(n)}}
	}}, {"MatVec4", commas(4*side) + " × " + commas(side), func(in *inputs) launch {
		rows := 4 * side
		weights, scales, x := random(in, rows*side/8, rand.Uint32), in.floats(rows*side/32), in.floats(side)
		return launch{kiln.Grid(1, rows/8).Block(32, 8), rows, []any{weights, scales, x}, []any{weights, scales, x, int32(side)}}
	}}, {"BlackScholes", commas(long), func(in *inputs) launch {
		args := []any{in.floats(long), in.floats(long), in.floats(long), float32(0.02), float32(0.3)}
		return launch{kiln.For(long).Block(256), long, args, append([]any{int32(long)}, args...)}
	}}}
}

func randomBodies(n int) []kernels.Body {
	bodies := make([]kernels.Body, n)
	for i := range bodies {
		bodies[i] = kernels.Body{X: rand.Float32(), Y: rand.Float32(), Z: rand.Float32(), M: rand.Float32() / float32(n)}
	}
	return bodies
}

// rival gives the peer's form of a kernel, and the results of one launch.
type rival func(b *bench, kernel string, l launch) (action, []float32, error)

// kernelSuite times each Go kernel, with its checks, beside the same in CUDA C++ or SYCL.
func kernelSuite(b *bench) error {
	if b.kind() == "cpu" {
		b.measureOnCPU()
		return nil
	}
	who, theirs, usual, count, slack := nvcc, nvccKernels(b), 11, 10, 1.2
	if b.kind() == "sycl" {
		who, theirs, usual, count, slack = byHand, newSYCLPeer(b).kernel, 31, 1, 1.15
	}
	measure := func(title string, e extent, count int) {
		// The kernels take whole tiles, and SYCL's whole blocks.
		e = extent{b.size(e.long, 256), b.size(e.side, 32), b.size(e.bodies, 256), b.size(e.matrix, 64)}
		var names []string
		for _, row := range e.rows() {
			names = append(names, row.kernel+" of "+row.size)
			b.measure(usual, work{names[len(names)-1], count, row.beside(who, theirs), []target{faster(1 / slack)}})
		}
		b.mean(title, names, 1/1.05, who)
	}
	if b.Info.GPU {
		measure("large kernels", extent{1 << 26, 1 << 13, 1 << 16, 1 << 12}, count)
	} else {
		measure("large kernels", extent{1 << 22, 1 << 11, 1 << 14, 1 << 10}, count)
	}
	if b.seeded() {
		measure("small kernels", extent{50_000, 224, 768, 192}, 20*count)
	}
	return nil
}

func (row kernelRow) beside(who string, peer rival) preparation {
	return func(b *bench) ([]entrant, error) {
		in := &inputs{dev: b.dev}
		l := row.make(in)
		ours, ourResults, errOurs := b.kernelAction(kiln.Text("kernels.go", goKernels), row.kernel, l, l.ours)
		if err := cmp.Or(in.err, errOurs); err != nil {
			return nil, err
		}
		theirs, theirResults, err := peer(b, row.kernel, l)
		return []entrant{b.timed(us, ours), b.timed(who, theirs)}, cmp.Or(err, agree(ourResults, theirResults, who, 1e-5))
	}
}

// nvccKernels are launched by Kiln too.
func nvccKernels(b *bench) rival {
	cubin := filepath.Join(b.Dir, "kernels.cubin")
	arch := "-arch=" + strings.TrimPrefix(b.Info.Target, "cuda:")
	build := sync.OnceValue(b.command(cudaTool("nvcc"), "-O3", arch, "-cubin", "-o", cubin, "peers/kernels.cu").Run)
	return func(b *bench, kernel string, l launch) (action, []float32, error) {
		if err := build(); err != nil {
			return nil, nil, fmt.Errorf("nvcc: %w", err)
		}
		return b.kernelAction(kiln.File(cubin), kernel, l, l.nvcc)
	}
}

// kernelAction also returns the results of one launch.
func (b *bench) kernelAction(source kiln.Source, name string, l launch, args []any) (action, []float32, error) {
	k, errKernel := b.kernel(source, name)
	out, errOut := kiln.Alloc[float32](b.dev, l.results)
	if err := cmp.Or(errKernel, errOut); err != nil {
		return nil, nil, err
	}
	args = append([]any{out}, args...)
	do := repeated(func() error { return k.Launch(l.shape, args...) })
	err := do(1)
	results, errRead := out.Download()
	return do, results, errors.Join(err, errRead)
}

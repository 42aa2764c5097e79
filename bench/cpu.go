package main

import (
	"cmp"
	"embed"
	"fmt"
	"runtime"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/bench/kernels"
)

//go:embed kernels/*.go
var goFiles embed.FS

var (
	goOnCPU   = kiln.Files(goFiles, "kernels")
	cudaOnCPU = kiln.Files(files, "peers/cpu.cu")
)

// sizes are those of the work on the CPU. A side is that of a square.
type sizes struct {
	bodies, options, pictureSide int
	long, gridSide               int
	leaves, matrixSide           int
	// more multiplies the counts.
	more int
}

func (b *bench) measureOnCPU() {
	all := []sizes{{1 << 14, 1 << 23, 1 << 11, 1 << 26, 1 << 13, 1 << 22, 1 << 9, 1}}
	if b.seeded() {
		all = append(all, sizes{300, 10_000, 70, 50_000, 220, 0, 0, 100})
	}
	for _, s := range all {
		for _, n := range []*int{&s.bodies, &s.options, &s.pictureSide, &s.long, &s.gridSide, &s.leaves, &s.matrixSide} {
			*n = b.size(*n, 1)
		}
		b.beside(b.cpuPeer(openMP, "openmp", "-fopenmp", s.long, s.gridSide), b.cpuPeer(pocl, "pocl", "-lOpenCL", s.leaves, s.matrixSide))
		s.measureCompute(b)
		s.measureMemory(b)
		if s.leaves > 0 { // A small launch would hide its barriers.
			s.measureBarriers(b)
		}
	}
}

func (b *bench) cpuPeer(who, name, flag string, long, side int) *peer {
	threads := fmt.Sprint(runtime.GOMAXPROCS(0))
	return &peer{
		columns: []string{who}, build: b.command("g++", "-O3", "-march=native", "-std=c++17", "-o", name, "peers/"+name+".cc", flag),
		cmd: with(b.command("./"+name, fmt.Sprint(long), fmt.Sprint(side)),
			"OMP_NUM_THREADS="+threads, "POCL_MAX_PTHREAD_COUNT="+threads, "POCL_CPU_MAX_CU_COUNT="+threads),
	}
}

// pattern returns values from 1 to 2, which peers/cpu.h makes too.
func pattern(n int, seed uint32) []float32 {
	values := make([]float32, n)
	parallel(n, 1<<16, func(start, end int) {
		for i := start; i < end; i++ {
			h := (uint32(i) + seed<<28) * 2654435761
			values[i] = 1 + float32((h^h>>15)*2246822519>>9)/(1<<23)
		}
	})
	return values
}

// measureCompute times Go kernels beside plain Go.
func (s sizes) measureCompute(b *bench) {
	add := func(name, kernel string, tolerance float64, setUp func(in *inputs) (launch, func(out []float32))) {
		prepare := func(b *bench) ([]entrant, error) {
			in := &inputs{dev: b.dev}
			l, loop := setUp(in)
			ours, results, err := b.kernelAction(goOnCPU, kernel, l, l.ours)
			out := make([]float32, l.results)
			loop(out)
			theirs := repeated(func() error { loop(out); return nil })
			return []entrant{b.timed(us, ours), b.timed(goLoop, theirs)}, cmp.Or(in.err, err, agree(results, out, goLoop, tolerance))
		}
		b.measure(9, work{name, s.more, prepare, []target{faster(4)}})
	}
	add("Go kernel: n-body of "+commas(s.bodies), "Gravity", 1e-5, func(in *inputs) (launch, func([]float32)) {
		bodies := randomBodies(s.bodies)
		return launch{shape: kiln.For(s.bodies), results: 3 * s.bodies, ours: []any{upload(in, bodies)}}, func(out []float32) {
			parallel(len(bodies), 32, func(start, end int) { gravity(out, bodies, start, end) })
		}
	})
	add("Go kernel: Black-Scholes of "+commas(s.options), "BlackScholes", 1e-5, func(in *inputs) (launch, func([]float32)) {
		const rate, volatility = 0.02, 0.3
		prices, strikes, years := pattern(s.options, 0), pattern(s.options, 1), pattern(s.options, 2)
		args := []any{upload(in, prices), upload(in, strikes), upload(in, years), rate, volatility}
		return launch{shape: kiln.For(s.options), results: s.options, ours: args}, func(out []float32) {
			parallel(len(out), 4096, func(start, end int) { blackScholes(out, prices, strikes, years, rate, volatility, start, end) })
		}
	})
	// Fused products change the counts of a few points at the edge of the set.
	add("Go kernel: Mandelbrot of "+squared(s.pictureSide), "Mandelbrot", 0.02, func(*inputs) (launch, func([]float32)) {
		n, limit := s.pictureSide, 256
		return launch{shape: kiln.For(n, n), results: n * n, ours: []any{n, limit}}, func(out []float32) {
			parallel(n, 1, func(row, _ int) { mandelbrot(out, n, limit, row) })
		}
	})
}

// besidePeer is a kernel that a program of peers/ has too. That knows it by the first word after the colon in its row's name.
type besidePeer struct {
	source kiln.Source
	kernel string
	// partial says that the results are to be summed.
	partial bool
	setUp   func(in *inputs) launch
}

func (p besidePeer) prepare(name string) func(b *bench) (action, error) {
	return func(b *bench) (action, error) {
		runtime.GC() // It frees the buffers of earlier rows.
		in := &inputs{dev: b.dev}
		l := p.setUp(in)
		do, results, err := b.kernelAction(p.source, p.kernel, l, l.ours)
		if p.partial {
			total := 0.0
			for _, each := range results {
				total += float64(each)
			}
			results = []float32{float32(total)}
		}
		if err := cmp.Or(in.err, err); err != nil {
			return nil, err
		}
		return do, b.compareWithPeers(name, results, 1e-5)
	}
}

func blocksOf(n, each int) int { return (n + each - 1) / each }

// measureMemory times kernels that are bound by memory beside OpenMP.
func (s sizes) measureMemory(b *bench) {
	n, side, tiles, strides := s.long, s.gridSide, blocksOf(s.long, kernels.Tile), min(blocks, blocksOf(s.long, 256))
	add := func(name string, slack float64, p besidePeer) {
		b.measure(9, work{name, 3 * s.more, only(p.prepare(name)), []target{faster(1 / slack)}})
	}
	saxpy := func(in *inputs) launch {
		return launch{shape: kiln.For(n), results: n, ours: []any{2, upload(in, pattern(n, 0)), upload(in, pattern(n, 1))}}
	}
	stencil := func(in *inputs) launch {
		return launch{shape: kiln.For(side, side), results: side * side, ours: []any{upload(in, pattern(side*side, 0)), side}}
	}
	sum := func(blocks, results int) func(in *inputs) launch {
		return func(in *inputs) launch {
			return launch{shape: kiln.Grid(blocks).Block(256), results: results, ours: []any{upload(in, pattern(n, 0))}}
		}
	}
	withLength := func(setUp func(in *inputs) launch) func(in *inputs) launch {
		return func(in *inputs) launch {
			l := setUp(in)
			l.ours = append(l.ours, n)
			return l
		}
	}
	add("Go kernel: saxpy of "+commas(n), 1.15, besidePeer{goOnCPU, "Saxpy", false, saxpy})
	add("Go kernel: stencil of "+squared(side), 1.15, besidePeer{goOnCPU, "Stencil", false, stencil})
	add("Go kernel: reduction by tiles of "+commas(n), 1.15, besidePeer{goOnCPU, "ReduceTiles", true, sum(tiles, tiles)})
	add("Go kernel: reduction by a grid stride of "+commas(n), 1.15, besidePeer{goOnCPU, "Reduce", true, sum(strides, strides)})
	add("CUDA C++: saxpy of "+commas(n), 1.25, besidePeer{cudaOnCPU, "Saxpy", false, withLength(saxpy)})
	add("CUDA C++: stencil of "+squared(side), 1.25, besidePeer{cudaOnCPU, "Stencil", false, stencil})
	add("CUDA C++: reduction to a sum a thread of "+commas(n), 1.25, besidePeer{cudaOnCPU, "Partials", true, withLength(sum(tiles, 256*tiles))})
}

// measureBarriers counts a thread's passing of a barrier as one operation, with the work between barriers included.
// The time is that of one core: a round counts only one core's share of the passes, for the peer too.
func (s sizes) measureBarriers(b *bench) {
	add := func(name string, passes int, p besidePeer) {
		prepare := func(b *bench) (action, error) {
			do, err := p.prepare(name)(b)
			return func(int) error { return do(1) }, err
		}
		b.measure(7, work{name, passes / runtime.GOMAXPROCS(0), only(prepare), []target{under(20e-9)}})
	}
	trees, n, tiles := blocksOf(s.leaves, 256), s.matrixSide, blocksOf(s.matrixSide, 16)
	add("CUDA C++, a thread at a barrier: tree sum of "+commas(s.leaves), trees*256*8, besidePeer{cudaOnCPU, "Tree", false, func(in *inputs) launch {
		return launch{shape: kiln.Grid(trees).Block(256), results: trees, ours: []any{upload(in, pattern(s.leaves, 0)), s.leaves}}
	}})
	add("CUDA C++, a thread at a barrier: matrix product of "+squared(n), tiles*tiles*256*2*tiles, besidePeer{cudaOnCPU, "Product", false, func(in *inputs) launch {
		return launch{shape: kiln.Grid(tiles, tiles).Block(16, 16), results: n * n, ours: []any{upload(in, pattern(n*n, 0)), upload(in, pattern(n*n, 1)), n}}
	}})
}

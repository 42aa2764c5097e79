package ops

import (
	"context"
	"math"
	"math/bits"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array/internal/ops/kernels"
	"github.com/kiln/kiln/internal/ceil"
	"github.com/kiln/kiln/internal/scalar"
)

// Scatter undoes take. Its inputs are numbers of shape Outer×M×Inner, and M int64 indices. Its result, of shape
// Outer×N×Inner, has at each index the sum of the rows that have it, added to a third input of that shape if there is one.
// None of them is empty, and M is at most [MaxSorted].
type Scatter struct {
	// Type is Int64, Float32 or Float64.
	Type        scalar.Type
	N, M, Inner int
	// Neutral makes the sum of no floats -0, which changes nothing that it is added to.
	Neutral bool
	// inOrder asks for the kernel of CPUs on any device.
	inOrder bool
}

// Name is for explanations.
func (Scatter) Name() string { return "scatter" }

// scatterer is the kernels for a type of sum, a type of row number, and a kernels.Spread.
type scatterer struct {
	sum, row scalar.Type
	spread   int
}

func (c Scatter) scatterer() scatterer {
	return scatterer{c.Type, c.sort().Type, min(c.Inner, kernels.Spread)}
}

// orderly is the kernel of CPUs for a type of sum.
type orderly struct{ sum scalar.Type }

func (p orderly) source() recipe {
	return recipe{files: []string{"inorder.go", "element.go"}, kernels: []string{"ScatterInOrder[" + p.sum.String() + "]"}}
}

func (p scatterer) source() recipe {
	sum, row := p.sum.String(), p.row.String()
	return recipe{
		files:     []string{"scatter.go", "element.go"},
		kernels:   []string{"List[" + row + "]", "Bound[" + row + "]", "SumChunks[" + row + ", " + sum + "]", "Gather[" + sum + "]"},
		constants: map[string]int{"Spread": p.spread},
	}
}

// sort is that of the indices.
func (c Scatter) sort() Sort {
	t := scalar.Uint32
	if c.N > math.MaxUint32 {
		t = scalar.Uint64
	}
	return Sort{Type: t, Rows: 1, N: c.M, Kept: c.M, bits: max(bits.Len(uint(c.N-1)), 1)}
}

// Prepare compiles the kernels.
func (c Scatter) Prepare(ctx context.Context, dev *kiln.Device) error {
	if c.inOrder || isCPU(dev) {
		return prepare(ctx, dev, orderly{c.Type})
	}
	return prepare(ctx, dev, append(c.sort().programs(dev), c.scatterer())...)
}

// Run queues them.
func (c Scatter) Run(s *kiln.Stream, out *kiln.Buffer[byte], inputs []*kiln.Buffer[byte]) error {
	r := &run{stream: s}
	switch c.Type {
	case scalar.Float32:
		scatterAs[float32](r, c, out, inputs)
	case scalar.Float64:
		scatterAs[float64](r, c, out, inputs)
	default:
		scatterAs[int64](r, c, out, inputs)
	}
	return r.end()
}

func scatterAs[S kernels.Sum](r *run, c Scatter, out *kiln.Buffer[byte], inputs []*kiln.Buffer[byte]) {
	source, indices := inputs[0], inputs[1]
	var base *kiln.Buffer[S]
	if len(inputs) > 2 {
		base = as[S](r, inputs[2])
	}
	var zero S
	if c.Neutral {
		zero = -zero
	}
	switch {
	case c.inOrder || isCPU(r.stream.Device()):
		// Each part reads every index, which costs as much as adding a few terms.
		const fewTerms = 16
		size := out.Len() / c.Type.Size()
		matrices := size / c.N / c.Inner
		rows := ceil.Div(c.N, max(min(r.stream.Device().Info().Multiprocessors/matrices, c.Inner/fewTerms), 1))
		excesses := scratch[S](r, size)
		r.launch(orderly{c.Type}, 0, kiln.Grid(matrices*ceil.Div(c.N, rows)), as[S](r, out), base, excesses, as[S](r, source), as[int](r, indices), c.N, c.Inner, rows, zero)
	case c.sort().Type == scalar.Uint64:
		gather(r, c, out, source, base, arrange[uint64](r, c, indices), zero)
	default:
		gather(r, c, out, source, base, arrange[uint32](r, c, indices), zero)
	}
}

// moves are the rows of the source, in the order of those of the result that they go to.
type moves struct {
	to    kiln.Memory
	from  *kiln.Buffer[int]
	ofRow *kiln.Buffer[kernels.Moves]
}

func arrange[K uint32 | uint64](r *run, c Scatter, indices *kiln.Buffer[byte]) moves {
	p := c.scatterer()
	rows, to := scratch[K](r, c.M), scratch[K](r, c.M)
	m := moves{to, scratch[int](r, c.M), scratch[kernels.Moves](r, c.N)}
	r.launch(p, 0, kiln.For(max(c.M, c.N)), rows, m.ofRow, as[int](r, indices))
	c.sort().queue(r, as[byte](r, to), m.from, as[byte](r, rows))
	r.launch(p, 1, kiln.For(c.M), m.ofRow, to)
	return m
}

func gather[S kernels.Sum](r *run, c Scatter, out, source *kiln.Buffer[byte], base *kiln.Buffer[S], m moves, zero S) {
	p, size := c.scatterer(), out.Len()/c.Type.Size()
	const fewTerms = 256 // for one thread
	all, columns := kernels.Terms{Columns: c.Inner}, size/c.N
	for count := c.M; count > fewTerms; all.Levels++ {
		count /= kernels.Chunk
		all.Stored += count
	}
	terms, chunks := as[S](r, source), scratch[S](r, max(all.Stored*columns, c.Inner))
	row, below, threads := 0, 0, columns/c.Inner*ceil.Div(c.Inner, p.spread)
	for level, count := 1, c.M/kernels.Chunk; level <= all.Levels; level, count = level+1, count/kernels.Chunk {
		r.launch(p, 2, kiln.For(count*threads), chunks, terms, m.to, m.from, all, level, row, below)
		row, below = row+count, row
	}
	r.launch(p, 3, kiln.For(c.N*threads), as[S](r, out), base, chunks, terms, m.from, m.ofRow, all, zero)
}

// Unsort is the gradient of [Sort]. Its inputs are floats and int64 indices, in rows of Kept. No index repeats in a row,
// so nothing is added. Its result has rows of N, with zeros at the other indices.
type Unsort struct {
	// Type is Float32 or Float64.
	Type    scalar.Type
	N, Kept int
}

// Name is for explanations.
func (Unsort) Name() string { return "unsort" }

type unsorter struct{ t scalar.Type }

func (p unsorter) source() recipe {
	return recipe{files: []string{"scatter.go", "element.go"}, kernels: []string{"Unsort[" + p.t.String() + "]"}}
}

// Prepare compiles the kernel.
func (c Unsort) Prepare(ctx context.Context, dev *kiln.Device) error {
	return prepare(ctx, dev, unsorter{c.Type})
}

// Run queues it.
func (c Unsort) Run(s *kiln.Stream, result *kiln.Buffer[byte], inputs []*kiln.Buffer[byte]) error {
	r := &run{stream: s}
	if c.Kept < c.N {
		r.err = result.On(s).Fill(0)
	}
	out, in := formats[c.Type].buffers(r, result, inputs[0])
	r.launch(unsorter{c.Type}, 0, kiln.For(inputs[0].Len()/c.Type.Size()), out, in, as[int](r, inputs[1]), c.N, c.Kept)
	return r.end()
}

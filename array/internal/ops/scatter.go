package ops

import (
	"context"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array/internal/ops/kernels"
	"github.com/kiln/kiln/internal/scalar"
)

// Scatter is the gradient of take. Its inputs are floats of shape Outer×M×Inner, and M int64 indices. Its result,
// of shape Outer×N×Inner, has at each index the sum of the rows that have it. None of them is empty.
type Scatter struct {
	// Type is Float32 or Float64.
	Type     scalar.Type
	N, Inner int
}

// Name is for explanations.
func (Scatter) Name() string { return "scatter" }

func (c Scatter) program() program {
	argument := "[" + c.Type.String() + "]"
	return program{file: "scatter.go", instances: [2]string{"SumChunks" + argument, "Gather" + argument}}
}

// Prepare compiles the kernels.
func (c Scatter) Prepare(ctx context.Context, dev *kiln.Device) error {
	_, err := c.program().load(ctx, dev)
	return err
}

// Run queues them.
func (c Scatter) Run(s *kiln.Stream, out *kiln.Buffer[byte], inputs []*kiln.Buffer[byte]) error {
	r := start(s, c.program())
	if c.Type == scalar.Float32 {
		scatter[float32](r, c, out, inputs[0], inputs[1])
	} else {
		scatter[float64](r, c, out, inputs[0], inputs[1])
	}
	return r.end()
}

func scatter[F float32 | float64](r *run, c Scatter, out, source, indices *kiln.Buffer[byte]) {
	count, size := indices.Len()/scalar.Int64.Size(), out.Len()/c.Type.Size()
	moves, spare := scratch(r, kiln.AllocUninitialized[kernels.Move], count), scratch(r, kiln.AllocUninitialized[kernels.Move], count)
	r.launch("List", kiln.For(count), moves, as[int](r, indices), c.N)
	for length := 1; length < count; length *= 2 {
		r.launch("Merge", kiln.For(count), spare, moves, length)
		moves, spare = spare, moves
	}
	starts := scratch(r, kiln.AllocUninitialized[int], c.N+1)
	r.launch("Bound", kiln.For(c.N+1), starts, moves)

	names, sums := c.program().instances, size/c.N*(count/kernels.Chunk)
	chunks, terms := scratch(r, kiln.AllocUninitialized[F], sums), as[F](r, source)
	r.launch(names[0], kiln.For(sums), chunks, terms, moves, c.Inner)
	r.launch(names[1], kiln.For(size), as[F](r, out), chunks, terms, moves, starts, c.Inner)
}

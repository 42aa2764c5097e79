package kernels

import "github.com/kiln/kiln/gpu"

// Product describes a batch of products of M×K and K×N matrices. K is divided into parts of some length below 2³¹, and each part
// has a result of its own: the output is contiguous, of shape Parts×Batch×M×N.
type Product struct {
	Batch, M, N, K int
	Parts, Length  int
	A, B           Factor
}

// Factor places the elements of a batch of matrices. Line is the step to the next row of A or column of B, and Deep that along K.
// No step is negative.
type Factor struct{ Batch, Line, Deep int }

// share is the work of a block.
type share struct {
	// a, b and out are where its tile starts in each.
	a, b, out int
	// rows, columns and depth count what is left from there on.
	rows, columns, depth int
}

// share gives neighbouring blocks the same lines of the larger operand, so that those are read from memory once.
func (p Product) share(t gpu.Thread, height, width int) share {
	block, down, across := uint32(t.BlockIdx().X), uint32((p.M+height-1)/height), uint32((p.N+width-1)/width)
	tile, result := block%(down*across), block/(down*across)
	inner := min(down, across)
	i, j := tile%inner, tile/inner
	if down > across {
		i, j = j, i
	}
	row, column, batch, k := int(i)*height, int(j)*width, int(result%uint32(p.Batch)), int(result/uint32(p.Batch))*p.Length
	return share{
		batch*p.A.Batch + row*p.A.Line + k*p.A.Deep, batch*p.B.Batch + column*p.B.Line + k*p.B.Deep,
		(int(result)*p.M+row)*p.N + column, p.M - row, p.N - column, min(p.K-k, p.Length),
	}
}

// Wrapping is the format of integers I, whose sums wrap as they do.
type Wrapping[I, S gpu.Number] struct{}

func (Wrapping[I, S]) load(x I) S  { return S(x) } //nolint:unused // Only instances call it.
func (Wrapping[I, S]) store(x S) I { return I(x) } //nolint:unused // Only instances call it.

// Widening reads as F does, and stores float32.
type Widening[F Converter[I, float32, I], I any] struct{ Single }

func (Widening[F, I]) load(x I) float32 {
	var format F
	return format.load(x)
}

var (
	_ Converter[uint8, uint32, uint8]          = Wrapping[uint8, uint32]{}
	_ Converter[gpu.Float16, float32, float32] = Widening[Half, gpu.Float16]{}
)

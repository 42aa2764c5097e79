package ops

import (
	"context"
	"fmt"
	"math"
	"math/bits"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array/internal/ops/kernels"
	"github.com/kiln/kiln/internal/scalar"
)

// MaxSorted is the most elements in a row that is sorted.
const MaxSorted = math.MaxInt32

// Sort orders rows of N elements, and keeps the first so many of each, which is at least one. Ties keep their order, and NaN comes last.
type Sort struct {
	Type          scalar.Type
	Rows, N, Kept int
	Descending    bool
	// Indices and Values say what the result has: int64s, and after them the elements.
	Indices, Values bool
}

// Name is for explanations.
func (c Sort) Name() string {
	switch {
	case c.Kept < c.N:
		return "topk"
	case c.Values:
		return "sort"
	}
	return "argsort"
}

// sorter is a kernel for elements of some size.
type sorter struct {
	kernel      string
	size, items int
	floats      bool
}

func (p sorter) source() recipe {
	file, entry := "sort.go", "Short, uint32"
	if p.kernel == "Select" {
		file = "select.go"
	}
	if p.size == 8 {
		entry = "Long, uint64"
	}
	return recipe{
		files:     []string{file, "entry.go"},
		kernels:   []string{fmt.Sprintf("%s[%s, uint%d]", p.kernel, entry, 8*p.size)},
		constants: map[string]int{"Items": p.items, "Floats": truth(p.floats)},
	}
}

const (
	sortTile = kernels.Sorters * kernels.Items
	// A small tile is sorted sooner, and serves while it has room for several times what is kept.
	fewItems, fewKept = 3, 128
)

func (c Sort) selects() bool { return c.N > sortTile && c.Kept < sortTile/2 }

func (c Sort) program(kernel string) sorter {
	p := sorter{kernel, c.Type.Size(), kernels.Items, c.Type.IsFloat()}
	if kernel == "Select" && c.Kept <= fewKept {
		p.items = fewItems
	}
	return p
}

func (c Sort) programs() []program {
	switch {
	case c.selects():
		return []program{c.program("Select")}
	case c.N <= sortTile:
		return []program{c.program("SortTiles")}
	}
	return []program{c.program("SortTiles"), c.program("MergeTiles")}
}

// Prepare compiles the kernels.
func (c Sort) Prepare(ctx context.Context, dev *kiln.Device) error {
	return prepare(ctx, dev, c.programs()...)
}

// Run queues them.
func (c Sort) Run(s *kiln.Stream, out *kiln.Buffer[byte], inputs []*kiln.Buffer[byte]) error {
	r, count := &run{stream: s}, c.Rows*c.Kept
	var indices, values *kiln.Buffer[byte]
	start := truth(c.Indices) * count * scalar.Int64.Size()
	if c.Indices {
		indices = slice(r, out, 0, start)
	}
	if c.Values {
		values = slice(r, out, start, start+count*c.Type.Size())
	}
	c.queue(r, values, as[int](r, indices), inputs[0])
	return r.end()
}

// queue takes nil for a result that is not wanted.
func (c Sort) queue(r *run, values *kiln.Buffer[byte], indices *kiln.Buffer[int], in *kiln.Buffer[byte]) {
	switch c.Type.Size() {
	case 1:
		sortAs[kernels.Short, uint8](r, c, values, indices, in)
	case 2:
		sortAs[kernels.Short, uint16](r, c, values, indices, in)
	case 4:
		sortAs[kernels.Short, uint32](r, c, values, indices, in)
	default:
		sortAs[kernels.Long, uint64](r, c, values, indices, in)
	}
}

func (c Sort) rows() kernels.Rows {
	r := kernels.Rows{Count: c.Rows, N: c.N, Kept: c.Kept, Sign: 1 << (8*c.Type.Size() - 1)}
	switch c.Type {
	case scalar.Int8, scalar.Int16, scalar.Int32, scalar.Int64:
		r.Flip = r.Sign
	case scalar.Float16:
		r.Infinity = 0x7c00
	case scalar.BFloat16:
		r.Infinity = 0x7f80
	case scalar.Float32:
		r.Infinity = 0x7f80 << 16
	case scalar.Float64:
		r.Infinity = 0x7ff0 << 48
	}
	if c.Descending {
		r.Flip ^= 2*r.Sign - 1
	}
	return r
}

func sortAs[E any, U kernels.Bits](r *run, c Sort, result *kiln.Buffer[byte], indices *kiln.Buffer[int], elements *kiln.Buffer[byte]) {
	values, in, rows := as[U](r, result), as[U](r, elements), c.rows()
	var from, to, spare *kiln.Buffer[E]
	if c.selects() {
		p, n := c.program("Select"), c.N
		if stretch := c.stretch(r.stream.Device()); stretch < c.N {
			stretches := ceilDiv(c.N, stretch)
			from, n = scratch(r, kiln.AllocUninitialized[E], c.Rows*stretches*c.Kept), stretches*c.Kept
			r.launch(p, 0, kiln.Grid(c.Rows*stretches), nil, nil, from, nil, in, rows, c.N, stretch, stretches)
		}
		r.launch(p, 0, kiln.Grid(c.Rows), values, indices, nil, from, in, rows, n, n, 1)
		return
	}
	pieces, teamBits := ceilDiv(c.N, sortTile), bits.Len(uint(ceilDiv(min(c.N, sortTile), kernels.Items)-1))
	if pieces > 1 {
		to = scratch(r, kiln.AllocUninitialized[E], c.Rows*c.N)
	}
	if pieces > 2 {
		spare = scratch(r, kiln.AllocUninitialized[E], c.Rows*c.N)
	}
	grid := kiln.Grid(ceilDiv(c.Rows, kernels.Sorters>>teamBits) * pieces)
	r.launch(c.program("SortTiles"), 0, grid, values, indices, to, in, rows, teamBits, pieces)
	for tiles := 1; tiles < pieces; tiles *= 2 {
		if from, to, spare = to, spare, to; 2*tiles >= pieces {
			to = nil
		}
		r.launch(c.program("MergeTiles"), 0, grid, values, indices, to, from, in, rows, tiles, pieces)
	}
}

// stretch is how much of a row one block selects from: little enough to fill the device, but no less than the block
// has that then selects from their entries.
func (c Sort) stretch(dev *kiln.Device) int {
	const resident = 4
	filling := ceilDiv(c.N, max(resident*dev.Info().Multiprocessors/c.Rows, 1))
	balanced := int(math.Sqrt(float64(c.N * c.Kept)))
	return ceilDiv(max(filling, balanced, 2*kernels.Batch), kernels.Batch) * kernels.Batch
}

// Bytes copies the start of its input, so that a part of another operator's result gets a type of its own.
type Bytes struct{}

// Name is for explanations.
func (Bytes) Name() string { return "copy" }

// Prepare has nothing to compile.
func (Bytes) Prepare(context.Context, *kiln.Device) error { return nil }

// Run queues the copy.
func (Bytes) Run(s *kiln.Stream, out *kiln.Buffer[byte], inputs []*kiln.Buffer[byte]) error {
	in, err := inputs[0].Slice(0, out.Len())
	if err != nil {
		return err
	}
	return kiln.Copy(out.On(s), in)
}

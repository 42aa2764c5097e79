package cublas

import (
	"math"
	"runtime"
	"unsafe"

	"github.com/kiln/kiln/internal/ffi"
)

// Type is that of the elements.
type Type uintptr

// The types. The 16-bit ones accumulate in float32.
const (
	Float32  Type = 0
	Float64  Type = 1
	Float16  Type = 2
	BFloat16 Type = 14
)

// The other constants of the library's headers.
const (
	success = 0

	compute32   = 68
	compute64   = 70
	computeTF32 = 77

	descTransposeA = 3
	descTransposeB = 4
	transposed     = 1

	layoutBatch       = 5
	layoutBatchStride = 6

	preferWorkspace  = 1
	preferReduction  = 3
	preferAlignmentA = 5
	preferAlignmentB = 6
	preferAlignmentC = 7
	preferAlignmentD = 8
	// reduceInComputeType keeps the parts of a sum from being rounded to 16 bits.
	reduceInComputeType = 2
)

// choice is a cublasLtMatmulHeuristicResult_t.
type choice struct {
	algorithm [8]uint64
	workspace uint64
	_         [6]uint32
}

// MaxAlignment is the most, in bytes, that the library makes use of.
const MaxAlignment = 256

// Matrix places a batch of matrices in memory, by columns unless it is transposed. Lead and Stride, in elements, are
// the steps to the next of those and to the next matrix.
type Matrix struct {
	Transposed   bool
	Lead, Stride int
}

// Product is a batch of products of M×K and K×N matrices, whose results are contiguous and stored by columns.
type Product struct {
	Type           Type
	TF32           bool
	Batch, M, N, K int
	A, B           Matrix
	// Alignment is in bytes, for A, B and the result. Workspace is the most that the library may ask for.
	Alignment [3]int
	Workspace int
}

// Plan is a product with its algorithm, which the library chooses from the description alone.
type Plan struct {
	handle *Handle
	objects
	choice    choice
	one, zero uint64
}

// objects are the library's descriptions of the operation, A, B and the result.
type objects struct {
	operation uintptr
	layouts   [3]uintptr
}

// builder makes objects. After a failure its methods do nothing.
type builder struct {
	*Handle
	arena ffi.Arena
	err   error
}

func (b *builder) do(f function, args ...uintptr) {
	if b.err == nil {
		b.err = b.call(f, args...)
	}
}

func (b *builder) object(f function, args ...uintptr) uintptr {
	object := new(uintptr)
	b.do(f, append([]uintptr{ffi.Ref(&b.arena, object)}, args...)...)
	return *object
}

func set[T int32 | int64](b *builder, f function, object, attribute uintptr, value T) {
	b.do(f, object, attribute, ffi.Ref(&b.arena, &value), unsafe.Sizeof(value))
}

func (b *builder) layout(p Product, rows, columns int, m Matrix) uintptr {
	if m.Transposed {
		rows, columns = columns, rows
	}
	layout := b.object(layoutCreate, uintptr(p.Type), uintptr(rows), uintptr(columns), uintptr(m.Lead))
	if p.Batch > 1 {
		set(b, layoutSet, layout, layoutBatch, int32(p.Batch))
		set(b, layoutSet, layout, layoutBatchStride, int64(m.Stride))
	}
	return layout
}

// Plan needs the handle's context to be current. It queues nothing, and allocates nothing on the device.
func (h *Handle) Plan(p Product) (*Plan, error) {
	b, plan := &builder{Handle: h}, &Plan{handle: h, one: uint64(math.Float32bits(1))}
	defer b.arena.Release()
	compute, scale := uintptr(compute32), Float32
	if p.Type == Float64 {
		compute, scale, plan.one = compute64, Float64, math.Float64bits(1)
	} else if p.Type == Float32 && p.TF32 {
		compute = computeTF32
	}
	plan.operation = b.object(descCreate, compute, uintptr(scale))
	if p.A.Transposed {
		set[int32](b, descSet, plan.operation, descTransposeA, transposed)
	}
	if p.B.Transposed {
		set[int32](b, descSet, plan.operation, descTransposeB, transposed)
	}
	plan.layouts = [3]uintptr{b.layout(p, p.M, p.K, p.A), b.layout(p, p.K, p.N, p.B), b.layout(p, p.M, p.N, Matrix{Lead: p.M, Stride: p.M * p.N})}
	runtime.AddCleanup(plan, h.freeObjects, plan.objects)

	preference := b.object(preferenceCreate)
	defer h.free(preferenceDestroy, preference)
	set(b, preferenceSet, preference, preferWorkspace, int64(p.Workspace))
	if p.Type != scale {
		set[int32](b, preferenceSet, preference, preferReduction, reduceInComputeType)
	}
	for i, attribute := range []uintptr{preferAlignmentA, preferAlignmentB, preferAlignmentC, preferAlignmentD} {
		set(b, preferenceSet, preference, attribute, int32(p.Alignment[min(i, 2)]))
	}
	found, l := new(int32), plan.layouts
	b.do(heuristic, h.native, plan.operation, l[0], l[1], l[2], l[2], preference, 1, ffi.Ref(&b.arena, &plan.choice), ffi.Ref(&b.arena, found))
	if b.err != nil {
		return nil, b.err
	}
	if *found == 0 {
		return nil, &Error{symbols[heuristic], "no algorithm"}
	}
	return plan, nil
}

func (h *Handle) free(f function, object uintptr) {
	if object != 0 {
		_ = h.call(f, object) // It only frees memory of the host.
	}
}

func (h *Handle) freeObjects(o objects) {
	h.free(descDestroy, o.operation)
	for _, layout := range o.layouts {
		h.free(layoutDestroy, layout)
	}
}

// Workspace is how many bytes Queue needs, at a multiple of [MaxAlignment].
func (p *Plan) Workspace() int { return int(p.choice.workspace) }

// Queue puts the product on a stream, and can be captured. The context is current.
func (p *Plan) Queue(stream, a, b, out, workspace uintptr) error {
	var arena ffi.Arena
	defer arena.Release()
	h, l := p.handle, p.layouts
	return h.call(matmul, h.native, p.operation, ffi.Ref(&arena, &p.one), a, l[0], b, l[1], ffi.Ref(&arena, &p.zero), out, l[2], out, l[2],
		ffi.Ref(&arena, &p.choice), workspace, uintptr(p.choice.workspace), stream)
}

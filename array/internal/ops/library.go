package ops

import (
	"errors"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/bridge"
	"github.com/kiln/kiln/internal/cublas"
	"github.com/kiln/kiln/internal/logs"
	"github.com/kiln/kiln/internal/scalar"
)

// library is cuBLAS for one device.
type library struct {
	// path is empty if it is not installed.
	path string
	// open needs the context to be current.
	open func() (*cublas.Handle, error)
	// plans has nil for a product that it cannot do.
	plans *lru.Cache[cublas.Product, *cublas.Plan]
}

var (
	libraries, _ = lru.New[*kiln.Device, *library](64)
	warnings     logs.Once
	root         = bridge.Root.(bridge.Services[kiln.Place, *kiln.Device, *kiln.Stream, *kiln.Kernel, *kiln.Buffer[byte], kiln.Source])
)

func newLibrary(path string) *library {
	plans, _ := lru.New[cublas.Product, *cublas.Plan](1024)
	return &library{path, sync.OnceValues(func() (*cublas.Handle, error) { return cublas.Open(path) }), plans}
}

// libraryOf looks for it, and loads nothing.
func libraryOf(dev *kiln.Device) *library {
	l, known := libraries.Get(dev)
	if !known {
		var path string
		if isCUDA(dev) {
			major, _, _ := strings.Cut(dev.Info().DriverVersion, ".")
			version, _ := strconv.Atoi(major) // No library suits the version 0.
			path = cublas.Locate(version)
		}
		l = newLibrary(path)
		libraries.Add(dev, l)
	}
	return l
}

// plan needs the context to be current.
func (l *library) plan(p cublas.Product) (*cublas.Plan, error) {
	if plan, _ := l.plans.Get(p); plan != nil {
		return plan, nil
	}
	handle, err := l.open()
	if err != nil {
		return nil, err
	}
	plan, err := handle.Plan(p)
	if err == nil {
		l.plans.Add(p, plan)
	}
	return plan, err
}

// refuse leaves a product to the kernel from now on.
func (l *library) refuse(p cublas.Product, cause error) {
	l.plans.Add(p, nil)
	warnings.Warn("cuBLAS does not work, so Kiln's own kernel multiplies matrices", "cause", cause)
}

var libraryTypes = map[scalar.Type]cublas.Type{
	scalar.Float16: cublas.Float16, scalar.BFloat16: cublas.BFloat16, scalar.Float32: cublas.Float32, scalar.Float64: cublas.Float64,
}

// matrix describes a factor of so many lines. By columns, those are the rows of the library's first operand.
func (c MatMul) matrix(f Factor, lines int) (m cublas.Matrix, ok bool) {
	m, least := cublas.Matrix{Lead: f.Deep, Stride: f.Batch}, lines
	if f.Line != 1 {
		m.Transposed, m.Lead, least = true, f.Line, c.K
	}
	return m, (f.Line == 1 || f.Deep == 1) && least <= m.Lead && m.Lead <= math.MaxInt32
}

// Suits reports whether a factor of so many lines can be used where it is. A contiguous one always can.
func (c MatMul) Suits(f Factor, lines int) bool {
	_, ok := c.matrix(f, lines)
	return min(f.Batch, f.Line, f.Deep) >= 0 && (ok || !c.Library)
}

// product is the transpose of the product, which by columns has the same memory.
func (c MatMul) product() cublas.Product {
	const workspace = 32 << 20
	a, _ := c.matrix(c.B, c.N)
	b, _ := c.matrix(c.A, c.M)
	b.Transposed = !b.Transposed
	return cublas.Product{
		Type: libraryTypes[c.Type], TF32: c.TF32, Batch: c.Batch, M: c.N, N: c.M, K: c.K, A: a, B: b,
		Alignment: c.alignment(0, 0, 0), Workspace: workspace,
	}
}

// libraryPlan is for operands that are aligned. It is nil if the library cannot do the work.
func (c MatMul) libraryPlan(dev *kiln.Device) *cublas.Plan {
	l, p := libraryOf(dev), c.product()
	plan, known := l.plans.Get(p)
	if !known {
		_ = dev.Do(func() (err error) { // The device's next call reports an error of its own.
			if plan, err = l.plan(p); err != nil {
				l.refuse(p, err)
			}
			return nil
		})
	}
	return plan
}

// callLibrary reports whether the library has taken the work.
func (c MatMul) callLibrary(r *run, out, a, b *kiln.Buffer[byte]) bool {
	l, aligned := libraryOf(r.stream.Device()), c.libraryPlan(r.stream.Device())
	if aligned == nil {
		return false
	}
	workspace := scratch(r, kiln.AllocUninitialized[byte], max(aligned.Workspace(), 1))
	if r.err != nil {
		return true
	}
	err := root.Do(r.stream, func(stream uintptr, at []kiln.Pointer) (err error) {
		plan, p := aligned, c.product()
		if alignment := c.alignment(at[3], at[2], at[0]); alignment != p.Alignment {
			p.Alignment, p.Workspace = alignment, aligned.Workspace()
			if plan, err = l.plan(p); err != nil {
				return err
			}
		}
		return plan.Queue(stream, uintptr(at[3]), uintptr(at[2]), uintptr(at[0]), uintptr(at[1]))
	}, []*kiln.Buffer[byte]{out, workspace, a, b}, 2)
	if _, refused := errors.AsType[*cublas.Error](err); refused {
		l.refuse(c.product(), err)
		return false
	}
	r.err = err
	return true
}

// alignment is that of every matrix of the batches at some addresses, in the library's order.
func (c MatMul) alignment(b, a, out kiln.Pointer) [3]int {
	of := func(start kiln.Pointer, stride int) int {
		return 1 << bits.TrailingZeros64(uint64(start)|uint64(stride*c.Type.Size())|cublas.MaxAlignment)
	}
	return [3]int{of(b, c.B.Batch), of(a, c.A.Batch), of(out, truth(c.Batch > 1)*c.M*c.N)}
}

package emit_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/difftest"
	"github.com/kiln/kiln/internal/emit/ptx"
	"github.com/kiln/kiln/internal/ir"
)

// probe computes one value from a row of operands, in each thread.
type probe struct {
	name     string
	operands [3]ir.Type
	build    func(b builder, x [3]*ir.Instr) *ir.Instr
	// want is the result of thread i, as ir.Eval holds it. Any result will do where it is not defined.
	want func(rows []row, i int) (n int64, defined bool)
	// near, if set, accepts a result that is not exactly the one wanted.
	near func(x row, got, want int64) bool
	// extra says that only an emitter which looks closely at constants or at spaces has need of it.
	extra bool

	result ir.Type
}

type row [3]int64

const (
	// There is a thread for every pair of edge values, and some more.
	block, blocks = 64, 72
	threads       = block * blocks
	// cellSize is the memory that a thread has in each space.
	cellSize = 32
	// pattern is the kernel's last argument.
	pattern = -0x0123456789abcdff
)

// builder builds a kernel that takes its rows, its results, its global cells and the pattern.
type builder struct {
	*ir.Builder
	memories *[ir.Global]*ir.Memory
}

func (b builder) input(op ir.Op) *ir.Instr { return b.OpN(op, ir.U32, 0) }
func (b builder) u32(n int64) *ir.Instr    { return b.Const(ir.U32, n) }

func (b builder) index() *ir.Instr {
	return b.Op(ir.Add, ir.U32, b.Op(ir.Mul, ir.U32, b.input(ir.BlockIndex), b.input(ir.BlockSize)), b.input(ir.ThreadIndex))
}

// element points to the thread's element of a buffer.
func (b builder) element(param, size int64) *ir.Instr {
	return b.OpN(ir.Offset, ir.Ptr, size, b.OpN(ir.Param, ir.Ptr, 8*param), b.index())
}

// cell points to the thread's own memory in a space.
func (b builder) cell(space ir.Space) *ir.Instr {
	if space == ir.Global {
		return b.OpN(ir.Aligned, ir.Ptr, 16, b.element(2, cellSize))
	}
	if b.memories[space] == nil {
		b.memories[space] = b.Memory(space, block*cellSize, nil)
	}
	if space == ir.Local {
		b.memories[space].Size = cellSize
		return b.Address(b.memories[space])
	}
	return b.OpN(ir.Offset, ir.Ptr, cellSize, b.Address(b.memories[space]), b.input(ir.ThreadIndex))
}

// word widens a value to what ir.Eval holds, which shows whether its register was properly extended.
func (b builder) word(x *ir.Instr) *ir.Instr {
	switch {
	case x.Type == ir.Bool:
		return b.Op(ir.Select, ir.I64, x, b.Const(ir.I64, 1), b.Const(ir.I64, 0))
	case x.Type.IsFloat() || x.Type == ir.Ptr:
		x = b.Op(ir.Bitcast, x.Type.Unsigned(), x)
	}
	return b.Convert(ir.I64, x)
}

// suite is probes with the same types of operand, and the kernel that runs them.
type suite struct {
	probes []*probe
	kernel *ir.Kernel
}

func suites(extras bool) (all []suite) {
	byOperands := map[[3]ir.Type][]*probe{}
	var order [][3]ir.Type
	for _, p := range slices.Concat(pureProbes(), memoryProbes(), atomicProbes(), threadProbes(), controlProbes()) {
		if p.extra && !extras {
			continue
		}
		if byOperands[p.operands] == nil {
			order = append(order, p.operands)
		}
		byOperands[p.operands] = append(byOperands[p.operands], p)
	}
	for _, operands := range order {
		for probes := range slices.Chunk(byOperands[operands], 64) {
			all = append(all, suite{probes, kernelOf(fmt.Sprint("Probes", len(all)), probes)})
		}
	}
	return all
}

func kernelOf(name string, probes []*probe) *ir.Kernel {
	word := &driver.Type{Kind: driver.Int, Name: "int64", Size: 8, Align: 8}
	pointer := driver.Param{Type: &driver.Type{Kind: driver.Address, Name: "*int64", Size: 8, Align: 8, Elem: word}}
	k := &ir.Kernel{Kernel: driver.Kernel{Symbol: name, Name: name, Params: []driver.Param{pointer, pointer, pointer, {Type: word}, {Type: word}}}}
	b := builder{ir.NewBuilder(k), new([ir.Global]*ir.Memory)}
	var x [3]*ir.Instr
	for i, t := range probes[0].operands {
		if t != ir.Void {
			x[i] = b.OpN(ir.Load, t, 8*int64(i), b.element(0, 24))
		}
	}
	results := b.element(1, 8)
	for i, p := range probes {
		b.Pos = ir.Pos{File: `a "probe" ü.go`, Line: i + 1}
		result := p.build(b, x)
		p.result = result.Type
		b.OpN(ir.Store, ir.Void, 8*threads*int64(i), results, b.word(result))
	}
	return k
}

func kernelsOf(all []suite) (kernels []*ir.Kernel) {
	for _, s := range all {
		kernels = append(kernels, s.kernel)
	}
	return kernels
}

// rowsOf has every pair of edge values of the first two types, and then random values.
func rowsOf(types [3]ir.Type) []row {
	rows, random, stride := make([]row, threads), rand.New(rand.NewPCG(1, 2)), 1
	for column, t := range types {
		edges := difftest.Edges(t)
		for i := range rows {
			switch {
			case i < threads-256 && column < 2:
				rows[i][column] = edges[i/stride%len(edges)]
			case i < threads-256:
				rows[i][column] = edges[random.IntN(len(edges))]
			case t.IsFloat():
				rows[i][column] = ir.FloatBits(t, 10*random.NormFloat64())
			default:
				rows[i][column] = ir.Wrap(t, int64(random.Uint64())>>random.UintN(64))
			}
		}
		stride *= len(edges)
	}
	return rows
}

func TestProbesCoverTheTable(t *testing.T) {
	var seen [ir.Ops]ir.TypeSet
	for _, k := range kernelsOf(suites(true)) {
		if err := ir.Verify(k); err != nil {
			t.Fatal(err)
		}
		ir.Walk(k.Body, func(in *ir.Instr) { seen[in.Op] |= 1 << in.Type })
	}
	for op := range ir.Ops {
		// Package lower leaves no Check or Print.
		if missing := op.Info().Result &^ seen[op]; missing != 0 && op != ir.Check && op != ir.Print {
			t.Errorf("no probe has %v of %v", op, difftest.Types(missing))
		}
	}
}

func TestProbesAssemble(t *testing.T) {
	kernels := kernelsOf(suites(true))
	for _, options := range []ptx.Options{{}, {LineInfo: true, FastMath: true}} {
		t.Run(fmt.Sprint("LineInfo,FastMath=", options.LineInfo), func(t *testing.T) {
			t.Parallel()
			difftest.Assemble(t, func(_ *testing.T, capability int) []byte {
				options.Capability = capability
				return ptx.Module(kernels, options)
			}, "-O1")
		})
	}
}

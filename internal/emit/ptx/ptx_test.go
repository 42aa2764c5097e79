package ptx_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/backend/interp"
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

func suites() (all []suite) {
	byOperands := map[[3]ir.Type][]*probe{}
	var order [][3]ir.Type
	for _, p := range slices.Concat(pureProbes(), memoryProbes(), atomicProbes(), threadProbes(), controlProbes()) {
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
	for _, k := range kernelsOf(suites()) {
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
	kernels := kernelsOf(suites())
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

// TestProbesOnADevice runs PTX on the GPU that KILN_TEST_DEVICE names. With none, the interpreter tests the probes themselves.
func TestProbesOnADevice(t *testing.T) {
	family, index, _ := strings.Cut(cmp.Or(os.Getenv("KILN_TEST_DEVICE"), "interp"), ":")
	var found bool
	if prober.Driver, found = driver.Lookup(family); !found {
		t.Fatalf("there is no driver %q", family)
	}
	compiler := must(kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff}))(t)
	dev := must(kiln.Open(kiln.Named("probe:"+cmp.Or(index, "0")), kiln.WithCompiler(compiler)))(t)
	t.Cleanup(func() { dev.Close() })
	prober.suites = suites()
	capabilities := []string{strings.ReplaceAll(dev.Info().Capability, ".", ""), strconv.Itoa(ptx.Oldest)}
	if family == "interp" {
		capabilities = []string{family}
	}
	for _, capability := range slices.Compact(capabilities) {
		for i, s := range prober.suites {
			t.Run(fmt.Sprint(capability, "/", i), func(t *testing.T) {
				t.Parallel()
				s.run(t, must(dev.Compile(t.Context(), kiln.Text("probes.go", fmt.Sprint(i, " ", capability))))(t))
			})
		}
	}
}

func (s suite) run(t *testing.T, module *kiln.Module) {
	dev, rows := module.Device(), rowsOf(s.probes[0].operands)
	in := must(kiln.Reinterpret[int64](must(kiln.Upload(dev, rows))(t)))(t)
	out, cells := must(kiln.Alloc[int64](dev, threads*len(s.probes)))(t), must(kiln.Alloc[int64](dev, threads*cellSize/8))(t)
	defer out.Close()
	if err := must(module.Kernel(""))(t).Launch(kiln.Grid(blocks).Block(block).Shared(block*cellSize), in, out, cells, threads, int64(pattern)); err != nil {
		t.Fatal(err)
	}
	results := must(out.Download())(t)
	for n, p := range s.probes {
		for i, got := range results[n*threads:][:threads] {
			want, defined := p.want(rows, i)
			if defined && !difftest.Equal(p.result, got, want) && (p.near == nil || !p.near(rows[i], got, want)) {
				t.Errorf("%s: thread %d with %v %#x gives %#x, want %#x", p.name, i, p.operands, rows[i], got, want)
				break
			}
		}
	}
}

// probeDriver is another driver's devices, with a compiler whose source names a suite and a capability.
type probeDriver struct {
	driver.Driver
	suites []suite
}

var prober = &probeDriver{Driver: interp.New()}

func init() { driver.Register("probe", prober) }

func (d *probeDriver) Devices() ([]driver.Info, error) {
	infos, err := d.Driver.Devices()
	for i := range infos {
		infos[i].Target = "probe"
	}
	return infos, err
}

func (d *probeDriver) Compilers() []driver.Compiler       { return []driver.Compiler{d} }
func (*probeDriver) Language() driver.Language            { return driver.Go }
func (*probeDriver) Toolchain() (driver.Toolchain, error) { return driver.Toolchain{}, nil }
func (*probeDriver) Close() error                         { return nil }

func (d *probeDriver) Compile(_ context.Context, job *driver.Job, _ driver.Files) (*driver.Image, error) {
	var i, capability int
	n, _ := fmt.Sscan(job.Text, &i, &capability)
	k := d.suites[i].kernel
	if n < 2 {
		return &driver.Image{Format: driver.IR, Code: interp.Code([]*ir.Kernel{k}, false), Kernels: []driver.Kernel{k.Kernel}}, nil
	}
	return &driver.Image{Format: driver.PTX, Code: ptx.Module([]*ir.Kernel{k}, ptx.Options{Capability: capability}), Kernels: []driver.Kernel{k.Kernel}}, nil
}

// must(f())(t) is f's result, or ends the test with f's error.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

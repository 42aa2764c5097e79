package interp_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/backend/host"
	"github.com/kiln/kiln/internal/backend/interp"
	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/prim"
	"github.com/kiln/kiln/internal/report"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must(f())(t) is f's result, or ends the test with f's error.
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

// rig runs kernels whose parameters are words of 8 bytes.
type rig struct {
	testing.TB
	dev    driver.Device
	stream driver.Stream
	event  driver.Event
	// debug and silent apply to the kernels that are loaded next. A silent one takes no report.Argument.
	debug, silent bool
	fault         *report.Fault
	faultAddress  uint64
}

func newRig(t testing.TB) *rig {
	dev := must(interp.New().Open(0))(t)
	t.Cleanup(func() { check(t, dev.Close()) })
	r := &rig{TB: t, dev: dev, stream: must(dev.NewStream())(t), event: must(dev.NewEvent(false))(t)}
	faults, address := buffer(r, report.Fault{})
	r.fault, r.faultAddress = &faults[0], address
	return r
}

// buffer returns device memory with a copy of the values, and its address.
func buffer[T any](r *rig, values ...T) ([]T, uint64) {
	size := int64(len(values) * prim.SizeOf[T]())
	p := must(r.stream.Alloc(size))(r)
	r.Cleanup(func() { check(r, r.stream.Free(p)) })
	memory := prim.Reinterpret[T](must(host.Bytes(p, size))(r))
	copy(memory, values)
	return memory, uint64(p)
}

func zeros[T any](r *rig, n int) ([]T, uint64) { return buffer(r, make([]T, n)...) }

const (
	maxParams = 8
	// The numbers that every launch passes in its report.Argument.
	stepNumber, kernelNumber = 71, 72
)

type loaded struct {
	*rig
	function driver.Function
	reports  bool
	shared   int
}

func (r *rig) tryLoad(k *ir.Kernel) (*loaded, error) {
	word := driver.Param{Type: &driver.Type{Kind: driver.Word, Size: 8, Align: 8}}
	description := &driver.Kernel{Symbol: k.Symbol, Name: k.Symbol, Params: slices.Repeat([]driver.Param{word}, maxParams)}
	if !r.silent {
		description.Sites = []driver.Site{{}}
	}
	module, err := r.dev.Load(&driver.Image{Format: driver.IR, Code: interp.Code([]*ir.Kernel{k}, r.debug)})
	if err != nil {
		return nil, err
	}
	f, err := module.Function(description)
	return &loaded{rig: r, function: f, reports: !r.silent}, err
}

func (r *rig) load(k *ir.Kernel) *loaded {
	r.Helper()
	return must(r.tryLoad(k))(r)
}

func (l *loaded) call(grid, block [3]uint32, args ...uint64) *driver.Call {
	words := make([]uint64, maxParams)
	if copy(words, args); l.reports {
		words = append(words, l.faultAddress, 0, stepNumber, kernelNumber)
	}
	return &driver.Call{Grid: grid, Block: block, Shared: l.shared, Args: must(binary.Append(nil, binary.LittleEndian, words))(l)}
}

func (l *loaded) launch(call *driver.Call) error {
	check(l, l.stream.Launch(l.function, call))
	check(l, l.stream.Record(l.event))
	return l.event.Wait()
}

func line(n int) [3]uint32 { return [3]uint32{uint32(n), 1, 1} }

// try runs the kernel, and returns the text of its fault.
func (l *loaded) try(blocks, threads int, args ...uint64) string {
	l.Helper()
	*l.fault = report.Fault{}
	check(l, l.launch(l.call(line(blocks), line(threads), args...)))
	text, _, _ := bytes.Cut(l.fault.Text[:], []byte{0})
	if len(text) == 0 {
		return ""
	}
	// The thread is named as the message names others.
	file, _, _ := bytes.Cut(l.fault.File[:], []byte{0})
	who := fmt.Sprint("thread ", l.fault.Thread[0])
	if bytes.Contains(text, []byte(" of block ")) {
		who += fmt.Sprint(" of block ", l.fault.Block[0])
	}
	return fmt.Sprintf("%s:%d: %s", file, l.fault.Line, bytes.Replace(text, []byte("this thread"), []byte(who), 1))
}

func (l *loaded) run(blocks, threads int, args ...uint64) {
	l.Helper()
	if text := l.try(blocks, threads, args...); text != "" {
		l.Fatal(text)
	}
}

func equal[T comparable](t testing.TB, got []T, want func(i int) T) {
	t.Helper()
	for i := range got {
		if got[i] != want(i) {
			t.Fatalf("element %d is %v, want %v", i, got[i], want(i))
		}
	}
}

// builder adds shorthands for writing a kernel.
type builder struct{ *ir.Builder }

func build(body func(b builder)) *ir.Kernel {
	k := &ir.Kernel{Kernel: driver.Kernel{Symbol: "k"}}
	body(builder{ir.NewBuilder(k)})
	return k
}

func (b builder) line(n int)                  { b.Pos = ir.Pos{File: "k.go", Line: n} }
func (b builder) u32(n int) *ir.Instr         { return b.Const(ir.U32, int64(n)) }
func (b builder) thread() *ir.Instr           { return b.alongX(ir.ThreadIndex) }
func (b builder) block() *ir.Instr            { return b.alongX(ir.BlockIndex) }
func (b builder) pointer(n int) *ir.Instr     { return b.OpN(ir.Param, ir.Ptr, int64(8*n)) }
func (b builder) shared(size int64) *ir.Instr { return b.Address(b.Memory(ir.Shared, size, nil)) }

func (b builder) alongX(op ir.Op) *ir.Instr { return b.OpN(op, ir.U32, 0) }

func (b builder) index() *ir.Instr {
	return b.Op(ir.Add, ir.U32, b.Op(ir.Mul, ir.U32, b.block(), b.alongX(ir.BlockSize)), b.thread())
}

// with does an operation on a U32 and a constant.
func (b builder) with(op ir.Op, x *ir.Instr, n int) *ir.Instr {
	if op.Info().Result == 1<<ir.Bool {
		return b.Op(op, ir.Bool, x, b.u32(n))
	}
	return b.Op(op, ir.U32, x, b.u32(n))
}

func (b builder) element(t ir.Type, p, i *ir.Instr) *ir.Instr {
	return b.OpN(ir.Offset, ir.Ptr, t.Size(), p, i)
}

func (b builder) load(t ir.Type, p, i *ir.Instr) *ir.Instr {
	return b.Op(ir.Load, t, b.element(t, p, i))
}

func (b builder) store(p, i, x *ir.Instr) { b.Op(ir.Store, ir.Void, b.element(x.Type, p, i), x) }

func (b builder) do(op ir.Op) { b.OpN(op, ir.Void, 0) }

func (b builder) when(condition *ir.Instr, then func()) { b.If(condition, then, nil) }

func (b builder) until(done func() *ir.Instr) {
	b.Loop(func(loop *ir.Instr) { b.when(done(), func() { b.Break(loop) }) })
}

// count runs body for each number below n.
func (b builder) count(n *ir.Instr, body func(i *ir.Instr)) {
	v := b.Var(ir.U32)
	b.Set(v, b.u32(0))
	b.Loop(func(loop *ir.Instr) {
		i := b.Get(v)
		b.when(b.Op(ir.Le, ir.Bool, n, i), func() { b.Break(loop) })
		body(i)
		b.Set(v, b.with(ir.Add, i, 1))
	})
}

package interp_test

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/backend/interp"
	"github.com/kiln/kiln/internal/ir"
)

func refused(t testing.TB, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got error %v, want one that says %q", err, words)
	}
}

func TestIndices(t *testing.T) {
	r := newRig(t)
	k := r.load(build(func(b builder) {
		// flat is the index along all axes of a box.
		flat := func(index, size ir.Op) (n, total *ir.Instr) {
			n, total = b.u32(0), b.u32(1)
			for axis := range int64(3) {
				n = b.Op(ir.Add, ir.U32, n, b.Op(ir.Mul, ir.U32, total, b.OpN(index, ir.U32, axis)))
				total = b.Op(ir.Mul, ir.U32, total, b.OpN(size, ir.U32, axis))
			}
			return n, total
		}
		thread, threads := flat(ir.ThreadIndex, ir.BlockSize)
		block, _ := flat(ir.BlockIndex, ir.GridSize)
		i := b.Op(ir.Add, ir.U32, b.Op(ir.Mul, ir.U32, block, threads), thread)
		b.Op(ir.AtomicAdd, ir.U32, b.element(ir.U32, b.pointer(0), i), b.with(ir.Add, b.alongX(ir.Lane), 1))
	}))
	for _, block := range [][3]uint32{{5, 3, 7}, {1, 1, 1}, {16, 1, 64}, {3, 2, 1}} {
		threads := int(block[0] * block[1] * block[2])
		out, address := zeros[uint32](r, 7*5*3*threads)
		clear(out)
		check(t, k.launch(k.call([3]uint32{7, 5, 3}, block, address)))
		equal(t, out, func(i int) uint32 { return uint32(i%threads%32 + 1) })
	}
}

func TestMemories(t *testing.T) {
	r := newRig(t)
	out, address := zeros[uint32](r, 4*50)
	k := r.load(build(func(b builder) {
		b.Memory(ir.Table, 1, []byte{9})
		table, local := b.Address(b.Memory(ir.Table, 3, []byte{10, 20, 30})), b.Address(b.Memory(ir.Local, 12, nil))
		static, dynamic := b.shared(200), b.Address(b.Memory(ir.Dynamic, 0, nil))
		b.count(b.u32(3), func(i *ir.Instr) {
			b.store(local, i, b.Op(ir.Add, ir.U32, b.thread(), b.Convert(ir.U32, b.load(ir.U8, table, i))))
		})
		b.store(static, b.thread(), b.load(ir.U32, local, b.with(ir.Rem, b.thread(), 3)))
		b.store(dynamic, b.thread(), b.alongX(ir.DynamicSize))
		b.do(ir.Barrier)
		// The threads of one step reach different memories, by a negative index.
		either := b.Op(ir.Select, ir.Ptr, b.with(ir.Eq, b.with(ir.And, b.thread(), 1), 0), static, b.OpN(ir.Aligned, ir.Ptr, 16, dynamic))
		back := b.Op(ir.Neg, ir.I32, b.Convert(ir.I32, b.thread()))
		b.store(b.pointer(0), b.index(), b.OpN(ir.Load, ir.U32, 49*4, b.element(ir.U32, either, back)))
	}))
	k.shared = 200
	k.run(4, 50, address)
	equal(t, out, func(i int) uint32 {
		if other := uint32(49 - i%50); i%2 == 0 {
			return other + 10*(other%3+1)
		}
		return 200
	})
	if got := k.function.Attributes().StaticShared; got != 208 {
		t.Errorf("StaticShared is %d", got)
	}
}

func TestAtomics(t *testing.T) {
	const blocks, threads, start = 40, 100, 0x5a5a
	// Each result is the same in any order. Swap and CAS are tested by the locks.
	for op, pure := range map[ir.Op]ir.Op{ir.AtomicAdd: ir.Add, ir.AtomicMin: ir.Min, ir.AtomicMax: ir.Max, ir.AtomicAnd: ir.And, ir.AtomicOr: ir.Or, ir.AtomicXor: ir.Xor} {
		for _, typ := range typesOf(op.Info().Result) {
			t.Run(fmt.Sprint(op, typ), func(t *testing.T) {
				r := newRig(t)
				first := ir.Eval(ir.Convert, typ, ir.I32, start, 0, 0)
				total, address := buffer(r, first, first, 0)
				r.load(build(func(b builder) {
					x := b.Convert(typ, b.Convert(ir.I32, b.with(ir.Sub, b.with(ir.Or, b.index(), 2), 1500)))
					b.count(b.u32(1), func(*ir.Instr) { b.Op(op, typ, b.pointer(0), x) })
					b.when(b.with(ir.Eq, b.index(), 7), func() {
						b.OpN(ir.Store, ir.Void, 16, b.pointer(0), b.Op(op, typ, b.element(ir.I64, b.pointer(0), b.u32(1)), x))
					})
				})).run(blocks, threads, address)
				want := first
				for i := range int64(blocks * threads) {
					want = ir.Eval(pure, typ, typ, want, ir.Eval(ir.Convert, typ, ir.I32, i|2-1500, 0, 0), 0)
				}
				if got, old := ir.Wrap(typ, total[0]), ir.Wrap(typ, total[2]); got != want || old != first {
					t.Errorf("got %#x and returned %#x, want %#x and %#x", got, old, want, first)
				}
			})
		}
	}
}

func TestWarpSizes(t *testing.T) {
	for _, size := range []int{32, 64} {
		t.Setenv("KILN_INTERP_LANES", fmt.Sprint(size))
		if got := must(interp.New().Devices())(t)[0].WarpSize; got != size {
			t.Errorf("WarpSize is %d, want %d", got, size)
		}
		r := newRig(t)
		shuffled, first := zeros[float64](r, 128)
		votes, second := zeros[uint64](r, 128)
		r.load(build(func(b builder) {
			source := b.Op(ir.Add, ir.U32, b.with(ir.Add, b.alongX(ir.Lane), 3), b.alongX(ir.WarpSize))
			b.store(b.pointer(0), b.thread(), b.Op(ir.Shuffle, ir.F64, b.Convert(ir.F64, b.thread()), source))
			b.when(b.with(ir.Eq, b.alongX(ir.Lane), 1), func() { b.do(ir.Return) })
			b.store(b.pointer(1), b.thread(), b.Op(ir.Ballot, ir.U64, b.with(ir.Ne, b.alongX(ir.Lane), 2)))
		})).run(1, 128, first, second)
		equal(t, shuffled, func(i int) float64 { return float64(i/size*size + (i+3)%size) })
		equal(t, votes[size+2:2*size], func(int) uint64 { return (1<<size - 1) &^ 6 })
	}
	t.Setenv("KILN_INTERP_LANES", "48")
	_, err := interp.New().Devices()
	refused(t, err, "32 or 64")
}

func TestThreadsWaitForEachOther(t *testing.T) {
	const blocks, threads = 6, 70
	r := newRig(t)
	order, out := zeros[uint32](r, blocks*threads)
	_, turn := buffer[uint32](r, 0)
	// Blocks take their turns in order, and the threads of each from the last to the first.
	r.load(build(func(b builder) {
		mine := b.Op(ir.Sub, ir.U32, b.with(ir.Add, b.with(ir.Mul, b.block(), threads), threads-1), b.thread())
		b.until(func() *ir.Instr { return b.Op(ir.Eq, ir.Bool, b.Op(ir.AtomicLoad, ir.U32, b.pointer(1)), mine) })
		b.store(b.pointer(0), b.index(), b.increment(b.pointer(1)))
	})).run(blocks, threads, out, turn)
	equal(t, order, func(i int) uint32 { return uint32(i/threads*threads + threads - 1 - i%threads) })

	sum, total := buffer[uint32](r, 0)
	_, lock := buffer[uint32](r, 0)
	r.load(build(locked(true))).run(blocks, threads, total, lock)
	equal(t, sum, func(int) uint32 { return blocks * threads })
}

func TestDeadlock(t *testing.T) {
	k := build(func(b builder) {
		b.If(b.with(ir.Eq, b.thread(), 35), func() { b.line(1); b.do(ir.WarpBarrier) }, func() { b.line(2); b.do(ir.Barrier) })
	})
	r := newRig(t)
	if got := r.load(k).try(1, 64); got != "k.go:1: deadlock: thread 35 waits for its warp, but thread 32 of that warp waits at the barrier at k.go:2" {
		t.Errorf("got %q", got)
	}
	r.silent = true
	r.load(k).run(100, 64)
}

func TestIllegalAddresses(t *testing.T) {
	for want, pointer := range map[string]func(b builder) *ir.Instr{
		"writes 4 bytes at 0x0, which is in no buffer": func(b builder) *ir.Instr { return b.Const(ir.Ptr, 0) },
		"thread 10 writes":             func(b builder) *ir.Instr { return b.element(ir.U32, b.pointer(0), b.thread()) },
		"not a multiple of that size":  func(b builder) *ir.Instr { return b.element(ir.U8, b.pointer(0), b.thread()) },
		"which is constant":            func(b builder) *ir.Instr { return b.Address(b.Memory(ir.Table, 4, make([]byte, 4))) },
		"not in the kernel's own memo": func(b builder) *ir.Instr { return b.element(ir.U32, b.shared(16), b.thread()) },
	} {
		r := newRig(t)
		_, address := zeros[uint32](r, 10)
		k := build(func(b builder) {
			b.line(3)
			b.Op(ir.Store, ir.Void, pointer(b), b.u32(1))
		})
		for _, r.debug = range []bool{false, true} {
			if got := r.load(k).try(1, 32, address); !strings.HasPrefix(got, "k.go:3: ") || !r.debug && !strings.Contains(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		r.debug, r.silent = false, true
		silent := r.load(k)
		refused(t, silent.launch(silent.call(line(1), line(32), address)), strings.Replace(want, "thread 10 writes", "thread [10 0 0]", 1))
	}
}

func TestFaultEndsBlocksThatWait(t *testing.T) {
	r := newRig(t)
	_, flag := buffer[uint32](r, 0)
	got := r.load(build(func(b builder) {
		b.when(b.with(ir.Eq, b.block(), 0), func() {
			b.count(b.u32(100_000), func(*ir.Instr) {})
			b.increment(b.Const(ir.Ptr, 0))
		})
		b.until(func() *ir.Instr { return b.with(ir.Ne, b.Op(ir.AtomicLoad, ir.U32, b.pointer(0)), 0) })
	})).try(1000, 32, flag)
	refused(t, errors.New(got), "illegal address")
}

func TestMemoryFreedUnderAKernel(t *testing.T) {
	r, other := newRig(t), newRig(t)
	rounds, counter := buffer[uint32](r, 0)
	large := must(other.stream.Alloc(1 << 20))(t)
	go func() {
		for atomic.LoadUint32(&rounds[0]) < 2 {
			runtime.Gosched()
		}
		if err := errors.Join(other.stream.Free(large), other.dev.Trim()); err != nil {
			t.Error(err)
		}
	}()
	got := r.load(build(func(b builder) {
		b.until(func() *ir.Instr {
			b.store(b.pointer(0), b.u32(1), b.load(ir.U32, b.pointer(0), b.u32(0)))
			return b.with(ir.Eq, b.increment(b.pointer(1)), 1<<30)
		})
	})).try(1, 1, uint64(large), counter)
	refused(t, errors.New(got), "was freed while the kernel ran")
}

func TestRefusals(t *testing.T) {
	r := newRig(t)
	for want, body := range map[string]func(b builder){
		"has not been lowered": func(b builder) { b.Print("x") },
		"local memory":         func(b builder) { b.Memory(ir.Local, 1<<20, nil) },
		"shared memory":        func(b builder) { b.shared(1 << 20) },
		"bytes of arguments":   func(b builder) { b.increment(b.pointer(100)) },
	} {
		_, err := r.tryLoad(build(body))
		refused(t, err, want)
	}
	_, err := r.dev.Load(&driver.Image{Format: driver.PTX})
	refused(t, err, `format "ptx"`)
	_, err = r.dev.Load(&driver.Image{Format: driver.IR, Code: []byte("kernel k 0 0 0\nfrob\nend")})
	refused(t, err, "line 2")
}

func TestLargeKernelsReuseRegisters(t *testing.T) {
	const statements = 10_000
	r := newRig(t)
	out, address := zeros[uint32](r, 1024)
	k := r.load(build(func(b builder) {
		x := b.thread()
		for i := range statements {
			v := b.Var(ir.U32)
			b.Set(v, b.with(ir.Add, b.with(ir.Mul, x, 3), i))
			x = b.Get(v)
		}
		b.store(b.pointer(0), b.thread(), x)
	}))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	k.run(1, 1024, address)
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 1<<20 {
		t.Errorf("the launch allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
	equal(t, out, func(thread int) uint32 {
		x := uint32(thread)
		for i := range uint32(statements) {
			x = x*3 + i
		}
		return x
	})
}

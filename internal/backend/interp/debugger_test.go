package interp_test

import (
	"testing"

	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/report"
)

// exchange writes a thread's own element at line 1, and reads that of another at line 2.
func exchange(meeting ir.Op, distance int) func(builder) {
	return func(b builder) {
		memory := b.shared(256)
		b.line(1)
		if b.store(memory, b.thread(), b.thread()); meeting != ir.Ops {
			b.do(meeting)
		}
		b.line(2)
		b.store(b.pointer(0), b.index(), b.load(ir.U32, memory, b.with(ir.Xor, b.thread(), distance)))
	}
}

func (b builder) only(thread int, body func()) { b.when(b.with(ir.Eq, b.thread(), thread), body) }

func (b builder) increment(p *ir.Instr) *ir.Instr { return b.Op(ir.AtomicAdd, ir.U32, p, b.u32(1)) }

// lastBlockSums has each thread write an element. The block that ends last adds them up, and resets the counter.
func lastBlockSums(before ...ir.Op) func(builder) {
	return func(b builder) {
		ticket, counter := b.shared(4), b.pointer(1)
		b.line(1)
		b.store(b.pointer(0), b.index(), b.index())
		for _, op := range before {
			b.do(op)
		}
		b.only(0, func() { b.store(ticket, b.u32(0), b.increment(counter)) })
		b.do(ir.Barrier)
		b.when(b.with(ir.Eq, b.load(ir.U32, ticket, b.u32(0)), 2), func() {
			b.line(2)
			b.count(b.u32(3*64), func(i *ir.Instr) { b.Op(ir.AtomicAdd, ir.U32, b.pointer(2), b.load(ir.U32, b.pointer(0), i)) })
			b.only(5, func() { b.store(counter, b.u32(0), b.u32(0)) })
		})
	}
}

// locked has every thread of the grid add 1 to a word, under a spin lock.
func locked(fence bool) func(builder) {
	return func(b builder) {
		b.until(func() *ir.Instr {
			return b.with(ir.Eq, b.Op(ir.AtomicCAS, ir.U32, b.pointer(1), b.u32(0), b.u32(1)), 0)
		})
		b.line(1)
		x := b.load(ir.U32, b.pointer(0), b.u32(0))
		b.line(2)
		if b.store(b.pointer(0), b.u32(0), b.with(ir.Add, x, 1)); fence {
			b.do(ir.Fence)
		}
		b.Op(ir.AtomicSwap, ir.U32, b.pointer(1), b.u32(0))
	}
}

// Each kernel runs in 3 blocks of 64 threads, with three buffers of zeros.
var debugCases = []struct {
	name   string
	kernel func(b builder)
	want   string
}{
	{"Barrier", exchange(ir.Barrier, 32), ""},
	{"WarpBarrier", exchange(ir.WarpBarrier, 1), ""},
	{"NoBarrier", exchange(ir.Ops, 1), "k.go:2: data race: thread 0 reads byte 4 of shared memory, which thread 1 writes at k.go:1"},
	{"WarpBarrierAcrossWarps", exchange(ir.WarpBarrier, 32), "k.go:2: data race: thread 0 reads byte 128 of shared memory, which thread 32 writes at k.go:1"},
	{"WriteAfterRead", func(b builder) {
		b.line(1)
		b.store(b.pointer(1), b.index(), b.load(ir.U32, b.pointer(0), b.block()))
		b.do(ir.WarpBarrier)
		b.line(2)
		b.only(0, func() { b.store(b.pointer(0), b.block(), b.u32(1)) })
	}, "k.go:2: data race: thread 0 writes byte 0 of a buffer, which thread 63 reads at k.go:1"},
	{"SameValue", func(b builder) {
		b.line(1)
		b.store(b.pointer(0), b.u32(2), b.u32(1))
	}, "k.go:1: data race: thread 1 writes byte 8 of a buffer, which thread 0 writes at k.go:1"},
	{"Blocks", func(b builder) {
		b.line(1)
		b.do(ir.Barrier)
		b.store(b.pointer(0), b.thread(), b.block())
		b.do(ir.Barrier)
	}, "k.go:1: data race: thread 0 of block 1 writes byte 0 of a buffer, which thread 0 of block 0 writes at k.go:1"},
	{"NeighbouringBytes", func(b builder) { b.store(b.pointer(0), b.index(), b.Const(ir.U8, 1)) }, ""},
	{"ByteOfAWord", func(b builder) {
		b.line(1)
		b.only(0, func() { b.store(b.pointer(0), b.u32(0), b.Const(ir.U64, 1)) })
		b.line(2)
		b.only(9, func() { b.store(b.pointer(0), b.u32(7), b.Const(ir.U8, 1)) })
	}, "k.go:2: data race: thread 9 writes byte 7 of a buffer, which thread 0 writes at k.go:1"},
	{"Atomics", func(b builder) { b.increment(b.pointer(0)) }, ""},
	{"AtomicAndPlain", func(b builder) {
		b.line(1)
		b.increment(b.pointer(0))
		b.line(2)
		b.store(b.pointer(1), b.index(), b.load(ir.U32, b.pointer(0), b.u32(0)))
	}, "k.go:2: data race: thread 0 reads byte 0 of a buffer, which thread 63 atomically updates at k.go:1"},
	{"EachThreadFences", lastBlockSums(ir.Fence, ir.Barrier), ""},
	{"OneThreadFences", lastBlockSums(ir.Barrier, ir.Fence), ""},
	{"NoFence", lastBlockSums(ir.Barrier), "k.go:2: data race: thread 0 of block 2 reads byte 0 of a buffer, which thread 0 of block 0 writes at k.go:1"},
	{"FenceForOneWarp", lastBlockSums(ir.WarpBarrier, ir.Fence), "k.go:2: data race: thread 0 of block 2 reads byte 128 of a buffer, which thread 32 of block 0 writes at k.go:1"},
	{"Lock", locked(true), ""},
	{"LockWithoutFence", locked(false), "k.go:1: data race: thread 1 reads byte 0 of a buffer, which thread 0 writes at k.go:2"},
	{"Unwritten", func(b builder) {
		memory := b.shared(256)
		b.when(b.Op(ir.Ne, ir.Bool, b.index(), b.u32(64+7)), func() { b.store(memory, b.thread(), b.thread()) })
		b.line(2)
		b.store(b.pointer(0), b.index(), b.load(ir.U32, memory, b.thread()))
	}, "k.go:2: unwritten shared memory: thread 7 reads byte 28 of shared memory, which no thread has written"},
	{"UnwrittenCounter", func(b builder) {
		b.line(1)
		b.increment(b.shared(4))
	}, "k.go:1: unwritten shared memory: thread 0 atomically updates byte 0 of shared memory, which no thread has written"},
	{"TwoBarriers", func(b builder) {
		b.If(b.with(ir.Lt, b.thread(), 40), func() { b.line(1); b.do(ir.Barrier) }, func() { b.line(2); b.do(ir.Barrier) })
	}, "k.go:1: divergent barrier: thread 0 waits here, but thread 40 waits at another barrier, at k.go:2"},
	{"ReturnBeforeBarrier", func(b builder) {
		b.line(1)
		b.only(3, func() { b.do(ir.Return) })
		b.line(2)
		b.do(ir.Barrier)
	}, "k.go:2: divergent barrier: thread 0 waits here, but thread 3 has returned, at k.go:1"},
	{"BarrierInBranch", func(b builder) {
		b.line(1)
		b.only(3, func() { b.do(ir.Barrier) })
		b.line(2)
		b.store(b.pointer(0), b.index(), b.u32(1))
	}, "k.go:1: divergent barrier: thread 3 waits here, but thread 0 has returned, at k.go:2"},
	{"TwoWarpOperations", func(b builder) {
		b.If(b.with(ir.Lt, b.thread(), 40), func() { b.line(1); b.do(ir.WarpBarrier) }, func() { b.line(2); b.do(ir.WarpBarrier) })
	}, "k.go:2: divergent warp operation: thread 40 has come here around the one at k.go:1, where others of its warp wait"},
	{"WarpOperationInAnotherTurn", func(b builder) {
		turn := b.Var(ir.U32)
		b.Set(turn, b.u32(0))
		b.Loop(func(loop *ir.Instr) {
			b.when(b.with(ir.Eq, b.Get(turn), 2), func() { b.Break(loop) })
			b.line(1)
			b.when(b.Op(ir.Eq, ir.Bool, b.Op(ir.And, ir.U32, b.thread(), b.u32(1)), b.Get(turn)), func() { b.do(ir.WarpBarrier) })
			b.Set(turn, b.Op(ir.Add, ir.U32, b.Get(turn), b.u32(1)))
		})
	}, "k.go:1: divergent warp operation: thread 1 has come here around the one at k.go:1, where others of its warp wait"},
	{"WarpOperationOfSome", func(b builder) {
		b.when(b.with(ir.Lt, b.thread(), 32), func() { b.do(ir.WarpBarrier) })
		b.do(ir.WarpBarrier)
		b.when(b.with(ir.Lt, b.thread(), 40), func() { b.do(ir.WarpBarrier) })
	}, ""},
	{"BlockReturnsTogether", func(b builder) {
		b.when(b.with(ir.Eq, b.block(), 1), func() { b.do(ir.Return) })
		b.do(ir.Barrier)
	}, ""},
	{"ReportsDoNotRace", func(b builder) { b.Op(ir.Store, ir.Void, b.pointer(maxParams), b.Const(ir.U64, 0)) }, ""},
}

func TestDebugger(t *testing.T) {
	for _, c := range debugCases {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t)
			r.debug = true
			k := r.load(build(c.kernel))
			// The second launch must not see the first.
			for range 2 {
				var args [3]uint64
				for i := range args {
					_, args[i] = zeros[uint32](r, 3*64)
				}
				if got := k.try(3, 64, args[:]...); got != c.want {
					t.Fatalf("got  %q,\nwant %q", got, c.want)
				}
			}
		})
	}
}

func TestFaultNamesItsLaunchAndThread(t *testing.T) {
	r := newRig(t)
	r.debug = true
	_, address := zeros[uint32](r, 1)
	k := r.load(build(func(b builder) {
		b.line(4)
		b.when(b.with(ir.Eq, b.OpN(ir.BlockIndex, ir.U32, 1), 1), func() {
			b.only(2, func() { b.store(b.pointer(0), b.u32(0), b.u32(1)) })
		})
	}))
	call := k.call([3]uint32{1, 2, 1}, [3]uint32{4, 2, 1}, address)
	check(t, k.launch(call))
	want := report.Fault{Taken: 1, Step: stepNumber, Kernel: kernelNumber, Site: report.Described, Block: [3]uint32{0, 1, 0}, Thread: [3]uint32{2, 1, 0}}
	want.Line = 4
	copy(want.File[:], "k.go")
	copy(want.Text[:], "data race: this thread writes byte 0 of a buffer, which thread (2,0) writes at k.go:4")
	if *r.fault != want {
		t.Errorf("got %+v", *r.fault)
	}

	*r.fault = report.Fault{Taken: 1}
	if check(t, k.launch(call)); *r.fault != (report.Fault{Taken: 1}) {
		t.Error("a second fault replaced the first")
	}
}

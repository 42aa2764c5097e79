package emit_test

import (
	"encoding/binary"
	"fmt"

	"github.com/kiln/kiln/internal/difftest"
	"github.com/kiln/kiln/internal/ir"
)

// place is a way to reach a thread's cell.
type place struct {
	space ir.Space
	// generic lets the pointer seem to point into another space too.
	generic bool
}

var places = []place{
	{ir.Global, false}, {ir.Shared, false}, {ir.Dynamic, false}, {ir.Global, true}, {ir.Shared, true}, {ir.Local, false}, {ir.Local, true},
}

func (p place) String() string {
	return fmt.Sprint(p.space, map[bool]string{true: " (generic)"}[p.generic])
}

func (p place) pointer(b builder) *ir.Instr {
	if !p.generic {
		return b.cell(p.space)
	}
	other := ir.Global
	if p.space == other {
		other = ir.Shared
	}
	return b.Op(ir.Select, ir.Ptr, b.Op(ir.Lt, ir.Bool, b.index(), b.u32(threads)), b.cell(p.space), b.cell(other))
}

func (b builder) store(p *ir.Instr, n int64, x *ir.Instr) { b.OpN(ir.Store, ir.Void, n, p, x) }

func constantly(n int64) func([]row, int) (int64, bool) { return own(func(row) int64 { return n }) }

func memoryProbes() (all []*probe) {
	table := binary.LittleEndian.AppendUint64(make([]byte, 8), 1<<64+pattern)
	for _, t := range difftest.Types(ir.Load.Info().Result &^ (1 << ir.Ptr)) {
		for _, at := range places {
			all = append(all, &probe{
				name: fmt.Sprint("four stores and loads of ", t, " in ", at), operands: [3]ir.Type{t, t}, extra: at != places[0],
				build: func(b builder, x [3]*ir.Instr) *ir.Instr {
					p := at.pointer(b)
					for i, value := range []*ir.Instr{x[1], b.Const(t, 1), x[0], x[1]} {
						b.store(p, int64(i)*t.Size(), value)
					}
					b.Op(ir.Barrier, ir.Void)
					sum := b.Const(ir.I64, 0)
					for i := range int64(4) {
						sum = b.Op(ir.Add, ir.I64, b.Op(ir.Mul, ir.I64, sum, b.Const(ir.I64, 3)), b.word(b.OpN(ir.Load, t, (3-i)*t.Size(), p)))
					}
					return sum
				},
				want: own(func(x row) int64 { return 28*x[1] + 9*x[0] + 3 }),
			})
		}
		all = append(all, &probe{
			name:  fmt.Sprint("param ", t),
			build: func(b builder, _ [3]*ir.Instr) *ir.Instr { return b.OpN(ir.Param, t, 32) },
			want:  constantly(ir.Wrap(t, pattern)),
		}, &probe{
			name: fmt.Sprint("load ", t, " from a table"),
			build: func(b builder, _ [3]*ir.Instr) *ir.Instr {
				return b.Op(ir.Load, t, b.OpN(ir.Offset, ir.Ptr, 8, b.Address(b.Memory(ir.Table, 16, table)), b.Op(ir.And, ir.U32, b.index(), b.u32(1))))
			},
			want: func(_ []row, i int) (int64, bool) { return ir.Wrap(t, pattern*int64(i&1)), true },
		})
	}
	for _, at := range places {
		all = append(all, pointerProbes(at)...)
	}
	return all
}

func pointerProbes(at place) (all []*probe) {
	for _, t := range difftest.Types(ir.Offset.Info().Operands[1]) {
		for _, scale := range []int64{1, 12, 16, 1 << 33} {
			if at != places[0] && scale > cellSize {
				continue
			}
			// Only a global address may be any number.
			mask := map[bool]int64{true: -1, false: 1}[at == places[0]]
			all = append(all, &probe{
				name: fmt.Sprint("offset by ", scale, " in ", at), operands: [3]ir.Type{t},
				build: func(b builder, x [3]*ir.Instr) *ir.Instr {
					p := at.pointer(b)
					return b.Op(ir.Sub, ir.I64, b.word(b.OpN(ir.Offset, ir.Ptr, scale, p, b.Op(ir.And, t, x[0], b.Const(t, mask)))), b.word(p))
				},
				want: own(func(x row) int64 { return x[0] & mask * scale }),
			})
		}
	}
	return append(all, &probe{
		name: fmt.Sprint("a pointer to ", at, " through a variable and memory"), operands: [3]ir.Type{ir.I32},
		build: func(b builder, x [3]*ir.Instr) *ir.Instr {
			v := b.Var(ir.Ptr)
			b.Set(v, b.OpN(ir.Offset, ir.Ptr, 4, at.pointer(b), b.Const(ir.I64, 3)))
			b.store(b.cell(ir.Local), 0, b.Get(v))
			b.store(b.Op(ir.Load, ir.Ptr, b.cell(ir.Local)), -4, x[0])
			return b.OpN(ir.Load, ir.I32, 8, at.pointer(b))
		},
		want: own(func(x row) int64 { return x[0] }),
	}, &probe{
		name: fmt.Sprint("comparing pointers to ", at), operands: [3]ir.Type{ir.Bool},
		build: func(b builder, x [3]*ir.Instr) *ir.Instr {
			null := b.Const(ir.Ptr, 0)
			p := b.Op(ir.Select, ir.Ptr, x[0], at.pointer(b), null)
			return b.Op(ir.Add, ir.I64, b.word(b.Op(ir.Eq, ir.Bool, p, at.pointer(b))), b.word(b.Op(ir.Ne, ir.Bool, p, null)))
		},
		want: own(func(x row) int64 { return 2 * x[0] }),
	})
}

var combines = map[ir.Op]ir.Op{ir.AtomicAdd: ir.Add, ir.AtomicMin: ir.Min, ir.AtomicMax: ir.Max, ir.AtomicAnd: ir.And, ir.AtomicOr: ir.Or, ir.AtomicXor: ir.Xor}

// atomicProbes start a cell with the first operand, and look at the result and at what is left.
func atomicProbes() (all []*probe) {
	for op := ir.AtomicLoad; op.IsAtomic(); op++ {
		for _, t := range difftest.Types(op.Info().Result) {
			left := func(x row) int64 {
				switch {
				case op == ir.AtomicSwap:
					return x[1]
				case op == ir.AtomicCAS && x[0] == x[1]:
					return x[2]
				case op == ir.AtomicCAS || op == ir.AtomicLoad:
					return x[0]
				}
				return ir.Eval(combines[op], t, t, x[0], x[1], 0)
			}
			for _, at := range places[:5] {
				apply := func(b builder, x [3]*ir.Instr) *ir.Instr {
					b.store(at.pointer(b), 0, x[0])
					return b.Op(op, t, []*ir.Instr{at.pointer(b), x[1], x[2]}[:len(op.Info().Operands)]...)
				}
				all = append(all, &probe{name: fmt.Sprint(op, " in ", at), operands: [3]ir.Type{t, t, t}, build: apply, want: own(func(x row) int64 { return x[0] })}, &probe{
					name: fmt.Sprint("what ", op, " leaves in ", at), operands: [3]ir.Type{t, t, t},
					build: func(b builder, x [3]*ir.Instr) *ir.Instr {
						apply(b, x)
						return b.Op(ir.Load, t, at.pointer(b))
					},
					want: own(left),
					near: func(x row, got, _ int64) bool {
						return t == ir.F32 && got == flushed(left(row{flushed(x[0]), flushed(x[1])}))
					},
				})
			}
		}
	}
	return all
}

func threadProbes() (all []*probe) {
	const warp = 32
	input := func(op ir.Op, t ir.Type, n int64, want func(i int) int) {
		all = append(all, &probe{
			name:  fmt.Sprint(op, " ", n),
			build: func(b builder, _ [3]*ir.Instr) *ir.Instr { return b.OpN(op, t, n) },
			want:  func(_ []row, i int) (int64, bool) { return int64(want(i)), true },
		})
	}
	for axis := range int64(3) {
		input(ir.ThreadIndex, ir.U32, axis, func(i int) int { return [3]int{i % block}[axis] })
		input(ir.BlockIndex, ir.U32, axis, func(i int) int { return [3]int{i / block}[axis] })
		input(ir.BlockSize, ir.U32, axis, func(int) int { return [3]int{block, 1, 1}[axis] })
		input(ir.GridSize, ir.U32, axis, func(int) int { return [3]int{blocks, 1, 1}[axis] })
	}
	input(ir.Lane, ir.U32, 0, func(i int) int { return i % warp })
	input(ir.WarpSize, ir.U32, 0, func(int) int { return warp })
	input(ir.DynamicSize, ir.U32, 0, func(int) int { return block * cellSize })
	input(ir.Length, ir.I64, 24, func(int) int { return threads })
	for _, t := range difftest.Types(ir.Shuffle.Info().Result) {
		all = append(all, &probe{
			name: "shuffle", operands: [3]ir.Type{t, ir.U32},
			build: func(b builder, x [3]*ir.Instr) *ir.Instr { return b.Op(ir.Shuffle, t, x[0], x[1]) },
			want:  func(rows []row, i int) (int64, bool) { return rows[i-i%warp+int(rows[i][1]%warp)][0], true },
		})
	}
	for op, group := range map[ir.Op]int{ir.Barrier: block, ir.WarpBarrier: warp} {
		all = append(all, &probe{
			name: op.String(), operands: [3]ir.Type{ir.I64},
			build: func(b builder, x [3]*ir.Instr) *ir.Instr {
				b.store(b.cell(ir.Shared), 0, x[0])
				b.Op(ir.Fence, ir.Void)
				b.Op(op, ir.Void)
				partner := b.Op(ir.Xor, ir.U32, b.input(ir.ThreadIndex), b.u32(int64(group-1)))
				seen := b.Op(ir.Load, ir.I64, b.OpN(ir.Offset, ir.Ptr, cellSize, b.Address(b.memories[ir.Shared]), partner))
				b.Op(op, ir.Void)
				return seen
			},
			want: func(rows []row, i int) (int64, bool) { return rows[i^(group-1)][0], true },
		})
	}
	return append(all, &probe{
		name: "ballot", operands: [3]ir.Type{ir.Bool},
		build: func(b builder, x [3]*ir.Instr) *ir.Instr { return b.Op(ir.Ballot, ir.U64, x[0]) },
		want: func(rows []row, i int) (votes int64, _ bool) {
			for lane, x := range rows[i-i%warp:][:warp] {
				votes |= x[0] << lane
			}
			return votes, true
		},
	})
}

func controlProbes() (all []*probe) {
	for _, t := range difftest.Types(ir.Get.Info().Result &^ (1 << ir.Ptr)) {
		all = append(all, &probe{
			name: "variables and branches", operands: [3]ir.Type{ir.Bool, t, t},
			build: func(b builder, x [3]*ir.Instr) *ir.Instr {
				v, w := b.Var(t), b.Var(t)
				b.Set(v, x[1])
				before := b.Get(v)
				b.Set(v, x[2])
				b.If(x[0], func() { b.Set(w, before) }, func() { b.Set(w, b.Get(v)) })
				return b.Get(w)
			},
			want: own(func(x row) int64 { return x[2-x[0]] }),
		})
	}
	return append(all, &probe{
		name: "a loop that a rare branch leaves", operands: [3]ir.Type{ir.U8},
		build: func(b builder, x [3]*ir.Instr) *ir.Instr {
			n := b.Var(ir.U8)
			b.Set(n, b.Const(ir.U8, 0))
			b.If(b.Op(ir.Le, ir.Bool, b.u32(threads), b.index()), func() { b.Op(ir.Return, ir.Void) }, nil)
			b.Block(func(outer *ir.Instr) {
				b.Loop(func(loop *ir.Instr) {
					b.If(b.Op(ir.Not, ir.Bool, b.Op(ir.Lt, ir.Bool, b.Get(n), x[0])), func() { b.Break(loop) }, nil)
					b.Into(&b.OpN(ir.If, ir.Void, 1, b.Op(ir.Eq, ir.Bool, b.Get(n), b.Const(ir.U8, 20))).Body, func() {
						b.Set(n, b.Const(ir.U8, 99))
						b.Break(outer)
					})
					b.Set(n, b.Op(ir.Add, ir.U8, b.Get(n), b.Const(ir.U8, 1)))
				})
				b.Set(n, b.Op(ir.Add, ir.U8, b.Get(n), b.Get(n)))
			})
			return b.Get(n)
		},
		want: own(func(x row) int64 { return map[bool]int64{true: 99, false: 2 * x[0]}[x[0] > 20] }),
	})
}

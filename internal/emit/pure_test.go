package emit_test

import (
	"fmt"
	"math"
	"slices"

	"github.com/kiln/kiln/internal/difftest"
	"github.com/kiln/kiln/internal/ir"
)

// pureProbes compares every operation on numbers with ir.Eval, also with each operand in turn as a constant.
func pureProbes() (all []*probe) {
	for _, s := range difftest.Signatures() {
		all = append(all, pureProbe(s, -1, 0))
		for i, t := range s.Operands {
			if t == ir.Void {
				continue
			}
			values := constants(t)
			// The emitter looks at the value of a factor, a divisor or a dividend, and an assembler at that of a count.
			if !slices.Contains([]ir.Op{ir.Mul, ir.Div, ir.Rem, ir.Shl, ir.Shr}, s.Op) || i == 0 && !t.IsFloat() {
				values = values[:1]
			}
			for at, n := range values {
				p := pureProbe(s, i, n)
				p.extra = at > 2 || i == 0 || t.Size() == 1
				all = append(all, p)
			}
		}
	}
	for _, from := range []ir.Type{ir.I32, ir.U32} {
		for _, to := range []ir.Type{ir.I64, ir.U64} {
			all = append(all, wideningProduct(from, from, to), wideningProduct(from, ir.I32+ir.U32-from, to))
			for _, n := range constants(to) {
				all = append(all, &probe{
					name: fmt.Sprint("mul ", to, " of a widened value and ", n), operands: [3]ir.Type{from}, extra: true,
					build: func(b builder, x [3]*ir.Instr) *ir.Instr {
						return b.Op(ir.Mul, to, b.Convert(to, x[0]), b.Const(to, n))
					},
					want: own(func(x row) int64 { return x[0] * n }),
				})
			}
		}
	}
	return all
}

func constants(t ir.Type) (values []int64) {
	if t.IsFloat() {
		return []int64{ir.FloatBits(t, math.Copysign(0, -1)), ir.FloatBits(t, 1), ir.FloatBits(t, -3)}
	}
	for _, n := range []int64{-1 << (t.Bits() - 1), -1, 0, 1, 7, 32, 64, 1 << 31, 1<<32 + 1} {
		if n = ir.Wrap(t, n); !slices.Contains(values, n) {
			values = append(values, n)
		}
	}
	return values
}

// own makes a probe's want from a function of the thread's own row.
func own(f func(x row) int64) func([]row, int) (int64, bool) {
	return func(rows []row, i int) (int64, bool) { return f(rows[i]), true }
}

// pureProbe gives one operand a constant value, unless fixed is negative.
func pureProbe(s difftest.Signature, fixed int, value int64) *probe {
	name, with := s.String(), func(x row) row { return x }
	if fixed >= 0 {
		name += fmt.Sprintf(" with the constant %#x as operand %d", value, fixed)
		with = func(x row) row {
			x[fixed] = value
			return x
		}
	}
	return &probe{
		name: name, operands: s.Operands,
		build: func(b builder, x [3]*ir.Instr) *ir.Instr {
			if fixed >= 0 {
				x[fixed] = b.Const(s.Operands[fixed], value)
			}
			return b.Op(s.Op, s.Result, x[:len(s.Op.Info().Operands)]...)
		},
		want: func(rows []row, i int) (int64, bool) {
			x := with(rows[i])
			return s.Eval(x[0], x[1], x[2]), x[1] != 0 || s.Result.IsFloat() || s.Op != ir.Div && s.Op != ir.Rem
		},
		near: func(x row, got, want int64) bool { return near(s, with(x)[0], got, want) },
	}
}

func wideningProduct(first, second, to ir.Type) *probe {
	return &probe{
		name: fmt.Sprint("mul ", to, " of widened values"), operands: [3]ir.Type{first, second},
		build: func(b builder, x [3]*ir.Instr) *ir.Instr {
			return b.Op(ir.Mul, to, b.Convert(to, x[0]), b.Convert(to, x[1]))
		},
		want: own(func(x row) int64 { return x[0] * x[1] }),
	}
}

const leastNormal = 0x1p-126

// flushed turns a subnormal float32 into a zero.
func flushed(n int64) int64 {
	if math.Abs(ir.FloatOf(ir.F32, n)) < leastNormal {
		return n & (1 << 31)
	}
	return n
}

// near allows what package prim says of the approximations, and any NaN of 16 bits for another.
func near(s difftest.Signature, operand, got, want int64) bool {
	if s.Op == ir.ToHalf {
		return got&0x7fff > 0x7c00 && want&0x7fff > 0x7c00
	}
	if s.Op < ir.Exp2 || s.Op > ir.Rsqrt {
		return false
	}
	if whenFlushed := s.Eval(flushed(operand), 0, 0); difftest.Equal(ir.F32, got, flushed(whenFlushed)) {
		return true
	}
	x, y, ulps := ir.FloatOf(ir.F32, operand), ir.FloatOf(ir.F32, got), max(got-want, want-got)
	switch s.Op {
	case ir.Exp2:
		return ulps <= 2
	case ir.Rcp:
		return ulps <= 1
	case ir.Log2:
		return !math.IsInf(math.Log2(x), 0) && math.Abs(y-math.Log2(x)) <= 0x1p-22*max(1, math.Abs(math.Log2(x)))
	}
	return math.Abs(y*math.Sqrt(x)-1) <= math.Exp2(-22.9)
}

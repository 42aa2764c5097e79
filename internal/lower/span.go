package lower

import (
	"math"
	"math/bits"

	"github.com/kiln/kiln/internal/ir"
)

// span bounds a value as ir.Eval holds it. So a U64 above the signed range counts as negative.
type span struct{ lo, hi int64 }

var anything = span{math.MinInt64, math.MaxInt64}

func exactly(n int64) span { return span{n, n} }

func spanOfType(t ir.Type) span {
	switch {
	case t == ir.Bool:
		return span{0, 1}
	case t.IsInt() && t.Size() < 8:
		lo, hi := ir.Limits(t)
		return span{lo, int64(hi)}
	}
	return anything
}

func (s span) single() bool          { return s.lo == s.hi }
func (s span) natural() bool         { return s.lo >= 0 }
func (s span) within(o span) bool    { return o.lo <= s.lo && s.hi <= o.hi }
func (s span) hull(o span) span      { return span{min(s.lo, o.lo), max(s.hi, o.hi)} }
func (s span) intersect(o span) span { return span{max(s.lo, o.lo), min(s.hi, o.hi)} }

// exact computes a sum, difference or product, if it does not overflow.
func exact(op ir.Op, a, b int64) (int64, bool) {
	switch op {
	case ir.Add:
		return a + b, (a+b < a) == (b < 0)
	case ir.Sub:
		return a - b, (a-b > a) == (b < 0)
	}
	return a * b, a == 0 || a*b/a == b && (a != -1 || b != math.MinInt64)
}

// corners bounds a sum, difference or product, if none overflows 64 bits.
func corners(op ir.Op, a, b span) (s span, ok bool) {
	s = span{math.MaxInt64, math.MinInt64}
	for _, pair := range [...][2]int64{{a.lo, b.lo}, {a.lo, b.hi}, {a.hi, b.lo}, {a.hi, b.hi}} {
		n, ok := exact(op, pair[0], pair[1])
		if !ok {
			return anything, false
		}
		s = s.hull(exactly(n))
	}
	return s, true
}

// spanOf bounds a Pure operation on integers and bools. The first operand's type is from.
func spanOf(op ir.Op, t, from ir.Type, args [3]span, count int) span {
	all := spanOfType(t)
	if t.IsFloat() || t == ir.Ptr || from.IsFloat() || from == ir.Ptr {
		return all
	}
	a, b := args[0], args[1]
	if a.single() && (count < 2 || b.single()) && (count < 3 || args[2].single()) {
		return exactly(ir.Eval(op, t, from, a.lo, b.lo, args[2].lo))
	}
	s := anything
	// The order of a U64 is that of its span only where that is not negative.
	ordered := from != ir.U64 || a.natural() && b.natural()
	switch op {
	case ir.Add, ir.Sub, ir.Mul:
		s, _ = corners(op, a, b)
	case ir.Neg:
		s, _ = corners(ir.Sub, exactly(0), a)
	case ir.Convert, ir.Bitcast:
		s = a
	case ir.Select:
		s = b.hull(args[2])
	case ir.OnesCount, ir.LeadingZeros:
		s = span{0, int64(t.Bits())}
	case ir.And, ir.Or, ir.Xor, ir.Not:
		s = spanOfBits(op, t, a, b)
	case ir.Eq, ir.Ne:
		if common := a.intersect(b); common.lo > common.hi {
			s = exactly(ir.Eval(op, t, from, 0, 1, 0))
		}
	default:
		if ordered {
			s = spanOfOrdered(op, a, b)
		} else if op == ir.Shr && b.lo > 0 {
			s = span{0, int64(uint64(math.MaxUint64) >> b.lo)}
		} else if op == ir.Rem && b.lo > 0 {
			s = span{0, b.hi - 1}
		}
	}
	if !s.within(all) {
		return all
	}
	return s
}

func spanOfBits(op ir.Op, t ir.Type, a, b span) span {
	switch {
	case op == ir.Not && t.IsSigned():
		return span{^a.hi, ^a.lo}
	case op == ir.And && a.natural() && b.natural():
		return span{0, min(a.hi, b.hi)}
	case op == ir.And && a.natural():
		return span{0, a.hi}
	case op == ir.And && b.natural():
		return span{0, b.hi}
	case (op == ir.Or || op == ir.Xor) && a.natural() && b.natural():
		s := span{0, 1<<bits.Len64(uint64(a.hi|b.hi)) - 1}
		if op == ir.Or {
			s.lo = max(a.lo, b.lo)
		}
		return s
	}
	return anything
}

func spanOfOrdered(op ir.Op, a, b span) span {
	switch {
	case op == ir.Min:
		return span{min(a.lo, b.lo), min(a.hi, b.hi)}
	case op == ir.Max:
		return span{max(a.lo, b.lo), max(a.hi, b.hi)}
	case op == ir.Lt && a.hi < b.lo, op == ir.Le && a.hi <= b.lo:
		return exactly(1)
	case op == ir.Lt && a.lo >= b.hi, op == ir.Le && a.lo > b.hi:
		return exactly(0)
	case op == ir.Shr:
		return span{min(a.lo>>b.lo, a.lo>>b.hi), max(a.hi>>b.lo, a.hi>>b.hi)}
	case op == ir.Shl && b.hi < 63:
		s, _ := corners(ir.Mul, a, span{1 << b.lo, 1 << b.hi})
		return s
	case op == ir.Div && b.lo > 0:
		return span{min(a.lo/b.lo, a.lo/b.hi), max(a.hi/b.lo, a.hi/b.hi)}
	// A divisor of 0 has failed its check by then.
	case op == ir.Div && a.natural() && b.natural():
		return span{0, a.hi}
	case op == ir.Rem && a.natural() && b.natural():
		return span{0, min(a.hi, max(b.hi-1, 0))}
	case op == ir.Rem && a.natural():
		return span{0, a.hi}
	case op == ir.Rem && b.lo > 0:
		return span{1 - b.hi, b.hi - 1}
	}
	return anything
}

// The limits of every device.
const (
	maxBlock = 1024
	maxGrid  = math.MaxInt32
	maxWarp  = 64
)

func spanOfInput(k *ir.Kernel, in *ir.Instr) span {
	block := span{1, maxBlock}
	if (in.Op == ir.ThreadIndex || in.Op == ir.BlockSize) && k.Block[in.N] != 0 {
		block = exactly(int64(k.Block[in.N]))
	}
	switch in.Op {
	case ir.Const:
		return exactly(in.N)
	case ir.Length:
		return span{0, ir.MaxLength}
	case ir.ThreadIndex:
		return span{0, block.hi - 1}
	case ir.BlockSize:
		return block
	case ir.BlockIndex, ir.GridSize:
		grid := span{1, maxGrid}
		if in.N > 0 {
			grid.hi = math.MaxUint16
		}
		if in.Op == ir.BlockIndex {
			return span{0, grid.hi - 1}
		}
		return grid
	case ir.Lane:
		return span{0, maxWarp - 1}
	case ir.WarpSize:
		return span{1, maxWarp}
	case ir.DynamicSize:
		return span{0, math.MaxInt32}
	}
	return spanOfType(in.Type)
}

// Bounded reports, by ID, which integers of a kernel stay within less than half of their type's range, wherever they are computed.
func Bounded(k *ir.Kernel) []bool {
	spans, bounded := make([]span, k.Instrs), make([]bool, k.Instrs)
	ir.Walk(k.Body, func(in *ir.Instr) {
		s := spanOfType(in.Type)
		switch effect := in.Op.Info().Effect; {
		case effect == ir.Input:
			s = spanOfInput(k, in)
		case effect == ir.Pure && in.Op != ir.Div && in.Op != ir.Rem:
			var args [3]span
			for i, x := range in.Args {
				args[i] = spans[x.ID]
			}
			s = spanOf(in.Op, in.Type, in.Args[0].Type, args, len(in.Args))
		}
		spans[in.ID] = s
		bounded[in.ID] = in.Type.IsInt() && uint64(s.hi-s.lo)>>(in.Type.Bits()-1) == 0 && (in.Type != ir.U64 || s.natural())
	})
	return bounded
}

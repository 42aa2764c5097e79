package lower

import "github.com/kiln/kiln/internal/ir"

// widths records where 64-bit integers are known to fit in 32 bits. One round of
// simplify fills it in, with all that it knows at each point, and the next acts on it.
type widths struct {
	instrs []width
	// vars bounds all that each variable is set to. A span is empty until the first Set.
	vars []span
}

// width is the 32-bit type that holds an instruction's 64-bit operands, and the one
// that holds its result too. Either is Void if there is none.
type width struct{ operands, all ir.Type }

func narrowType(s span) ir.Type {
	for _, t := range [...]ir.Type{ir.U32, ir.I32} {
		if s.within(spanOfType(t)) {
			return t
		}
	}
	return ir.Void
}

func isLong(t ir.Type) bool { return t == ir.I64 || t == ir.U64 }

// narrowable is a value's span, if a 32-bit type would order it the same way.
func (s *simplifier) narrowable(x *ir.Instr) span {
	if x.Type == ir.U64 && !s.span(x).natural() {
		return anything
	}
	return s.span(x)
}

func (s *simplifier) noteWidth(in *ir.Instr) {
	switch in.Op {
	case ir.Add, ir.Sub, ir.Mul, ir.Div, ir.Rem, ir.Neg, ir.Min, ir.Max, ir.And, ir.Or, ir.Xor, ir.Shl, ir.Shr,
		ir.Eq, ir.Lt, ir.Select, ir.Offset, ir.Convert:
	default:
		return
	}
	hull, found := exactly(0), false
	for _, arg := range in.Args {
		if isLong(arg.Type) {
			hull, found = hull.hull(s.narrowable(arg)), true
		}
	}
	if !found || in.Op == ir.Convert && in.Type.IsInt() {
		return
	}
	w := width{operands: narrowType(hull)}
	if isLong(in.Type) {
		hull = hull.hull(s.narrowable(in))
	}
	w.all = narrowType(hull)
	s.widths.instrs[in.ID] = w
}

func (w *widths) noteSet(v *ir.Var, to span) {
	if was := w.vars[v.ID]; was.lo <= was.hi {
		to = to.hull(was)
	}
	w.vars[v.ID] = to
}

func (w *widths) ofVar(v *ir.Var) ir.Type {
	if w == nil || !isLong(v.Type) || narrowType(w.vars[v.ID]) == ir.Void {
		return v.Type
	}
	return narrowType(w.vars[v.ID])
}

func (w *widths) of(in *ir.Instr) width {
	if w == nil || int(in.ID) >= len(w.instrs) {
		return width{}
	}
	return w.instrs[in.ID]
}

func (s *simplifier) narrowIndex(offset, index *ir.Instr) *ir.Instr {
	if t := s.narrow.of(offset).all; t != ir.Void && index.Op != ir.Const {
		return s.convert(t, index)
	}
	return index
}

// narrowed copies a Pure operation, in 32 bits if it can be.
func (s *simplifier) narrowed(in *ir.Instr, args []*ir.Instr) *ir.Instr {
	w := s.narrow.of(in)
	if w.all == ir.Void {
		if in.Op == ir.Mul && w.operands != ir.Void {
			// An emitter can see that this is a widening product.
			for i, arg := range args {
				args[i] = s.convert(in.Type, s.convert(w.operands, arg))
			}
		}
		return s.op(in.Op, in.Type, args...)
	}
	for i, arg := range args {
		if isLong(arg.Type) {
			args[i] = s.convert(w.all, arg)
		}
	}
	if !isLong(in.Type) {
		return s.op(in.Op, in.Type, args...)
	}
	return s.convert(in.Type, s.op(in.Op, w.all, args...))
}

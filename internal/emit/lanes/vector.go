package lanes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/emit/clike"
	"github.com/kiln/kiln/internal/ir"
)

// vectorLoop is a Loop whose turns fill one vector. C's vector types spell it where they can, since only then do both
// compilers reliably keep an array of sums in registers.
type vectorLoop struct {
	*thread
	turns int64
	// body lacks the exit.
	body []*ir.Instr
	// counting holds the values that follow the counter, of which the first turn's is printed, and wide those that are vectors.
	counting, wide map[*ir.Instr]bool
}

func (t *thread) vectorLoop(loop *ir.Instr) {
	v := vectorLoop{thread: t, turns: loop.N, counting: map[*ir.Instr]bool{}, wide: map[*ir.Instr]bool{}}
	v.body = slices.DeleteFunc(slices.Clone(loop.Body), func(in *ir.Instr) bool { return in.Op == ir.If })
	counter := v.body[slices.IndexFunc(v.body, func(in *ir.Instr) bool { return in.Op == ir.Set })].Var
	if !v.classify(counter) {
		t.Line("KILN_INDEPENDENT for (int turn = 0; turn < %d; turn++) {", v.turns)
		t.List(v.body)
		t.Line("}")
		return
	}
	t.Line("{")
	for i, in := range v.body {
		switch {
		case in.Op == ir.Store:
			t.Place(in)
			t.Line("%s = %s;", v.memory(in, in.Args[1].Type), v.spread(in.Args[1]))
		case v.wide[in]:
			t.Place(in)
			t.Line("%s %s = %s;", v.typeOf(in.Type), t.Value(in), v.expression(in))
		default:
			t.List(v.body[i : i+1])
		}
	}
	t.Line("%s += %d;", t.Var(counter), v.turns-1)
	t.Line("}")
}

// classify reports whether vector types can spell the loop.
func (v vectorLoop) classify(counter *ir.Var) bool {
	for _, in := range v.body {
		counts := slices.ContainsFunc(in.Args, func(x *ir.Instr) bool { return v.counting[x] })
		switch {
		case in.Op == ir.Store:
			if v.counting[in.Args[1]] || !v.hasType(in.Args[1].Type) {
				return false
			}
		case in.Op == ir.Load && counts, slices.ContainsFunc(in.Args, func(x *ir.Instr) bool { return v.wide[x] }):
			if v.wide[in] = true; counts && in.Op != ir.Load || !v.hasType(in.Type) || v.expression(in) == "" {
				return false
			}
		default:
			v.counting[in] = counts || in.Var == counter
		}
	}
	return true
}

// hasType leaves out the signed integers, whose overflow C does not define, and floats that fill no register.
func (v vectorLoop) hasType(t ir.Type) bool {
	bytes := v.turns * t.Size()
	return t.IsFloat() && 16 <= bytes && bytes <= 64 || t.IsInt() && !t.IsSigned()
}

func (v vectorLoop) typeOf(t ir.Type) string {
	return fmt.Sprintf("KILN_VECTOR(%s, %d)", t, v.turns)
}

func (v vectorLoop) memory(access *ir.Instr, t ir.Type) string {
	return fmt.Sprintf("KILN_VECTOR_AT(%s, %d, %s + %s)", t, v.turns, v.Printer.Value(access.Args[0]), clike.Literal(ir.I64, access.N))
}

// spread returns an operand as a vector.
func (v vectorLoop) spread(x *ir.Instr) string {
	if v.wide[x] {
		return v.Value(x)
	}
	return fmt.Sprintf("((%s){%s})", v.typeOf(x.Type), strings.Repeat(v.Printer.Value(x)+", ", int(v.turns)))
}

// expression is empty for an operation that vector types lack.
func (v vectorLoop) expression(in *ir.Instr) string {
	first, last := in.Args[0], in.Args[len(in.Args)-1]
	switch op := in.Op; {
	case op == ir.Load:
		return v.memory(in, in.Type)
	case op == ir.Rounded:
		return v.Value(first)
	case op == ir.Bitcast:
		return fmt.Sprintf("(%s)%s", v.typeOf(in.Type), v.Value(first))
	case op == ir.Convert && in.Type.IsInt() && first.Type.IsInt():
		return fmt.Sprintf("__builtin_convertvector(%s, %s)", v.Value(first), v.typeOf(in.Type))
	case op == ir.FMA:
		return fmt.Sprintf("kiln_vector_fma(%s, %d, %s, %s, %s)", in.Type, v.turns, v.spread(first), v.spread(in.Args[1]), v.spread(last))
	case op == ir.Shl && last.Op == ir.Const && last.N < int64(in.Type.Bits()):
		return fmt.Sprint(v.Value(first), " << ", last.N)
	case vectorOperators[op] != "":
		return v.spread(first) + vectorOperators[op] + v.spread(last)
	}
	return ""
}

var vectorOperators = map[ir.Op]string{ir.Add: " + ", ir.Sub: " - ", ir.Mul: " * ", ir.And: " & ", ir.Or: " | ", ir.Xor: " ^ "}

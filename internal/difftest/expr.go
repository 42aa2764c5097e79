package difftest

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kiln/kiln/internal/ir"
)

// The forms of expressions, for [generator.expand]. None is constant, since the type checker would refuse an overflow.
var (
	numberForms  = []string{"($x + $o)", "($o + $x)", "($x - $o)", "($o - $x)", "($x * $o)", "(-$x)", "choose($b, $x, $o)", "($v + $c)", "($v - $v)"}
	orderedForms = []string{
		"min($x, $o)", "max($o, $x)", "within($x, $c, $o)", "($x / $d)", "$T($n)", "$T($n)", "$T($v + $o)",
		"(&total[$T]{$o}).add($x).minus($o)", "func(it $T) $T { return it*$v + it }($o)",
	}
	forms = map[kind][]string{
		integerKind: slices.Concat(numberForms, orderedForms, []string{
			"($x & $o)", "($x | $o)", "($x ^ $o)", "($x &^ $o)", "(^$x)", "($x & $k)", "($x % $d)", "($x / ($x | 1))", "($o % ($x | 1))", "($o / ($x&7 + 1))",
			"($x << $s)", "($x >> $s)", "($o << uint8($n))", "($o >> uint64($n))", "($o << ($n & 63))", "($o >> ($n & 31))",
			"($v*$k + $k)", "(($v + $k) * $v)", "$T($n)", "$T(uint32($n))", "$T(int32($n))", "$T(uint8($n))", "$T($F)",
			"$T(bits.OnesCount64(uint64($x)))", "$T(bits.LeadingZeros32(uint32($x)))", "$T(bits.TrailingZeros64(uint64($x)))",
			"$T(bits.RotateLeft32(uint32($x), $i))", "$T(bits.Reverse16(uint16($x)))",
		}),
		floatKind: slices.Concat(numberForms, orderedForms, []string{
			"($o / $x)", "($x*$x + $o)", "$T($f)", "$T($f)", "$T(real($z))", "$T(imag($z))", "$T(math.FMA(float64($x), float64($x), float64($x)))",
			"$T(math.Sqrt(float64($x)))", "$T(math.Abs(float64($x)))", "$T(math.Floor(float64($x)))", "$T(math.Ceil(float64($x)))",
			"$T(math.Trunc(float64($x)))", "$T(math.RoundToEven(float64($x)))", "$T(math.Float32frombits(uint32($n)))", "$T(math.Float64frombits(uint64($n)))",
		}),
		complexKind: slices.Concat(numberForms, []string{"($o / $x)", "$T($z)", "$T(complex(float64($f), float64($f)))", "$T(complex(float32($f), 2))"}),
		boolKind:    {"($b && $b)", "($b || $b)", "(!$b)", "($x == $b)", "($b != $x)", "choose($b, $o, $x)"},
	}
	failingForms = []string{"($o / $x)", "($o % $x)", "($o << $n)", "($o >> $n)"}
	comparisons  = []string{"<", "<=", ">", ">=", "==", "!="}
)

// expand fills in the placeholders of a form, for an expression of a type.
func (g *generator) expand(form string, t *typ, depth int) string {
	parts := strings.Split(form, "$")
	for i, part := range parts[1:] {
		parts[1+i] = g.placeholder(part[0], t, depth) + part[1:]
	}
	return strings.Join(parts, "")
}

func (g *generator) placeholder(letter byte, t *typ, depth int) string {
	switch letter {
	case 'T':
		return t.name
	case 'x':
		return g.expr(t, depth)
	case 'v': // Most often a variable.
		return g.expr(t, 0)
	case 'c':
		return g.constant(t)
	case 'o': // An operand that may be constant.
		return g.placeholder("xc"[g.IntN(2)], t, depth)
	case 'd': // A divisor.
		if c := g.constant(t); !strings.HasSuffix(c, "(0)") {
			return c
		}
		return "4"
	case 'k':
		return pick(g, "1", "2", "3", "4", "7", "8", "15", "127")
	case 's': // A count for a shift.
		return pick(g, "0", "1", "2", "3", "7", "8", "16", "31", "32", "33", "63", "64", "200")
	case 'b':
		return g.expr(boolType, depth)
	case 'i':
		return g.expr(intType, depth)
	case 'n':
		return g.expr(g.integerType(), depth)
	case 'f':
		return g.expr(pick(g, float32Type, float64Type), depth)
	case 'z':
		return g.expr(complex64Type, depth)
	case 'F': // A float that is to become the integer t.
		x := g.placeholder('f', t, depth)
		if g.Saturates {
			return x
		}
		least, greatest := ir.Limits(t.scalar)
		return fmt.Sprintf("within(%s, %d, %d)", x, least, greatest-greatest>>20)
	}
	panic("difftest: no placeholder $" + string(letter))
}

func (g *generator) constant(t *typ) string {
	switch t.kind {
	case boolKind:
		return pick(g, "true", "false")
	case complexKind:
		return t.name + pick(g, "(1i)", "(2.5 - 1i)", "(-3)", "(0)")
	case floatKind:
		x := ir.FloatOf(t.scalar, g.bits(t.scalar, 40))
		if x == 0 || math.IsNaN(x) || math.IsInf(x, 0) {
			return t.name + "(0)"
		}
		return t.name + "(" + strconv.FormatFloat(x, 'g', -1, t.scalar.Bits()) + ")"
	case integerKind:
		n := g.bits(t.scalar, 45)
		if t.scalar.IsSigned() {
			return fmt.Sprintf("%s(%d)", t.name, n)
		}
		return fmt.Sprintf("%s(%d)", t.name, uint64(n))
	}
	return "(" + t.name + "{})"
}

// expr returns an expression of a type that holds no pointer. It is not constant.
func (g *generator) expr(t *typ, depth int) string {
	switch {
	case t.kind == boolKind && depth >= 0 && g.chance(65):
		return g.comparison(depth)
	case depth <= 0 || g.chance(15):
		return g.leaf(t, depth)
	case t.kind == integerKind && g.risk(g.daring):
		return g.expand(pick(g, failingForms...), t, depth-1)
	}
	for _, f := range g.helpers {
		if f.result.name == t.name && !g.pure && g.trips < 20 && g.chance(10) {
			return g.call(f)
		}
	}
	if t.kind >= structKind {
		return g.composite(t, depth-1)
	}
	return g.expand(pick(g, forms[t.kind]...), t, depth-1)
}

func (g *generator) leaf(t *typ, depth int) string {
	if v, ok := g.holder(t, false); ok && depth > -2 && g.chance(92) {
		return g.descend(v, t, depth)
	}
	if v, ok := g.lookup(func(v variable) bool { return v.t.kind == integerKind }); ok && t.kind <= floatKind && g.chance(75) {
		return t.name + "(" + v.name + ")"
	}
	if v, ok := g.lookup(func(v variable) bool { return v.t.kind == sliceKind }); ok && t == intType && g.chance(50) {
		return pick(g, "len(", "len(", "cap(") + v.name + ")"
	}
	return "same(" + g.constant(t) + ")"
}

func (g *generator) comparison(depth int) string {
	t, operators := g.scalarType(), comparisons
	if g.chance(5) {
		t = g.valueType()
	}
	if t.kind > floatKind {
		operators = comparisons[4:]
	}
	return g.expand("("+pick(g, "$x", "$v")+" "+pick(g, operators...)+" $o)", t, max(depth-1, -int(t.kind/boolKind)))
}

func (g *generator) composite(t *typ, depth int) string {
	if g.chance(20) {
		return g.expand("choose($b, $v, $v)", t, depth)
	}
	var parts []string
	for _, f := range t.fields {
		if g.chance(70) {
			parts = append(parts, f.name+": "+g.expand("$o", f.t, depth))
		}
	}
	for range min(t.length, 1+g.IntN(5)) {
		parts = append(parts, g.expand("$o", t.elem, depth))
	}
	return "(" + t.name + "{" + strings.Join(parts, ", ") + "})"
}

func (g *generator) call(f function) string {
	var args []string
	for _, t := range f.params {
		args = append(args, g.expand("$o", t, 1))
	}
	return f.name + "(" + strings.Join(args, ", ") + ")"
}

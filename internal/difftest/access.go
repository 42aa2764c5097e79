package difftest

import (
	"fmt"
	"slices"
)

// stream reads and writes the slice that a loop runs over, at indices that follow its counter.
func (g *generator) stream() {
	s, t := g.swept.name, g.swept.t.elem
	for range 1 + g.IntN(3) {
		g.define(variable{name: g.fresh("v"), t: t}, s+"["+g.loopIndex()+"]")
	}
	g.mayFail = false
	g.line("%s[%s] = %s", s, g.loopIndex(), g.expr(t, 1))
}

// neighbours reads and writes runs of elements, in any order and through views that may overlap.
func (g *generator) neighbours() {
	first, ok := g.sequence(nil, shortest)
	if !ok {
		return
	}
	t, base := first.t.elem, g.fresh("j")
	g.mayFail = false
	switch {
	case first.name == g.swept.name && g.chance(g.daring*5):
		g.line("%s := int(%s)", base, g.indices[0])
	case g.chance(g.daring * 2):
		g.line("%s := %s", base, g.expand(pick(g, "4 * $v", "$v", "$v &^ 3", "2*n + 2"), intType, 0))
	default:
		g.line("%s := %s", base, g.expand(pick(g, "0", "0", "8", "4 * ($v & 3)", "$v & 12", "$v & 6", "$v & 7", "($v&1)<<3 | 2", "choose($b, 4, 2)", "choose($b, 4, 8)"), intType, 0))
	}
	g.lines[len(g.lines)-1] += "; _ = " + base
	for round := range 1 + g.IntN(3) {
		from, _ := g.sequence(t, shortest)
		offsets := pick(g, []int{0, 1, 2, 3}, []int{0, 1, 2, 3}, []int{0, 1}, []int{1, 2, 3}, g.Perm(4), []int{0, g.IntN(4), 1, 2, g.IntN(4), 3})
		if round%2 == 1 || g.chance(30) {
			g.stores(from, base, offsets)
			continue
		}
		for _, offset := range offsets {
			g.define(variable{name: g.fresh("v"), t: t}, fmt.Sprintf("%s[%s+%d]", from.name, base, offset))
		}
	}
}

// stores writes elements of a sequence, now and then through another that may overlap it, or as another type.
func (g *generator) stores(to variable, base string, offsets []int) {
	for _, offset := range offsets {
		name, t := to.name, to.t.elem
		if other, _ := g.sequence(t, shortest); g.chance(5) {
			name = other.name
		}
		if as := pick(g, integers...); t.kind == integerKind && as.size() <= t.size() && g.chance(pick(g, 5, 5, 60)) {
			name, t = fmt.Sprintf("gpu.Reinterpret[%s](%s[:])", as.name, name), as
		}
		value := g.constant(t)
		if v, ok := g.lookup(func(v variable) bool { return v.t.name == t.name }); ok && g.chance(80) {
			value = v.name
		}
		g.line("%s[%s+%d] = %s", name, base, offset, value)
	}
}

// bulk works on many elements at once, or atomically on one.
func (g *generator) bulk() {
	to, ok := g.sequence(nil, sliceLeast)
	if !ok {
		return
	}
	t := to.t.elem
	from, _ := g.sequence(t, sliceLeast)
	g.mayFail = false
	switch n := g.IntN(7); {
	case n == 0:
		g.line("clear(%s)", g.cut(to))
	case n == 1:
		g.line("*(*[4]%s)(%s) = [4]%[1]s(%[3]s)", t.name, g.cut(to), g.cut(from))
	case n == 2 && t.kind <= floatKind:
		g.observe(fmt.Sprintf("fold(%s, 1, func(sum, next %s) %[2]s { return sum%[3]snext })", g.cut(from), t.name, pick(g, "+", "*3-")), t)
	case n == 3 && to.buffer && slices.Contains([]*typ{int32Type, uint32Type, intType}, t):
		place, value := g.descend(to, t, 1), g.expr(t, 1)
		g.define(variable{name: g.fresh("v"), t: t}, fmt.Sprintf("gpu.Atomic%s(&%s, %s)", pick(g, "Add", "Swap", "Min", "Max", "And", "Or", "Xor"), place, value))
	case n == 4 && to.t.kind == sliceKind && g.chance(4*g.daring):
		g.define(variable{name: g.fresh("v"), t: arrayOf(20, t)}, fmt.Sprintf("[20]%s(%s)", t.name, to.name))
	default:
		g.define(variable{name: g.fresh("v"), t: intType}, fmt.Sprintf("copy(%s, %s)", g.cut(to), g.cut(from)))
	}
}

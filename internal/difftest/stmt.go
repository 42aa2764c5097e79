package difftest

import (
	"fmt"
	"slices"
	"strings"
)

const maxDepth = 5

// block writes up to some statements, and mixes what they declared into the variable h. Last, if set, writes the block's end.
func (g *generator) block(most int, last func()) {
	outer := g.scope
	g.vars, g.closures = slices.Clip(g.vars), slices.Clip(g.closures)
	g.depth++
	g.mayFail = !g.pure
	for n := most - g.IntN(most)/2; n > 0 && (g.statements > 0 || n == 1); n-- {
		g.statements--
		g.statement()
	}
	for _, v := range g.vars[len(outer.vars):] {
		if v.t.kind < sliceKind && g.chance(80) {
			g.observe(v.name, v.t)
		}
	}
	if last != nil {
		last()
	}
	g.scope = outer
}

func (g *generator) observe(value string, t *typ) {
	switch t.kind {
	case structKind:
		f := pick(g, t.fields...)
		g.observe(value+"."+f.name, f.t)
	case arrayKind:
		element := g.fresh("o")
		g.line("for _, %s := range %s {", element, value)
		g.observe(element, t.elem)
		g.line("}")
	default:
		formats := [...]string{"uint64(%s)", "floatBits(float64(%s))", "complexBits(complex128(%s))", "choose[uint64](%s, 1, 2)"}
		g.line("h = mix(h, "+formats[t.kind]+")", value)
	}
}

func (g *generator) statement() {
	simple := []func(){g.declare, g.declare, g.declare, g.assign, g.assign, g.assign, g.assign, g.assignSeveral, g.record, g.record, g.reference, g.repoint}
	if !g.pure {
		simple = append(simple, g.neighbours, g.neighbours, g.bulk, g.callClosure)
	}
	if g.depth >= maxDepth || g.statements <= 0 || g.chance(58) {
		pick(g, simple...)()
		return
	}
	pick(g, g.branch, g.branch, g.guard, g.guard, g.choice, g.sweep, g.sweep, g.count, g.count, g.closure)()
}

func (g *generator) define(v variable, value string) {
	g.line("%s := %s; _ = %[1]s", v.name, value)
	g.vars = append(g.vars, v)
}

func (g *generator) declare() {
	t := g.valueType()
	g.define(variable{name: g.fresh("v"), t: t}, g.expand(pick(g, "$x", "$x", "$x", "$c"), t, 1+g.IntN(3)))
}

func (g *generator) assign() {
	t := g.valueType()
	place, ok := g.place(t)
	if !ok {
		g.declare()
		return
	}
	tails := []string{" = $o", " = $x"}
	if t.kind <= complexKind {
		tails = append(tails, " += $o", " -= $o", " *= $o", "++", "--")
	}
	if t.kind == integerKind {
		tails = append(tails, " ^= $x", " |= $o", " &= $o", " >>= $s", " <<= uint8($n)", " /= $d", " %= $d")
	}
	g.line("%s%s", place, g.expand(pick(g, tails...), t, g.IntN(3)))
}

func (g *generator) assignSeveral() {
	g.mayFail = false
	t := g.valueType()
	first, okFirst := g.place(t)
	second, okSecond := g.place(t)
	switch {
	case !okFirst || !okSecond:
	case g.chance(25):
		g.line("%s, %s = %[2]s, %[1]s", first, second)
	case g.chance(25):
		g.line("swap(&%s, &%s)", first, second)
	case t.kind <= floatKind && g.chance(40):
		g.line("%s, %s = %s", first, second, g.expand("sorted($x, $x)", t, 1))
	default:
		g.line("%s, %s = %s", first, second, g.expand("$x, $o", t, 1))
	}
}

// record makes a value count, and sometimes shows all so far, which a later failure must leave in memory.
func (g *generator) record() {
	t := g.scalarType()
	if g.observe(g.expr(t, 1+g.IntN(3)), t); !g.pure && g.chance(40) {
		g.line("out[%d] = h", 1+g.IntN(shortest-1))
	}
}

// condition often bounds a variable, and then makes it likely that what follows uses that variable.
func (g *generator) condition() string {
	v, ok := g.lookup(func(v variable) bool { return v.t.kind == integerKind })
	if !ok || g.chance(40) {
		return g.expr(boolType, 1+g.IntN(2))
	}
	form := pick(g, "V ? $c", "V ? $c", "V ? $v", "V+$c ? $o", "V+$k ? V", "uint64(V) ? uint64($v)", "uint32(V) ? $k", "V ? $c && V ? $c", "V ? $c || V ? $v")
	for strings.Contains(form, "?") {
		form = strings.Replace(form, "?", pick(g, comparisons...), 1)
	}
	g.vars = append(g.vars, v)
	return g.expand(strings.ReplaceAll(form, "V", v.name), v.t, 0)
}

func (g *generator) branch() {
	g.line("if %s {", g.condition())
	g.block(1+g.IntN(3), nil)
	for g.chance(20) {
		g.line("} else if %s {", g.condition())
		g.block(2, nil)
	}
	if g.chance(50) {
		g.line("} else {")
		g.block(1+g.IntN(3), nil)
	}
	g.line("}")
}

// guard leaves under a condition.
func (g *generator) guard() {
	if len(g.jumps) == 0 && g.result == nil && g.chance(70) {
		g.branch()
		return
	}
	g.line("if %s {", g.condition())
	leave := func() {
		switch {
		case g.risk(g.daring):
			g.line(`panic("%s is 100%% wrong")`, g.fresh("case "))
		case len(g.jumps) > 0 && g.chance(90):
			g.line("%s", recent(g, g.jumps))
		case g.result != nil:
			g.line("return %s", g.expr(g.result, 1))
		default:
			g.line("out[0] = h; return")
		}
	}
	if g.chance(50) {
		leave()
	} else {
		g.block(2, leave)
	}
	g.line("}")
}

func (g *generator) choice() {
	t, tagged, jumps := g.integerType(), g.chance(65), g.jumps
	if tagged {
		g.line("switch %s {", g.expand(pick(g, "$x", "$x & 7", "$x % 5", "s := $x; s & 3"), t, 1))
	} else {
		g.line("switch {")
	}
	g.jumps = append(slices.Clip(jumps), "break")
	cases, values := 1+g.IntN(4), g.Perm(8)
	otherwise := g.IntN(cases + 1)
	for i := range cases {
		switch {
		case i == otherwise:
			g.line("default:")
		case tagged:
			g.line("case %s:", pick(g, fmt.Sprint(values[i]), fmt.Sprint(values[i], ", ", values[7-i]), g.expr(t, 0)))
		default:
			g.line("case %s:", g.expr(boolType, 1))
		}
		if g.block(2, nil); i < cases-1 && g.chance(25) {
			g.line("fallthrough")
		}
	}
	g.jumps = jumps
	g.line("}")
}

func (g *generator) closure() {
	if g.pure || g.result != nil {
		return
	}
	f, trips := function{name: g.fresh("f")}, g.trips
	g.trips = max(trips, maxTrips/8)
	g.function(&f, f.name+" := func(%s) %s {")
	g.lines[len(g.lines)-1] += "; _ = " + f.name
	g.trips, g.closures = trips, append(g.closures, f)
	g.callClosure()
}

func (g *generator) callClosure() {
	if len(g.closures) > 0 {
		f := recent(g, g.closures)
		g.define(variable{name: g.fresh("v"), t: f.result}, g.call(f))
	}
}

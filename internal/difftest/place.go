package difftest

import (
	"fmt"
	"slices"
)

func (g *generator) lookup(suits func(variable) bool) (v variable, ok bool) {
	found := slices.DeleteFunc(slices.Clone(g.vars), func(v variable) bool { return !suits(v) })
	if len(found) == 0 {
		return v, false
	}
	return recent(g, found), true
}

// holder finds a variable through which to read or write a type. It takes the statement's risk if that needs it.
func (g *generator) holder(t *typ, writes bool) (variable, bool) {
	v, ok := g.lookup(func(v variable) bool {
		readOnly := v.table || v.fixed && v.t.name == t.name
		return v.t.holds(t) && (!writes || !readOnly)
	})
	if ok && (v.unsure || v.t.kind == sliceKind && v.least == 0) {
		ok = g.risk(20 + 4*g.daring)
	}
	return v, ok
}

// place returns something of a type that can be assigned to.
func (g *generator) place(t *typ) (string, bool) {
	if v, ok := g.holder(t, true); ok {
		return g.descend(v, t, 1), true
	}
	return "", false
}

// descend goes from a variable to a part of it that has a type.
func (g *generator) descend(v variable, t *typ, depth int) string {
	for v.t.name != t.name {
		switch v.t.kind {
		case pointerKind:
			v = variable{name: "(*" + v.name + ")", t: v.t.elem}
		case structKind:
			f := pick(g, slices.DeleteFunc(slices.Clone(v.t.fields), func(f variable) bool { return !f.t.holds(t) })...)
			v = variable{name: v.name + "." + f.name, t: f.t}
		default:
			v = variable{name: v.name + "[" + g.index(v, depth-1) + "]", t: v.t.elem}
		}
	}
	return v.name
}

func (g *generator) index(v variable, depth int) string {
	sure := max(v.t.length, v.least)
	switch {
	case sure == 0:
		return g.expand(pick(g, "0", "1", "$v&1", "len("+v.name+")-1"), intType, depth)
	case len(g.indices) > 0 && (v.name == g.swept.name || v.buffer && g.swept.buffer && g.daring > 0) && g.risk(85):
		return g.loopIndex()
	case g.risk(g.daring):
		return g.expand(pick(g, "$v", "$v+$k", "$v-1", "$n", "$v&15", "$v%$k"), intType, depth)
	case g.chance(50):
		return fmt.Sprint(g.IntN(min(sure, pick(g, 4, sure))))
	case v.t.kind == sliceKind && g.chance(20):
		return g.expand("uint($n)%uint(len("+v.name+"))", intType, depth)
	case sure&(sure-1) == 0:
		return g.expand(fmt.Sprint("$n&", sure-1), intType, depth)
	}
	return g.expand(fmt.Sprintf(pick(g, "uint32($n)%%%d", "within($v, 0, %d-1)"), sure), intType, depth)
}

// loopIndex returns an index that follows a loop's counter, and now and then leaves the slice or overflows.
func (g *generator) loopIndex() string {
	index := pick(g, g.indices...)
	if g.chance(2 * g.daring) {
		return fmt.Sprintf(pick(g,
			"%s+1", "%s-1", "int(%s)+n", "int(%s)*m", "m-int(%s)", "int(%s)<<62", "int(%s)*(1<<61)>>61", "int(%s)+1<<32", "int(%s)*int(q)", "uint(%s)-1", "int8(%s)*5",
		), "("+index+")")
	}
	return index
}

// sequence finds an array or a slice that can be written, and is sure to have some elements. A nil element stands for any.
func (g *generator) sequence(element *typ, least int) (variable, bool) {
	v, ok := g.lookup(func(v variable) bool {
		t := v.t
		if t.kind == pointerKind {
			t = t.elem
		}
		return max(t.length, v.least) >= least && !v.table && !v.unsure && (element == nil || t.elem.name == element.name)
	})
	if ok && v.t.kind == pointerKind {
		v.t = v.t.elem
	}
	return v, ok
}

// sliceLeast is the length that a slice has if it was cut with no risk.
const sliceLeast = 4

// cut slices a sequence of at least sliceLeast elements, and leaves that many.
func (g *generator) cut(v variable) string {
	if max(v.t.length, v.least) < 8 {
		return v.name + pick(g, "[:]", "[:4]", "[0:4:4]")
	}
	return v.name + g.expand(pick(g, "[:]", "[4:]", "[1:]", "[:4]", "[$v&3:]", "[$v&4:][:4]", "[:4+$v&3]", "[$v&3:7:8]", "[:1][:5]"), intType, 0)
}

// reference declares a slice or a pointer.
func (g *generator) reference() {
	name := g.fresh("r")
	if from, ok := g.sequence(nil, sliceLeast); ok && g.chance(60) {
		v, value := variable{name: name, t: sliceOf(from.t.elem), least: sliceLeast}, ""
		if g.risk(4 * g.daring) {
			v.least, value = 0, from.name+g.expand(pick(g, "[$v:]", "[:$v]", "[$v&3:$v]", "[1:$v:4]", "[:2:$v]", "[$v&7:][:0]"), intType, 0)
		} else {
			value = g.cut(from)
		}
		g.define(v, value)
		return
	}
	t := g.valueType()
	if place, ok := g.place(t); ok {
		v, value := variable{name: name, t: pointerTo(t), unsure: g.chance(2 * g.daring)}, "&"+place
		if v.unsure {
			value = g.expand("choose($b, "+value+", nil)", t, 0)
		}
		g.define(v, value)
	}
}

// repoint changes a slice or a pointer, to something that was declared before it and so lives as long.
func (g *generator) repoint() {
	v, ok := g.lookup(func(v variable) bool { return v.t.kind >= sliceKind && !v.fixed })
	if !ok {
		return
	}
	all := g.vars
	defer func() { g.vars = all }()
	g.vars = slices.Clip(all[:slices.IndexFunc(all, func(each variable) bool { return each.name == v.name })])
	if v.t.kind == pointerKind {
		if place, ok := g.place(v.t.elem); ok {
			g.line("%s = &%s", v.name, place)
		}
	} else if v.least == 0 && g.risk(50) {
		g.line("%s = %[1]s[1:]", v.name)
	} else if from, ok := g.sequence(v.t.elem, sliceLeast); ok {
		g.line("%s = %s", v.name, g.cut(from))
	}
}

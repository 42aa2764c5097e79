package gofront

import (
	"go/ast"
	"go/token"
	"strings"

	"github.com/kiln/kiln/internal/ir"
)

func (c *compiler) builtin(name string, e *ast.CallExpr) []value {
	if name == "new" && c.frame.unit.info.Types[e.Args[0]].IsType() {
		t := c.typeOf(e)
		return []value{scalarValue(t, c.inMemory(c.zero(c.elem(t))).ptr)}
	}
	c.hoist(e.Args...)
	args := c.exprs(e.Args)
	c.at(e.Lparen)
	var result value
	switch name {
	case "len", "cap":
		result = scalarValue(intType, c.length(args[0], name == "cap"))
	case "min", "max":
		result = c.extreme(name == "min", args)
	case "real":
		result = scalarValue(halfOf(args[0].t), args[0].parts[0])
	case "imag":
		result = scalarValue(halfOf(args[0].t), args[0].parts[1])
	case "complex":
		result = scalarValue(c.typeOf(e), args[0].one(), args[1].one())
	case "new":
		result = scalarValue(c.typeOf(e), c.spill(args[0]).ptr)
	case "copy":
		to, from := c.runOf(args[0]), c.runOf(args[1])
		n := c.b.Op(ir.Min, ir.I64, to.length, from.length)
		c.move(to.element, to.start, from.start, n)
		result = scalarValue(intType, n)
	case "clear":
		r := c.runOf(args[0])
		c.count(r.length, c.life, func(_ *region, i *ir.Instr) { c.clear(c.element(r.element, r.start, i)) })
	case "panic":
		if args[0].t.kind != stringKind {
			c.refuse(refusal{"panic takes a constant string in a kernel", "print values with gpu.Printf first"})
		}
		c.fail(escapeVerbs(c.text(args[0])))
	default:
		c.abandon()
	}
	return []value{result}
}

func escapeVerbs(text string) string { return strings.ReplaceAll(text, "%", "%%") }

func (c *compiler) length(x value, capacity bool) *ir.Instr {
	switch {
	case x.t.kind == stringKind:
		return c.int(int64(len(c.text(x))))
	case x.t.kind == pointerKind:
		return c.int(c.elem(x.t).length)
	case x.t.kind == arrayKind:
		return c.int(x.t.length)
	case capacity:
		return x.parts[2]
	}
	return x.parts[1]
}

func (c *compiler) extreme(least bool, args []value) value {
	x, op, better := args[0], ir.Max, token.GTR
	if least {
		op, better = ir.Min, token.LSS
	}
	for _, y := range args[1:] {
		if x.t.kind != stringKind {
			x = scalarValue(x.t, c.b.Op(op, x.t.scalar, x.one(), y.one()))
		} else if c.binary(better, y, x).one().N != 0 {
			x = y
		}
	}
	return x
}

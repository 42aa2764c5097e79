package gofront

import (
	"go/ast"
	"go/constant"
	"go/token"
	"slices"

	"github.com/kiln/kiln/internal/ir"
)

var arithmeticOps = [...]ir.Op{
	token.ADD: ir.Add, token.SUB: ir.Sub, token.MUL: ir.Mul, token.QUO: ir.Div, token.REM: ir.Rem,
	token.AND: ir.And, token.OR: ir.Or, token.XOR: ir.Xor, token.SHL: ir.Shl, token.SHR: ir.Shr,
}

func (c *compiler) unary(e *ast.UnaryExpr) value {
	if e.Op == token.AND {
		x := c.ref(e.X)
		if _, isLiteral := ast.Unparen(e.X).(*ast.CompositeLit); isLiteral {
			x = c.inMemory(x)
		}
		return scalarValue(c.typeOf(e), c.address(x))
	}
	x, op := c.expr(e.X), ir.Not
	switch e.Op {
	case token.ADD:
		return x
	case token.SUB:
		op = ir.Neg
	}
	parts := make([]*ir.Instr, len(x.parts))
	for i, part := range x.parts {
		parts[i] = c.b.Op(op, part.Type, part)
	}
	return value{t: x.t, parts: parts}
}

func (c *compiler) not(x *ir.Instr) *ir.Instr { return c.b.Op(ir.Not, ir.Bool, x) }

func (c *compiler) binaryExpr(e *ast.BinaryExpr) value {
	if e.Op == token.LAND || e.Op == token.LOR {
		return c.hoisted(e)[0]
	}
	x := c.expr(e.X)
	y := c.rightOperand(e.Op, e.Y)
	c.at(e.OpPos)
	return c.binary(e.Op, x, y)
}

// rightOperand is expr, but for a constant shift count, which may be of any size and need not look like an integer.
func (c *compiler) rightOperand(op token.Token, e ast.Expr) value {
	if op == token.SHL || op == token.SHR {
		if count := c.constantOf(e); count != nil {
			n, exact := constant.Uint64Val(constant.ToInt(count))
			if !exact || n > 64 {
				n = 64
			}
			return scalarValue(intType, c.int(int64(n)))
		}
	}
	return c.expr(e)
}

func (c *compiler) binary(op token.Token, x, y value) value {
	switch {
	case op == token.EQL || op == token.NEQ:
		return scalarValue(boolType, c.equality(op, x, y))
	case x.t.kind == stringKind:
		a, b := constant.MakeString(c.text(x)), constant.MakeString(c.text(y))
		if op != token.ADD {
			return scalarValue(boolType, c.b.Bool(constant.Compare(a, op, b)))
		}
		c.reserve(ir.Table, int64(len(c.text(x))+len(c.text(y))))
		return c.stringValue(x.t, c.text(x)+c.text(y))
	case x.t.kind == complexKind:
		return c.complexOp(op, x, y)
	}
	a, b := x.one(), y.one()
	switch op {
	case token.LSS:
		return scalarValue(boolType, c.b.Op(ir.Lt, ir.Bool, a, b))
	case token.LEQ:
		return scalarValue(boolType, c.b.Op(ir.Le, ir.Bool, a, b))
	case token.GTR:
		return scalarValue(boolType, c.b.Op(ir.Lt, ir.Bool, b, a))
	case token.GEQ:
		return scalarValue(boolType, c.b.Op(ir.Le, ir.Bool, b, a))
	case token.AND_NOT:
		op, b = token.AND, c.b.Op(ir.Not, b.Type, b)
	case token.SHL, token.SHR:
		b = c.shiftCount(b)
	case token.QUO, token.REM:
		if b.Type.IsInt() && (b.Op != ir.Const || b.N == 0) {
			c.check(ir.Ne, b, c.b.Const(b.Type, 0), "integer divide by zero")
		}
	}
	return scalarValue(x.t, c.b.Op(arithmeticOps[op], a.Type, a, b))
}

func (c *compiler) shiftCount(n *ir.Instr) *ir.Instr {
	if n.Op == ir.Const && n.N >= 0 {
		return c.b.Const(ir.U32, min(n.N, 64))
	}
	if n.Type.IsSigned() {
		c.check(ir.Le, c.b.Const(n.Type, 0), n, "negative shift amount")
	}
	if n.Type.Size() == 8 {
		n = c.b.Op(ir.Min, ir.U64, c.b.Convert(ir.U64, n), c.b.Const(ir.U64, 64))
	}
	return c.b.Convert(ir.U32, n)
}

// equality takes values that have been read, and token.EQL or token.NEQ.
func (c *compiler) equality(op token.Token, x, y value) *ir.Instr {
	if x.t.kind == nilKind {
		x, y = y, x
	}
	y = c.as(x.t, y)
	if x.t.large() {
		same := c.b.Var(ir.Bool)
		c.b.Set(same, c.b.Bool(true))
		c.piecewise(x, y, func(x, y value) {
			c.b.Set(same, c.b.Op(ir.And, ir.Bool, c.b.Get(same), c.equality(token.EQL, c.read(x), c.read(y))))
		})
		return c.equality(op, scalarValue(boolType, c.b.Get(same)), scalarValue(boolType, c.b.Bool(true)))
	}
	compare, join := ir.Eq, ir.And
	if op == token.NEQ {
		compare, join = ir.Ne, ir.Or
	}
	var result *ir.Instr
	for i, s := range x.t.slots {
		var this *ir.Instr
		switch {
		case s.blank || x.t.kind == sliceKind && i > 0:
			continue
		case s.scalar == ir.Void:
			this = c.b.Bool((x.parts[i].N == y.parts[i].N) == (op == token.EQL))
		default:
			this = c.b.Op(compare, ir.Bool, x.parts[i], y.parts[i])
		}
		if result != nil {
			this = c.b.Op(join, ir.Bool, result, this)
		}
		result = this
	}
	if result == nil {
		return c.b.Bool(op == token.EQL)
	}
	return result
}

func (c *compiler) logical(e *ast.BinaryExpr) value {
	x := c.evaluate(e.X)
	return scalarValue(x.t, c.shortCircuit(e.Op, x.one(), func() *ir.Instr { return c.evaluate(e.Y).one() }))
}

// maxSpeculated is the most instructions that are run needlessly to save a branch.
const maxSpeculated = 24

// shortCircuit computes x && y or x || y. If y is cheap and harmless, it needs no branch.
func (c *compiler) shortCircuit(op token.Token, x *ir.Instr, right func() *ir.Instr) *ir.Instr {
	if x.Op == ir.Const {
		if (x.N != 0) == (op == token.LOR) {
			return x
		}
		return right()
	}
	var code []*ir.Instr
	var y *ir.Instr
	c.within(&code, func(*region) { y = right() })
	harmful := func(in *ir.Instr) bool { return in.Op.Info().Effect > ir.Pure && in.Op != ir.Get }
	if len(code) <= maxSpeculated && !slices.ContainsFunc(code, harmful) {
		c.paste(code)
		if op == token.LOR {
			return c.b.Op(ir.Or, ir.Bool, x, y)
		}
		return c.b.Op(ir.And, ir.Bool, x, y)
	}
	result := c.b.Var(ir.Bool)
	long := func() {
		c.paste(code)
		c.b.Set(result, y)
	}
	short := func() { c.b.Set(result, c.b.Bool(op == token.LOR)) }
	if op == token.LOR {
		long, short = short, long
	}
	c.b.If(x, long, short)
	return c.b.Get(result)
}

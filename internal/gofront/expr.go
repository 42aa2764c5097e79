package gofront

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"

	"github.com/kiln/kiln/internal/ir"
)

// Go orders the calls of a statement, but leaves open when its variables are read. gc reads them
// after the calls, and so does this: hoist makes the calls, and then expr computes the rest.

type earlyKey struct {
	frame *frame
	expr  ast.Expr
}

// hoist evaluates, in order, the calls, slicings and logical operations of expressions, which may be nil.
func (c *compiler) hoist(list ...ast.Expr) {
	for _, e := range list {
		switch e := e.(type) {
		case *ast.ParenExpr:
			c.hoist(e.X)
		case *ast.SelectorExpr:
			c.hoist(e.X)
		case *ast.StarExpr:
			c.hoist(e.X)
		case *ast.UnaryExpr:
			c.hoist(e.X)
		case *ast.IndexExpr:
			c.hoist(e.X, e.Index)
		case *ast.KeyValueExpr:
			c.hoist(e.Value)
		case *ast.CompositeLit:
			c.hoist(e.Elts...)
		case *ast.SliceExpr:
			c.early[earlyKey{c.frame, e}] = c.ordered(e)
		case *ast.BinaryExpr:
			if e.Op != token.LAND && e.Op != token.LOR {
				c.hoist(e.X, e.Y)
			} else if c.constantOf(e) == nil {
				c.early[earlyKey{c.frame, e}] = c.ordered(e)
			}
		case *ast.CallExpr:
			if c.frame.unit.info.Types[e.Fun].IsType() {
				c.hoist(e.Args...)
			} else if c.constantOf(e) == nil {
				c.early[earlyKey{c.frame, e}] = c.ordered(e)
			}
		}
	}
}

func (c *compiler) ordered(e ast.Expr) []value {
	switch e := e.(type) {
	case *ast.SliceExpr:
		return []value{c.slice(e)}
	case *ast.BinaryExpr:
		return []value{c.logical(e)}
	}
	return c.callExpr(e.(*ast.CallExpr))
}

// hoisted returns the values that hoist has computed for an expression.
func (c *compiler) hoisted(e ast.Expr) []value {
	key := earlyKey{c.frame, e}
	values := c.early[key]
	delete(c.early, key)
	return values
}

// evaluate reads the value of an expression that is not part of another.
func (c *compiler) evaluate(e ast.Expr) value {
	c.hoist(e)
	return c.expr(e)
}

// expr reads the value of an expression that has been hoisted.
func (c *compiler) expr(e ast.Expr) value { return c.read(c.ref(e)) }

// exprs is expr for a list, which may be one call with several results.
func (c *compiler) exprs(list []ast.Expr) []value {
	if len(list) == 1 {
		if _, several := c.frame.unit.info.Types[list[0]].Type.(*types.Tuple); several {
			return c.hoisted(ast.Unparen(list[0]))
		}
	}
	values := make([]value, len(list))
	for i, e := range list {
		values[i] = c.expr(e)
	}
	return values
}

func (c *compiler) constantOf(e ast.Expr) constant.Value { return c.frame.unit.info.Types[e].Value }

func (c *compiler) typeOf(e ast.Expr) *typ {
	return c.resolve(c.frame.unit.info.TypeOf(e), c.frame.env)
}

// ref returns the place that an expression names, or else its value.
func (c *compiler) ref(e ast.Expr) value {
	if known := c.frame.unit.info.Types[e]; known.Value != nil {
		return c.constant(c.resolve(known.Type, c.frame.env), known.Value)
	}
	switch e := e.(type) {
	case *ast.Ident:
		return c.ident(e)
	case *ast.ParenExpr:
		return c.ref(e.X)
	case *ast.SelectorExpr:
		return c.selector(e)
	case *ast.IndexExpr:
		if c.isInstance(e.X) {
			return c.ref(e.X)
		}
		return c.index(e)
	case *ast.IndexListExpr:
		return c.ref(e.X)
	case *ast.StarExpr:
		p := c.ref(e.X)
		c.at(e.Star)
		return c.dereference(p)
	case *ast.UnaryExpr:
		return c.unary(e)
	case *ast.BinaryExpr:
		return c.binaryExpr(e)
	case *ast.CompositeLit:
		return c.literal(e, c.typeOf(e))
	case *ast.FuncLit:
		return c.closure(e)
	case *ast.SliceExpr:
		return c.hoisted(e)[0]
	case *ast.CallExpr:
		if c.frame.unit.info.Types[e.Fun].IsType() {
			return c.conversion(c.typeOf(e.Fun), e.Args[0])
		}
		return c.hoisted(e)[0]
	}
	c.abandon()
	return value{}
}

// nameOf returns the last name of x or of pkg.x, or nil.
func nameOf(e ast.Expr) *ast.Ident {
	e = ast.Unparen(e)
	if s, ok := e.(*ast.SelectorExpr); ok {
		return s.Sel
	}
	name, _ := e.(*ast.Ident)
	return name
}

func (c *compiler) isInstance(e ast.Expr) bool {
	return c.frame.unit.info.Instances[nameOf(e)].Type != nil
}

func (c *compiler) ident(name *ast.Ident) value {
	info := c.frame.unit.info
	switch obj := info.Uses[name].(type) {
	case *types.Var:
		return c.lookup(obj)
	case *types.Func:
		return c.function(obj, c.resolveAll(info.Instances[name].TypeArgs, c.frame.env))
	case *types.Nil:
		return value{t: basicTypes[types.UntypedNil]}
	}
	c.abandon()
	return value{}
}

func (c *compiler) selector(e *ast.SelectorExpr) value {
	sel := c.frame.unit.info.Selections[e]
	switch {
	case sel == nil:
		return c.ident(e.Sel)
	case sel.Kind() == types.MethodExpr:
		return c.methodExpr(sel)
	}
	x := c.ref(e.X)
	c.at(e.Sel.Pos())
	if sel.Kind() == types.MethodVal {
		return c.methodValue(x, sel)
	}
	return c.descend(x, sel.Index())
}

// descend follows a path of fields, and the pointers on the way.
func (c *compiler) descend(x value, path []int) value {
	for _, i := range path {
		if x.t.kind == pointerKind {
			x = c.dereference(x)
		}
		x = x.field(x.t.fields[i])
	}
	return x
}

func (c *compiler) literal(e *ast.CompositeLit, t *typ) value {
	switch t.kind {
	case pointerKind:
		// The source leaves out the &.
		return scalarValue(t, c.inMemory(c.literal(e, c.elem(t))).ptr)
	case sliceKind:
		length := c.literalLength(e)
		array := c.inMemory(c.literal(e, c.arrayOf(c.storable(c.elem(t)), length)))
		return scalarValue(t, array.ptr, c.int(length), c.int(length))
	}
	v := value{t: t}
	if len(e.Elts) < max(len(t.fields), int(t.length)) {
		v = c.zero(t)
	} else if t.large() {
		v = c.temporary(t)
	}
	c.elements(e, t, func(f field, e ast.Expr) {
		c.step()
		c.fill(&v, f, c.expr(e))
	})
	return v
}

// elements visits the parts of a struct or an array that a literal gives.
func (c *compiler) elements(e *ast.CompositeLit, t *typ, visit func(field, ast.Expr)) {
	i := int64(0)
	for _, element := range e.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			i, element = c.keyIndex(t, pair.Key), pair.Value
		}
		if t.kind == structKind {
			visit(t.fields[i], element)
		} else {
			visit(t.elementField(i), element)
		}
		i++
	}
}

func (c *compiler) keyIndex(t *typ, key ast.Expr) int64 {
	for i, f := range t.fields {
		if f.name == nameOf(key).Name {
			return int64(i)
		}
	}
	return constantBits(ir.I64, c.constantOf(key), 0)
}

func (c *compiler) literalLength(e *ast.CompositeLit) (length int64) {
	next := int64(0)
	for _, element := range e.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			next = c.keyIndex(anySlice, pair.Key)
		}
		next = min(next, maxTypeBytes) + 1
		length = max(length, next)
	}
	return length
}

func (c *compiler) conversion(t *typ, e ast.Expr) value {
	// The conversion of a constant to a type parameter is not constant, but rounds only once.
	if known := c.constantOf(e); known != nil && (t.kind == scalarKind || t.kind == complexKind) {
		return c.constant(t, known)
	}
	x := c.expr(e)
	switch {
	case (t.kind == stringKind) != (x.t.kind == stringKind):
		c.refuse(noStrings.with("convert to or from"))
	case t.kind == scalarKind || t.kind == complexKind:
		parts := make([]*ir.Instr, t.count)
		for i, part := range x.parts {
			if part.Type == t.scalar && t.scalar.IsFloat() {
				parts[i] = c.b.Op(ir.Rounded, t.scalar, part)
			} else {
				parts[i] = c.b.Convert(t.scalar, part)
			}
		}
		return value{t: t, parts: parts}
	case x.t.kind == sliceKind && t.kind == arrayKind:
		return c.read(value{t: t, ptr: c.arrayPointer(x, t)})
	case x.t.kind == sliceKind && t.kind == pointerKind:
		return scalarValue(t, c.arrayPointer(x, c.elem(t)))
	}
	return c.as(t, x)
}

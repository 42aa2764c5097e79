package gofront

import (
	"encoding/binary"
	"go/ast"
	"go/types"
	"slices"

	"github.com/kiln/kiln/internal/ir"
)

// tableData is the value of a package-level variable, or the elements of one that is a slice.
type tableData struct {
	bytes  []byte
	length int64
}

var (
	notConstant = refusal{"the value of %s is not constant data", "write it as a literal of constants, or compute it on the host and pass a buffer"}
	noValue     = refusal{"%s is declared without a value of its own", "kernels see the value in a variable's declaration, and run no init function: pass a buffer"}
)

// table returns the place of a package-level variable.
func (c *compiler) table(v *types.Var) value {
	t := c.resolve(v.Type(), c.plainEnv)
	if t.holds&statics != 0 {
		var x value
		c.initializer(v, func(e ast.Expr) { x = c.as(t, c.constantValue(v, e)) })
		return x
	}
	data := c.tables[v]
	if data == nil {
		c.initializer(v, func(e ast.Expr) { data = c.tableData(v, t, e) })
		c.tables[v] = data
	}
	p := c.constantAddress(data.bytes)
	if t.kind == sliceKind {
		return scalarValue(t, p, c.int(data.length), c.int(data.length))
	}
	return value{t: t, ptr: p, frozen: true}
}

// constantAddress returns the address of bytes, of which there is at least one.
func (c *compiler) constantAddress(data []byte) *ir.Instr {
	if c.constants == nil {
		c.constants = map[*byte]*ir.Memory{}
	}
	if c.constants[&data[0]] == nil {
		c.constants[&data[0]] = c.allocate(ir.Table, int64(len(data)), data)
	}
	return c.b.Address(c.constants[&data[0]])
}

// initializer calls use with the expression that a package-level variable is declared with, in the scope of that.
func (c *compiler) initializer(v *types.Var, use func(ast.Expr)) {
	d, outer, pos := c.declOf(v), c.frame, c.b.Pos
	if !d.file.pkg.library {
		c.refuseChanges(d, v)
	}
	c.at(v.Pos())
	spec := d.node.(*ast.ValueSpec)
	if len(spec.Values) != len(spec.Names) {
		c.refuse(noValue.with(v.Name()))
	} else if len(c.units[d.file.pkg].facts[d].errors) > 0 {
		c.abandon()
	}
	c.frame = c.newFrame(d, c.plainEnv)
	c.frame.origin, c.frame.depth = outer, outer.depth
	c.enter(c.frame)
	use(spec.Values[slices.IndexFunc(spec.Names, func(name *ast.Ident) bool { return name.Pos() == v.Pos() })])
	c.frame, c.b.Pos = outer, pos
}

func (c *compiler) tableData(v *types.Var, t *typ, e ast.Expr) *tableData {
	data := new(tableData)
	if literal, ok := ast.Unparen(e).(*ast.CompositeLit); ok && t.kind == sliceKind {
		data.length = c.literalLength(literal)
		t = c.arrayOf(c.elem(t), data.length)
	}
	if t.holds&(pointers|statics) != 0 {
		c.refuse(refusal{notConstant.message, "a table holds no pointers, and no slices but itself: use arrays"}.with(v.Name()))
	}
	c.reserve(ir.Table, t.size)
	data.bytes = make([]byte, max(t.size, 1))
	c.encode(v, data.bytes, t, e)
	return data
}

// encode writes the value of an expression at the start of data.
func (c *compiler) encode(v *types.Var, data []byte, t *typ, e ast.Expr) {
	put := func(s slot, bits int64) {
		var word [8]byte
		binary.LittleEndian.PutUint64(word[:], uint64(bits))
		copy(data[s.offset:], word[:s.scalar.Size()])
	}
	if literal, ok := ast.Unparen(e).(*ast.CompositeLit); ok {
		c.elements(literal, t, func(f field, e ast.Expr) { c.encode(v, data[f.offset:], f.t, e) })
	} else if known := c.frame.unit.info.Types[e].Value; known != nil {
		for i, s := range t.slots {
			put(s, constantBits(s.scalar, known, i))
		}
	} else if x := c.constantValue(v, e); x.t.large() {
		copy(data, x.ptr.Memory.Data[x.offset:][:t.size])
	} else {
		for i, s := range t.slots {
			put(s, x.parts[i].N)
		}
	}
}

// constantValue evaluates a part of a table, which must fold to constants. Any code is dropped.
func (c *compiler) constantValue(v *types.Var, e ast.Expr) value {
	c.at(e.Pos())
	var code []*ir.Instr
	var x value
	c.within(&code, func(*region) { x = c.evaluate(e) })
	known := allConstant(x.parts) && (x.ptr == nil || x.ptr.Op == ir.Address && inSpace(x.ptr, ir.Table))
	if !known || slices.ContainsFunc(code, func(in *ir.Instr) bool { return in.Op >= ir.Check }) {
		c.refuse(notConstant.with(v.Name()))
	}
	for i, part := range x.parts {
		if part.Type != ir.Void {
			x.parts[i] = c.b.Const(part.Type, part.N)
		} else if s := c.statics[part.N]; s.home != nil && len(code) == 0 {
			// It has captured no values.
			s.home = nil
		}
	}
	return x
}

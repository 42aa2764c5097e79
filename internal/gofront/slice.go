package gofront

import (
	"go/ast"
	"go/types"

	"github.com/kiln/kiln/internal/ir"
)

// run is the elements of an array, a slice or a string.
type run struct {
	element          *typ
	start            value
	length, capacity *ir.Instr
}

// runOf takes a slice, a string, an array or a pointer to one.
func (c *compiler) runOf(x value) run {
	switch x.t.kind {
	case sliceKind:
		x = c.read(x)
		return run{c.elem(x.t), value{ptr: x.parts[0]}, x.parts[1], x.parts[2]}
	case stringKind:
		s := c.statics[c.read(x).one().N]
		if s.bytes == nil {
			s.bytes = append([]byte(s.text), 0)
		}
		length := c.int(int64(len(s.text)))
		return run{basicTypes[types.Uint8], value{ptr: c.constantAddress(s.bytes)}, length, length}
	case pointerKind:
		x = c.dereference(x)
	}
	length := c.int(x.t.length)
	return run{x.t.element, c.inMemory(x), length, length}
}

// widen gives an index 64 bits.
func (c *compiler) widen(index *ir.Instr) *ir.Instr {
	if index.Type.Size() == 8 {
		return index
	}
	return c.b.Convert(ir.I64, index)
}

// checkBound compares an index with a bound, which is not negative, and reports both.
func (c *compiler) checkBound(op ir.Op, index, bound *ir.Instr, format string) {
	if !c.job.Unchecked {
		c.check(op, c.b.Convert(ir.U64, index), c.b.Convert(ir.U64, bound), format, index, bound)
	}
}

func (c *compiler) index(e *ast.IndexExpr) value {
	x, i := c.ref(e.X), c.widen(c.expr(e.Index).one())
	c.at(e.Lbrack)
	if x.t.kind == arrayKind && x.ptr == nil && i.Op == ir.Const && uint64(i.N) < uint64(x.t.length) {
		return x.field(x.t.elementField(i.N))
	}
	r := c.runOf(x)
	c.checkBound(ir.Lt, i, r.length, "index out of range [%d] with length %d")
	return c.element(r.element, r.start, c.b.Convert(ir.I64, i))
}

func (c *compiler) slice(e *ast.SliceExpr) value {
	c.hoist(e.X, e.Low, e.High, e.Max)
	x := c.ref(e.X)
	var bounds [3]*ir.Instr
	for i, bound := range [...]ast.Expr{e.Low, e.High, e.Max} {
		if bound != nil {
			bounds[i] = c.widen(c.expr(bound).one())
		}
	}
	low, high, most := bounds[0], bounds[1], bounds[2]
	if c.at(e.Lbrack); x.t.kind == stringKind {
		c.refuse(noStrings.with("slice"))
	}
	r := c.runOf(x)
	const prefix = "slice bounds out of range "
	limit, lowFormat := " with length %d", prefix+"[%d:%d]"
	if x.t.kind == sliceKind {
		limit = " with capacity %d"
	}
	switch {
	case most != nil:
		c.checkBound(ir.Le, most, r.capacity, prefix+"[::%d]"+limit)
		c.checkBound(ir.Le, high, most, prefix+"[:%d:%d]")
		r.length, r.capacity, lowFormat = c.b.Convert(ir.I64, high), c.b.Convert(ir.I64, most), prefix+"[%d:%d:]"
	case high != nil:
		c.checkBound(ir.Le, high, r.capacity, prefix+"[:%d]"+limit)
		r.length = c.b.Convert(ir.I64, high)
	}
	if low != nil && (low.Op != ir.Const || low.N != 0) {
		c.checkBound(ir.Le, low, r.length, lowFormat)
		low = c.b.Convert(ir.I64, low)
		r.start = c.element(r.element, r.start, low)
		r.length, r.capacity = c.b.Op(ir.Sub, ir.I64, r.length, low), c.b.Op(ir.Sub, ir.I64, r.capacity, low)
	}
	return scalarValue(c.typeOf(e), c.address(r.start), r.length, r.capacity)
}

// arrayPointer checks that a slice is long enough to be an array, and returns its address.
func (c *compiler) arrayPointer(x value, array *typ) *ir.Instr {
	need, have := c.int(array.length), x.parts[1]
	c.check(ir.Le, need, have, "cannot convert slice with length %d to array or pointer to array with length %d", have, need)
	return x.parts[0]
}

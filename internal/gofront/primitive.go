package gofront

import (
	"go/types"
	"strings"

	"github.com/kiln/kiln/internal/ir"
)

// primitiveOps are the functions of package prim that are one instruction, and have its name.
var primitiveOps = func() map[string]ir.Op {
	ops := map[string]ir.Op{"threadindex": ir.ThreadIndex}
	for op := range ir.Ops {
		ops[op.String()] = op
	}
	return ops
}()

var noResult = new(typ)

var scalarTypes = [...]types.BasicKind{
	ir.I8: types.Int8, ir.I16: types.Int16, ir.I32: types.Int32, ir.I64: types.Int64,
	ir.U8: types.Uint8, ir.U16: types.Uint16, ir.U32: types.Uint32, ir.U64: types.Uint64,
	ir.F32: types.Float32, ir.F64: types.Float64,
}

// primitive translates a call of a function of package prim.
func (c *compiler) primitive(name string, typeArgs []*typ, args []value) []value {
	var result value
	switch name {
	case "SizeOf":
		result = scalarValue(intType, c.int(typeArgs[0].size))
	case "AlignOf":
		result = scalarValue(intType, c.int(typeArgs[0].align))
	case "Address":
		result = scalarValue(basicTypes[types.Uint64], c.b.Op(ir.Bitcast, ir.U64, args[0].one()))
	case "Cast":
		result = scalarValue(pointerTo(typeArgs[0]), args[0].one())
	case "Bitcast":
		result = c.bitcast(typeArgs[0], args[0].one())
	case "Reinterpret":
		result = c.reinterpret(c.plain(typeArgs[0]), c.plain(typeArgs[1]), args[0])
	case "Shared":
		result = scalarValue(pointerTo(typeArgs[0]), c.b.Address(c.allocate(ir.Shared, c.plain(typeArgs[0]).size, nil)))
	case "DynamicShared":
		if c.dynamic == nil {
			c.dynamic = c.b.Memory(ir.Dynamic, 0, nil)
		}
		size := c.b.Convert(ir.I64, c.b.Op(ir.DynamicSize, ir.U32))
		result = scalarValue(sliceOf(basicTypes[types.Uint8]), c.b.Address(c.dynamic), size, size)
	default:
		op, found := primitiveOps[strings.ToLower(name)]
		if !found {
			c.refuse(refusal{"%s is for the host only", "only a launch makes a Thread"}.with(name))
		}
		result = c.instruction(op, typeArgs, args)
	}
	return []value{result}
}

func (c *compiler) instruction(op ir.Op, typeArgs []*typ, args []value) value {
	var operands []*ir.Instr
	for _, arg := range args {
		operands = append(operands, arg.parts...)
	}
	// The result has the type argument's type, or the only one that the operation allows.
	t := noResult
	for scalar, basic := range scalarTypes {
		if op.Info().Result == 1<<scalar && basic != types.Invalid {
			t = basicTypes[basic]
		}
	}
	if len(typeArgs) > 0 {
		t = typeArgs[0]
	}
	switch {
	case ir.ThreadIndex <= op && op <= ir.GridSize:
		if axis := operands[0]; axis.Op != ir.Const || uint64(axis.N) > 2 {
			c.refuse(refusal{"the axis is not a constant", "it is 0, 1 or 2"})
		}
		return scalarValue(t, c.b.OpN(op, t.scalar, operands[0].N))
	case op.IsAtomic():
		if inSpace(c.writable(c.nonNil(operands[0])), ir.Local) {
			c.refuse(refusal{"an atomic operation needs a buffer or shared memory", "no other thread sees this variable: use a plain assignment"})
		}
	}
	return scalarValue(t, c.b.Op(op, t.scalar, operands...))
}

func (c *compiler) bitcast(t *typ, x *ir.Instr) value {
	switch {
	case t.size != x.Type.Size():
		c.refuse(refusal{"%s has another size than the value that it is read from", "convert between types of one size"}.with(t))
	case t.scalar != x.Type:
		x = c.b.Op(ir.Bitcast, t.scalar, x)
	}
	return scalarValue(t, x)
}

func (c *compiler) reinterpret(to, from *typ, x value) value {
	if to.size == 0 {
		c.refuse(refusal{"%s has no size", "view memory as a type that has one"}.with(to))
	}
	length := x.parts[1]
	if from.size%to.size == 0 {
		length = c.b.Op(ir.Mul, ir.I64, length, c.int(from.size/to.size))
	} else {
		bytes := c.b.Convert(ir.U64, c.b.Op(ir.Mul, ir.I64, length, c.int(from.size)))
		length = c.b.Convert(ir.I64, c.b.Op(ir.Div, ir.U64, bytes, c.b.Const(ir.U64, to.size)))
	}
	return scalarValue(sliceOf(to), x.parts[0], length, length)
}

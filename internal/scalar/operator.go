package scalar

import "github.com/kiln/kiln/internal/ir"

// The functions here are an instruction or two, which is not worth a run of the Go front end.

func first(_ *ir.Builder, _ ir.Type, args []*ir.Instr) *ir.Instr { return args[0] }

func operation(op ir.Op) emitter {
	return func(b *ir.Builder, t ir.Type, args []*ir.Instr) *ir.Instr { return b.Op(op, t, args...) }
}

// operationOn takes its operands from the arguments that have some indices.
func operationOn(op ir.Op, indices ...int) emitter {
	return func(b *ir.Builder, t ir.Type, args []*ir.Instr) *ir.Instr {
		operands := make([]*ir.Instr, len(indices))
		for i, index := range indices {
			operands[i] = args[index]
		}
		return b.Op(op, t, operands...)
	}
}

// comparison has the argument of index left on the left.
func comparison(op ir.Op, left int) emitter {
	return func(b *ir.Builder, t ir.Type, args []*ir.Instr) *ir.Instr {
		x, y := args[left], args[1-left]
		if t == ir.Bool {
			x, y = fromBool(b, ir.U32, x), fromBool(b, ir.U32, y)
		}
		return b.Op(op, ir.Bool, x, y)
	}
}

// shift takes a negative count for a large one, as NumPy does.
func shift(op ir.Op) emitter {
	return func(b *ir.Builder, t ir.Type, args []*ir.Instr) *ir.Instr {
		count := b.Convert(t.Unsigned(), args[1])
		if t.Size() == 8 {
			count = b.Op(ir.Min, ir.U64, count, b.Const(ir.U64, 64))
		}
		return b.Op(op, t, args[0], b.Convert(ir.U32, count))
	}
}

func relu(b *ir.Builder, t ir.Type, args []*ir.Instr) *ir.Instr {
	return b.Op(ir.Max, t, args[0], b.Const(t, 0))
}

func reciprocal(b *ir.Builder, t ir.Type, args []*ir.Instr) *ir.Instr {
	return b.Op(ir.Div, t, b.Float(t, 1), args[0])
}

func divideIntegers(b *ir.Builder, t ir.Type, args []*ir.Instr) *ir.Instr {
	return zeroWhereZero(b, args[1], b.Op(ir.Div, t, args...))
}

// divisorSlope is -g (x/y)/y, since y² may overflow. A kernel with both slopes shares the quotient g/y.
func divisorSlope(b *ir.Builder, t ir.Type, args []*ir.Instr) *ir.Instr {
	g, x, y := args[0], args[1], args[2]
	return b.Op(ir.Mul, t, b.Op(ir.Neg, t, b.Op(ir.Div, t, g, y)), b.Op(ir.Div, t, x, y))
}

// branchSlope is the slope of where for its first or second branch.
func branchSlope(branch int) emitter {
	return func(b *ir.Builder, t ir.Type, args []*ir.Instr) *ir.Instr {
		zero := b.Const(t, 0)
		choices := [2]*ir.Instr{zero, zero}
		choices[branch] = args[0]
		return b.Op(ir.Select, t, args[1], choices[0], choices[1])
	}
}

// zeroStaysZero keeps an infinite or undefined slope out of a gradient that does not flow through it.
func zeroStaysZero(slope emitter) emitter {
	return func(b *ir.Builder, t ir.Type, args []*ir.Instr) *ir.Instr {
		g, product := args[0], slope(b, t, args)
		if product == g {
			return g
		}
		return zeroWhereZero(b, g, product)
	}
}

func zeroWhereZero(b *ir.Builder, test, x *ir.Instr) *ir.Instr {
	zero := b.Const(x.Type, 0)
	return b.Op(ir.Select, x.Type, b.Op(ir.Eq, ir.Bool, test, zero), zero, x)
}

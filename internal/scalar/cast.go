package scalar

import "github.com/kiln/kiln/internal/ir"

var (
	toFloat16  = compiled(gpuPath, "ToFloat16")
	toBFloat16 = compiled(gpuPath, "ToBFloat16")
)

// Widen takes an element from its Stored form to its Computed form.
func Widen(b *ir.Builder, t Type, stored *ir.Instr) *ir.Instr {
	switch t {
	case Float16:
		return b.Op(ir.FromHalf, ir.F32, stored)
	case BFloat16:
		return b.Op(ir.Bitcast, ir.F32, b.Op(ir.Shl, ir.U32, b.Convert(ir.U32, stored), b.Const(ir.U32, 16)))
	}
	return stored
}

// Narrow takes an element from its Computed form to its Stored form. For the 16-bit floats it takes an F64 too.
func Narrow(b *ir.Builder, t Type, computed *ir.Instr) *ir.Instr {
	switch {
	case t == Float16 && computed.Type == ir.F32:
		return b.Op(ir.ToHalf, ir.U16, computed)
	case t == Float16:
		return toFloat16(b, computed.Type, []*ir.Instr{computed})
	case t == BFloat16:
		return toBFloat16(b, computed.Type, []*ir.Instr{computed})
	}
	return computed
}

// Cast converts between Computed forms, and rounds once. From a float to an integer it saturates, and NaN
// gives 0. Between integers it wraps. To Bool it is x != 0.
func Cast(b *ir.Builder, to, from Type, x *ir.Instr) *ir.Instr {
	switch {
	case from == Bool && to == Bool:
		return x
	case from == Bool:
		return fromBool(b, to.Computed(), x)
	case to == Bool:
		return b.Op(ir.Ne, ir.Bool, x, b.Const(x.Type, 0))
	case to != Float16 && to != BFloat16:
		return b.Convert(to.Computed(), x)
	case to == BFloat16 && !from.IsFloat() && from.Size() > 2:
		x = roundToOdd(b, x)
	case !from.IsFloat():
		// What an F32 cannot hold is past the range of a Float16.
		x = b.Convert(ir.F32, x)
	}
	return Widen(b, to, Narrow(b, to, x))
}

func fromBool(b *ir.Builder, t ir.Type, x *ir.Instr) *ir.Instr {
	return b.Op(ir.Select, t, x, b.Convert(t, b.Const(ir.U8, 1)), b.Const(t, 0))
}

// roundToOdd takes an integer to an F32 that rounds to fewer bits as the integer does: one that is not
// exact is the odd one of its two neighbours, and so is never a tie.
func roundToOdd(b *ir.Builder, x *ir.Instr) *ir.Instr {
	near := b.Convert(ir.F32, x)
	back := b.Convert(x.Type, near)
	inexact := b.Op(ir.Ne, ir.Bool, back, x)
	outward := b.Op(ir.Eq, ir.Bool, b.Op(ir.Lt, ir.Bool, back, x), b.Op(ir.Lt, ir.Bool, x, b.Const(x.Type, 0)))
	bits := b.Op(ir.Sub, ir.U32, b.Op(ir.Bitcast, ir.U32, near), fromBool(b, ir.U32, outward))
	return b.Op(ir.Select, ir.F32, inexact, b.Op(ir.Bitcast, ir.F32, b.Op(ir.Or, ir.U32, bits, b.Const(ir.U32, 1))), near)
}

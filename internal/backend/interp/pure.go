package interp

import (
	"sync"

	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/prim"
)

type (
	unsigned interface {
		uint8 | uint16 | uint32 | uint64
	}
	integer interface {
		unsigned | int8 | int16 | int32 | int64
	}
	float  interface{ float32 | float64 }
	number interface{ integer | float }
)

var (
	moves   = [...]action{1: move[uint8], 2: move[uint16], 4: move[uint32], 8: move[uint64]}
	selects = [...]action{1: choose[uint8], 2: choose[uint16], 4: choose[uint32], 8: choose[uint64]}
)

// pure returns the action of a pure operation, by its result's type and its first operand's.
func pure(op ir.Op, t, from ir.Type) action {
	switch op {
	case ir.Select:
		return selects[t.Size()]
	case ir.Convert:
		return actions()[t].from[from]
	}
	return actions()[from].ops[op]
}

// typeActions is the operations on a type, and the conversions to it.
type typeActions struct {
	ops  [ir.Ops]action
	from [ir.Ptr]action
}

var actions = sync.OnceValue(func() *[ir.Ptr + 1]typeActions {
	table := &[...]typeActions{
		ir.Bool: integerActions[uint8](ir.U8),
		ir.I8:   integerActions[int8](ir.I8),
		ir.I16:  integerActions[int16](ir.I16),
		ir.I32:  integerActions[int32](ir.I32),
		ir.I64:  integerActions[int64](ir.I64),
		ir.U8:   integerActions[uint8](ir.U8),
		ir.U16:  integerActions[uint16](ir.U16),
		ir.U32:  wordActions[uint32](ir.U32),
		ir.U64:  wordActions[uint64](ir.U64),
		ir.F32:  floatActions[float32](fma32),
		ir.F64:  floatActions[float64](fma64),
		ir.Ptr:  numberActions[uint64](),
	}
	table[ir.Bool].ops[ir.Not] = deny
	table[ir.I32].ops[ir.Dot4], table[ir.U32].ops[ir.Dot4] = dot4[int32], dot4[uint32]
	table[ir.U16].ops[ir.FromHalf] = unary(prim.FromHalf)
	ops := &table[ir.F32].ops
	ops[ir.ToHalf] = unary(prim.ToHalf)
	ops[ir.Exp2], ops[ir.Log2], ops[ir.Rcp], ops[ir.Rsqrt] = unary(prim.Exp2), unary(prim.Log2), unary(prim.Rcp), unary(prim.Rsqrt)
	return table
})

func numberActions[T number]() typeActions {
	return typeActions{
		ops: [ir.Ops]action{
			ir.Add: add[T], ir.Sub: sub[T], ir.Mul: mul[T], ir.Neg: neg[T], ir.Min: least[T], ir.Max: greatest[T],
			ir.Eq: eq[T], ir.Ne: ne[T], ir.Lt: lt[T], ir.Le: le[T],
		},
		from: [...]action{
			ir.I8: convert[T, int8], ir.I16: convert[T, int16], ir.I32: convert[T, int32], ir.I64: convert[T, int64],
			ir.U8: convert[T, uint8], ir.U16: convert[T, uint16], ir.U32: convert[T, uint32], ir.U64: convert[T, uint64],
			ir.F32: convert[T, float32], ir.F64: convert[T, float64],
		},
	}
}

func integerActions[T integer](t ir.Type) typeActions {
	a := numberActions[T]()
	a.ops[ir.Div], a.ops[ir.Rem], a.ops[ir.Shl], a.ops[ir.Shr] = quotient[T], remainder[T], shl[T], shr[T]
	a.ops[ir.And], a.ops[ir.Or], a.ops[ir.Xor], a.ops[ir.Not] = and[T], or[T], xor[T], not[T]
	low, high := ir.Limits(t)
	a.from[ir.F32], a.from[ir.F64] = saturate[T, float32](T(low), T(high)), saturate[T, float64](T(low), T(high))
	return a
}

func wordActions[T uint32 | uint64](t ir.Type) typeActions {
	a := integerActions[T](t)
	a.ops[ir.MulHigh], a.ops[ir.Reverse] = mulHigh[T], unary(prim.Reverse[T])
	a.ops[ir.OnesCount], a.ops[ir.LeadingZeros] = unary(prim.OnesCount[T]), unary(prim.LeadingZeros[T])
	return a
}

func floatActions[T float](fma action) typeActions {
	a := numberActions[T]()
	a.ops[ir.Div], a.ops[ir.Abs], a.ops[ir.Sqrt], a.ops[ir.FMA] = divide[T], abs[T], sqrt[T], fma
	a.ops[ir.Floor], a.ops[ir.Ceil] = unary(prim.Floor[T]), unary(prim.Ceil[T])
	a.ops[ir.Trunc], a.ops[ir.Rint] = unary(prim.Trunc[T]), unary(prim.Rint[T])
	return a
}

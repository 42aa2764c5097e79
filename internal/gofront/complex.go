package gofront

import (
	"go/token"
	"go/types"
	"math"

	"github.com/kiln/kiln/internal/ir"
)

// halfOf returns the type of the parts of a complex type.
func halfOf(t *typ) *typ {
	if t.scalar == ir.F32 {
		return basicTypes[types.Float32]
	}
	return basicTypes[types.Float64]
}

// complexOp multiplies and divides in float64 whatever the type, as gc does.
func (c *compiler) complexOp(op token.Token, x, y value) value {
	t := x.t.scalar
	if op == token.ADD || op == token.SUB {
		return scalarValue(x.t, c.b.Op(arithmeticOps[op], t, x.parts[0], y.parts[0]), c.b.Op(arithmeticOps[op], t, x.parts[1], y.parts[1]))
	}
	d := doubles{c.b}
	wide := func(v value) pair { return pair{c.b.Convert(ir.F64, v.parts[0]), c.b.Convert(ir.F64, v.parts[1])} }
	var z pair
	if op == token.MUL {
		z = d.product(wide(x), wide(y))
	} else {
		z = d.quotient(wide(x), wide(y))
	}
	return scalarValue(x.t, c.b.Convert(t, z.re), c.b.Convert(t, z.im))
}

type pair struct{ re, im *ir.Instr }

// doubles builds arithmetic on F64.
type doubles struct{ *ir.Builder }

func (d doubles) add(x, y *ir.Instr) *ir.Instr { return d.Op(ir.Add, ir.F64, x, y) }
func (d doubles) sub(x, y *ir.Instr) *ir.Instr { return d.Op(ir.Sub, ir.F64, x, y) }
func (d doubles) mul(x, y *ir.Instr) *ir.Instr { return d.Op(ir.Mul, ir.F64, x, y) }
func (d doubles) div(x, y *ir.Instr) *ir.Instr { return d.Op(ir.Div, ir.F64, x, y) }
func (d doubles) abs(x *ir.Instr) *ir.Instr    { return d.Op(ir.Abs, ir.F64, x) }
func (d doubles) of(x float64) *ir.Instr       { return d.Float(ir.F64, x) }

func (d doubles) test(op ir.Op, x, y *ir.Instr) *ir.Instr { return d.Op(op, ir.Bool, x, y) }
func (d doubles) isInf(x *ir.Instr) *ir.Instr             { return d.test(ir.Eq, d.abs(x), d.of(math.Inf(1))) }
func (d doubles) isFinite(x *ir.Instr) *ir.Instr          { return d.test(ir.Lt, d.abs(x), d.of(math.Inf(1))) }
func (d doubles) isNaN(x *ir.Instr) *ir.Instr             { return d.test(ir.Ne, x, x) }
func (d doubles) isNumber(x *ir.Instr) *ir.Instr          { return d.test(ir.Eq, x, x) }
func (d doubles) isZero(x *ir.Instr) *ir.Instr            { return d.test(ir.Eq, x, d.of(0)) }

func (d doubles) both(z pair, is func(*ir.Instr) *ir.Instr) *ir.Instr {
	return d.test(ir.And, is(z.re), is(z.im))
}

func (d doubles) either(z pair, is func(*ir.Instr) *ir.Instr) *ir.Instr {
	return d.test(ir.Or, is(z.re), is(z.im))
}

func (d doubles) pick(condition, x, y *ir.Instr) *ir.Instr {
	return d.Op(ir.Select, ir.F64, condition, x, y)
}

func (d doubles) pickPair(condition *ir.Instr, x, y pair) pair {
	return pair{d.pick(condition, x.re, y.re), d.pick(condition, x.im, y.im)}
}

// signed gives a magnitude the sign of x.
func (d doubles) signed(magnitude, x *ir.Instr) *ir.Instr {
	negative := d.test(ir.Lt, d.Op(ir.Bitcast, ir.I64, x), d.Const(ir.I64, 0))
	return d.pick(negative, d.Op(ir.Neg, ir.F64, magnitude), magnitude)
}

func (d doubles) product(x, y pair) pair {
	return pair{d.sub(d.mul(x.re, y.re), d.mul(x.im, y.im)), d.add(d.mul(x.re, y.im), d.mul(x.im, y.re))}
}

// quotient is Smith's method, which scales by the larger part of the divisor.
func (d doubles) quotient(x, y pair) pair {
	flat := d.test(ir.Le, d.abs(y.im), d.abs(y.re))
	larger, smaller := d.pick(flat, y.re, y.im), d.pick(flat, y.im, y.re)
	ratio := d.div(smaller, larger)
	scale := d.add(larger, d.mul(ratio, smaller))
	re, im := d.mul(x.re, ratio), d.mul(x.im, ratio)
	top := d.pickPair(flat, pair{d.add(x.re, im), d.sub(x.im, re)}, pair{d.add(re, x.im), d.sub(im, x.re)})
	z := pair{d.div(top.re, scale), d.div(top.im, scale)}
	if allConstant([]*ir.Instr{z.re, z.im}) && d.both(z, d.isNaN).N == 0 {
		return z
	}

	vars := [2]*ir.Var{d.Var(ir.F64), d.Var(ir.F64)}
	set := func(z pair) {
		d.Set(vars[0], z.re)
		d.Set(vars[1], z.im)
	}
	set(z)
	d.If(d.both(z, d.isNaN), func() { set(d.limit(x, y, z)) }, nil)
	return pair{d.Get(vars[0]), d.Get(vars[1])}
}

// limit turns the quotient z, which is two NaNs, into the infinity or zero that C99's annex G asks for, if any.
func (d doubles) limit(x, y, z pair) pair {
	inf := d.of(math.Inf(1))
	times := func(k *ir.Instr, z pair) pair { return pair{d.mul(k, z.re), d.mul(k, z.im)} }
	direction := func(z pair) pair {
		unit := func(x *ir.Instr) *ir.Instr { return d.signed(d.pick(d.isInf(x), d.of(1), d.of(0)), x) }
		return pair{unit(z.re), unit(z.im)}
	}
	byConjugate := func(x, y pair) pair {
		return pair{d.add(d.mul(x.re, y.re), d.mul(x.im, y.im)), d.sub(d.mul(x.im, y.re), d.mul(x.re, y.im))}
	}
	z = d.pickPair(d.test(ir.And, d.either(y, d.isInf), d.both(x, d.isFinite)), times(d.of(0), byConjugate(x, direction(y))), z)
	z = d.pickPair(d.test(ir.And, d.either(x, d.isInf), d.both(y, d.isFinite)), times(inf, byConjugate(direction(x), y)), z)
	return d.pickPair(d.test(ir.And, d.both(y, d.isZero), d.either(x, d.isNumber)), times(d.signed(inf, y.re), x), z)
}

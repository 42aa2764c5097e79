package array

import "github.com/kiln/kiln/internal/scalar"

var (
	fEq         = scalar.Lookup("eq")
	fNe         = scalar.Lookup("ne")
	fLt         = scalar.Lookup("lt")
	fLe         = scalar.Lookup("le")
	fGt         = scalar.Lookup("gt")
	fGe         = scalar.Lookup("ge")
	fIsNaN      = scalar.Lookup("isnan")
	fIsInf      = scalar.Lookup("isinf")
	fIsPosInf   = scalar.Lookup("isposinf")
	fIsNegInf   = scalar.Lookup("isneginf")
	fIsFinite   = scalar.Lookup("isfinite")
	fAnd        = scalar.Lookup("logical_and")
	fOr         = scalar.Lookup("logical_or")
	fXor        = scalar.Lookup("logical_xor")
	fNot        = scalar.Lookup("logical_not")
	fWhere      = scalar.Lookup("where")
	fBitwiseAnd = scalar.Lookup("bitwise_and")
	fBitwiseOr  = scalar.Lookup("bitwise_or")
	fBitwiseXor = scalar.Lookup("bitwise_xor")
	fInvert     = scalar.Lookup("invert")
	fLeftShift  = scalar.Lookup("left_shift")
	fRightShift = scalar.Lookup("right_shift")
)

// Eq returns a == b.
func (a *Array) Eq(b Operand) *Array { return a.with(fEq, b) }

// Ne returns a != b.
func (a *Array) Ne(b Operand) *Array { return a.with(fNe, b) }

// Lt returns a < b.
func (a *Array) Lt(b Operand) *Array { return a.with(fLt, b) }

// Le returns a <= b.
func (a *Array) Le(b Operand) *Array { return a.with(fLe, b) }

// Gt returns a > b.
func (a *Array) Gt(b Operand) *Array { return a.with(fGt, b) }

// Ge returns a >= b.
func (a *Array) Ge(b Operand) *Array { return a.with(fGe, b) }

// IsNaN returns true where a is NaN.
func (a *Array) IsNaN() *Array { return apply(fIsNaN, a) }

// IsInf returns true where a is infinite.
func (a *Array) IsInf() *Array { return apply(fIsInf, a) }

// IsPosInf returns true where a is +Inf.
func (a *Array) IsPosInf() *Array { return apply(fIsPosInf, a) }

// IsNegInf returns true where a is -Inf.
func (a *Array) IsNegInf() *Array { return apply(fIsNegInf, a) }

// IsFinite returns true where a is neither infinite nor NaN.
func (a *Array) IsFinite() *Array { return apply(fIsFinite, a) }

// And returns true where neither a nor b is zero.
func (a *Array) And(b Operand) *Array { return a.with(fAnd, b) }

// Or returns true where a or b is not zero.
func (a *Array) Or(b Operand) *Array { return a.with(fOr, b) }

// Xor returns true where just one of a and b is zero.
func (a *Array) Xor(b Operand) *Array { return a.with(fXor, b) }

// Not returns true where a is zero.
func (a *Array) Not() *Array { return apply(fNot, a) }

// Where returns x where a is true, and elsewhere y. The branch that is not taken has gradient 0, never NaN.
func (a *Array) Where(x, y Operand) *Array { return a.withTwo(fWhere, x, y) }

// BitwiseAnd returns a & b.
func (a *Array) BitwiseAnd(b Operand) *Array { return a.with(fBitwiseAnd, b) }

// BitwiseOr returns a | b.
func (a *Array) BitwiseOr(b Operand) *Array { return a.with(fBitwiseOr, b) }

// BitwiseXor returns a ^ b.
func (a *Array) BitwiseXor(b Operand) *Array { return a.with(fBitwiseXor, b) }

// Invert returns a with every bit flipped.
func (a *Array) Invert() *Array { return apply(fInvert, a) }

// LeftShift returns a << b.
func (a *Array) LeftShift(b Operand) *Array { return a.with(fLeftShift, b) }

// RightShift returns a >> b.
func (a *Array) RightShift(b Operand) *Array { return a.with(fRightShift, b) }

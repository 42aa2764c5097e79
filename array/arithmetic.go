package array

import "github.com/kiln/kiln/internal/scalar"

var (
	fAdd         = scalar.Lookup("add")
	fSub         = scalar.Lookup("sub")
	fMul         = scalar.Lookup("mul")
	fDiv         = scalar.Lookup("div")
	fNeg         = scalar.Lookup("neg")
	fFloorDivide = scalar.Lookup("floor_divide")
	fMod         = scalar.Lookup("mod")
	fFmod        = scalar.Lookup("fmod")
	fPow         = scalar.Lookup("pow")
	fSquare      = scalar.Lookup("square")
	fAbs         = scalar.Lookup("abs")
	fSign        = scalar.Lookup("sign")
	fCopysign    = scalar.Lookup("copysign")
	fFloor       = scalar.Lookup("floor")
	fCeil        = scalar.Lookup("ceil")
	fTrunc       = scalar.Lookup("trunc")
	fRound       = scalar.Lookup("round")
	fRint        = scalar.Lookup("rint")
	fMaximum     = scalar.Lookup("maximum")
	fMinimum     = scalar.Lookup("minimum")
	fFmax        = scalar.Lookup("fmax")
	fFmin        = scalar.Lookup("fmin")
	fClip        = scalar.Lookup("clip")
	fGcd         = scalar.Lookup("gcd")
	fLcm         = scalar.Lookup("lcm")
)

// Add returns a + b.
func (a *Array) Add(b Operand) *Array { return a.with(fAdd, b) }

// Sub returns a - b.
func (a *Array) Sub(b Operand) *Array { return a.with(fSub, b) }

// Mul returns a * b.
func (a *Array) Mul(b Operand) *Array { return a.with(fMul, b) }

// Div returns a / b. For integers it truncates, as in Go, and a zero divisor gives 0.
func (a *Array) Div(b Operand) *Array { return a.with(fDiv, b) }

// Neg returns -a.
func (a *Array) Neg() *Array { return apply(fNeg, a) }

// FloorDivide returns the quotient, rounded down. An integer divisor of zero gives 0.
func (a *Array) FloorDivide(b Operand) *Array { return a.with(fFloorDivide, b) }

// Mod returns the remainder that has the sign of b.
func (a *Array) Mod(b Operand) *Array { return a.with(fMod, b) }

// Fmod returns the remainder that has the sign of a.
func (a *Array) Fmod(b Operand) *Array { return a.with(fFmod, b) }

// Pow returns a to the power b.
func (a *Array) Pow(b Operand) *Array { return a.with(fPow, b) }

// Square returns a * a.
func (a *Array) Square() *Array { return apply(fSquare, a) }

// Abs returns the absolute value.
func (a *Array) Abs() *Array { return apply(fAbs, a) }

// Sign returns -1, 0 or 1, or NaN for NaN.
func (a *Array) Sign() *Array { return apply(fSign, a) }

// Copysign returns the magnitude of a with the sign of b.
func (a *Array) Copysign(b Operand) *Array { return a.with(fCopysign, b) }

// Floor returns a rounded down.
func (a *Array) Floor() *Array { return apply(fFloor, a) }

// Ceil returns a rounded up.
func (a *Array) Ceil() *Array { return apply(fCeil, a) }

// Trunc returns a rounded toward zero.
func (a *Array) Trunc() *Array { return apply(fTrunc, a) }

// Round returns the nearest whole number, with halves away from zero.
func (a *Array) Round() *Array { return apply(fRound, a) }

// Rint returns the nearest whole number, with halves to the even one.
func (a *Array) Rint() *Array { return apply(fRint, a) }

// Maximum returns the greater of a and b. NaN wins.
func (a *Array) Maximum(b Operand) *Array { return a.with(fMaximum, b) }

// Minimum returns the lesser of a and b. NaN wins.
func (a *Array) Minimum(b Operand) *Array { return a.with(fMinimum, b) }

// Fmax returns the greater of a and b. NaN loses.
func (a *Array) Fmax(b Operand) *Array { return a.with(fFmax, b) }

// Fmin returns the lesser of a and b. NaN loses.
func (a *Array) Fmin(b Operand) *Array { return a.with(fFmin, b) }

// Clip returns a limited to the range from low to high.
func (a *Array) Clip(low, high Operand) *Array { return a.withTwo(fClip, low, high) }

// Gcd returns the greatest common divisor of integers.
func (a *Array) Gcd(b Operand) *Array { return a.with(fGcd, b) }

// Lcm returns the least common multiple of integers.
func (a *Array) Lcm(b Operand) *Array { return a.with(fLcm, b) }

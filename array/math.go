package array

import "github.com/kiln/kiln/internal/scalar"

var (
	fExp        = scalar.Lookup("exp")
	fExpm1      = scalar.Lookup("expm1")
	fLog        = scalar.Lookup("log")
	fLog2       = scalar.Lookup("log2")
	fLog10      = scalar.Lookup("log10")
	fLog1p      = scalar.Lookup("log1p")
	fLogAddExp  = scalar.Lookup("logaddexp")
	fLdexp      = scalar.Lookup("ldexp")
	fSqrt       = scalar.Lookup("sqrt")
	fRsqrt      = scalar.Lookup("rsqrt")
	fCbrt       = scalar.Lookup("cbrt")
	fRcbrt      = scalar.Lookup("rcbrt")
	fReciprocal = scalar.Lookup("reciprocal")
	fHypot      = scalar.Lookup("hypot")
	fSin        = scalar.Lookup("sin")
	fCos        = scalar.Lookup("cos")
	fTan        = scalar.Lookup("tan")
	fAsin       = scalar.Lookup("asin")
	fAcos       = scalar.Lookup("acos")
	fAtan       = scalar.Lookup("atan")
	fAtan2      = scalar.Lookup("atan2")
	fSinh       = scalar.Lookup("sinh")
	fCosh       = scalar.Lookup("cosh")
	fTanh       = scalar.Lookup("tanh")
	fAsinh      = scalar.Lookup("asinh")
	fAcosh      = scalar.Lookup("acosh")
	fAtanh      = scalar.Lookup("atanh")
	fDegrees    = scalar.Lookup("degrees")
	fRadians    = scalar.Lookup("radians")
	fErf        = scalar.Lookup("erf")
	fErfc       = scalar.Lookup("erfc")
	fErfinv     = scalar.Lookup("erfinv")
	fGamma      = scalar.Lookup("gamma")
	fLgamma     = scalar.Lookup("lgamma")
	fDigamma    = scalar.Lookup("digamma")
	fTrigamma   = scalar.Lookup("trigamma")
	fRelu       = scalar.Lookup("relu")
	fLeakyRelu  = scalar.Lookup("leaky_relu")
	fSigmoid    = scalar.Lookup("sigmoid")
	fLogSigmoid = scalar.Lookup("log_sigmoid")
	fSoftplus   = scalar.Lookup("softplus")
	fSoftsign   = scalar.Lookup("softsign")
	fMish       = scalar.Lookup("mish")
	fGelu       = scalar.Lookup("gelu")
	fSilu       = scalar.Lookup("silu")
	fSmoothL1   = scalar.Lookup("smooth_l1")
)

// Exp returns e to the power a.
func (a *Array) Exp() *Array { return apply(fExp, a) }

// Expm1 returns exp(a) - 1, which stays accurate near 0.
func (a *Array) Expm1() *Array { return apply(fExpm1, a) }

// Log returns the natural logarithm.
func (a *Array) Log() *Array { return apply(fLog, a) }

// Log2 returns the logarithm to base 2.
func (a *Array) Log2() *Array { return apply(fLog2, a) }

// Log10 returns the logarithm to base 10.
func (a *Array) Log10() *Array { return apply(fLog10, a) }

// Log1p returns log(1 + a), which stays accurate near 0.
func (a *Array) Log1p() *Array { return apply(fLog1p, a) }

// LogAddExp returns log(exp(a) + exp(b)), without overflow.
func (a *Array) LogAddExp(b Operand) *Array { return a.with(fLogAddExp, b) }

// Ldexp returns a times 2 to an integer power.
func (a *Array) Ldexp(exponent Operand) *Array { return a.with(fLdexp, exponent) }

// Sqrt returns the square root.
func (a *Array) Sqrt() *Array { return apply(fSqrt, a) }

// Rsqrt returns 1 over the square root.
func (a *Array) Rsqrt() *Array { return apply(fRsqrt, a) }

// Cbrt returns the cube root.
func (a *Array) Cbrt() *Array { return apply(fCbrt, a) }

// Rcbrt returns 1 over the cube root.
func (a *Array) Rcbrt() *Array { return apply(fRcbrt, a) }

// Reciprocal returns 1 / a, as a float.
func (a *Array) Reciprocal() *Array { return apply(fReciprocal, a) }

// Hypot returns sqrt(a² + b²), without overflow.
func (a *Array) Hypot(b Operand) *Array { return a.with(fHypot, b) }

// Sin returns the sine of radians.
func (a *Array) Sin() *Array { return apply(fSin, a) }

// Cos returns the cosine of radians.
func (a *Array) Cos() *Array { return apply(fCos, a) }

// Tan returns the tangent of radians.
func (a *Array) Tan() *Array { return apply(fTan, a) }

// Asin returns the inverse sine.
func (a *Array) Asin() *Array { return apply(fAsin, a) }

// Acos returns the inverse cosine.
func (a *Array) Acos() *Array { return apply(fAcos, a) }

// Atan returns the inverse tangent.
func (a *Array) Atan() *Array { return apply(fAtan, a) }

// Atan2 returns the angle of the point (x, a).
func (a *Array) Atan2(x Operand) *Array { return a.with(fAtan2, x) }

// Sinh returns the hyperbolic sine.
func (a *Array) Sinh() *Array { return apply(fSinh, a) }

// Cosh returns the hyperbolic cosine.
func (a *Array) Cosh() *Array { return apply(fCosh, a) }

// Tanh returns the hyperbolic tangent.
func (a *Array) Tanh() *Array { return apply(fTanh, a) }

// Asinh returns the inverse hyperbolic sine.
func (a *Array) Asinh() *Array { return apply(fAsinh, a) }

// Acosh returns the inverse hyperbolic cosine.
func (a *Array) Acosh() *Array { return apply(fAcosh, a) }

// Atanh returns the inverse hyperbolic tangent.
func (a *Array) Atanh() *Array { return apply(fAtanh, a) }

// Degrees returns radians as degrees.
func (a *Array) Degrees() *Array { return apply(fDegrees, a) }

// Radians returns degrees as radians.
func (a *Array) Radians() *Array { return apply(fRadians, a) }

// Erf returns the error function.
func (a *Array) Erf() *Array { return apply(fErf, a) }

// Erfc returns 1 - erf(a), which stays accurate for large a.
func (a *Array) Erfc() *Array { return apply(fErfc, a) }

// Erfinv returns the inverse of the error function.
func (a *Array) Erfinv() *Array { return apply(fErfinv, a) }

// Gamma returns the gamma function.
func (a *Array) Gamma() *Array { return apply(fGamma, a) }

// Lgamma returns the logarithm of the gamma function's magnitude.
func (a *Array) Lgamma() *Array { return apply(fLgamma, a) }

// Digamma returns the derivative of [Array.Lgamma].
func (a *Array) Digamma() *Array { return apply(fDigamma, a) }

// Trigamma returns the derivative of [Array.Digamma].
func (a *Array) Trigamma() *Array { return apply(fTrigamma, a) }

// Relu returns the greater of a and 0. NaN stays.
func (a *Array) Relu() *Array { return apply(fRelu, a) }

// LeakyRelu returns a where it is positive, and elsewhere slope * a.
func (a *Array) LeakyRelu(slope Operand) *Array { return a.with(fLeakyRelu, slope) }

// Sigmoid returns 1 / (1 + exp(-a)).
func (a *Array) Sigmoid() *Array { return apply(fSigmoid, a) }

// LogSigmoid returns the logarithm of [Array.Sigmoid], without overflow.
func (a *Array) LogSigmoid() *Array { return apply(fLogSigmoid, a) }

// Softplus returns log(1 + exp(a)), without overflow.
func (a *Array) Softplus() *Array { return apply(fSoftplus, a) }

// Softsign returns a / (1 + |a|).
func (a *Array) Softsign() *Array { return apply(fSoftsign, a) }

// Mish returns a * tanh(softplus(a)).
func (a *Array) Mish() *Array { return apply(fMish, a) }

// Gelu returns a times the normal distribution function of a, in the form with erf.
func (a *Array) Gelu() *Array { return apply(fGelu, a) }

// Silu returns a * sigmoid(a).
func (a *Array) Silu() *Array { return apply(fSilu, a) }

// SmoothL1 returns (sigma * a)² / 2 where |a| < 1/sigma², and elsewhere |a| - 1/(2 sigma²).
func (a *Array) SmoothL1(sigma Operand) *Array { return a.with(fSmoothL1, sigma) }

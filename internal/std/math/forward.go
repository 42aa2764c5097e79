package math

import "github.com/kiln/kiln/gpu/gmath"

// Abs is gmath.Abs.
func Abs(x float64) float64 { return gmath.Abs(x) }

// Acos is gmath.Acos.
func Acos(x float64) float64 { return gmath.Acos(x) }

// Acosh is gmath.Acosh.
func Acosh(x float64) float64 { return gmath.Acosh(x) }

// Asin is gmath.Asin.
func Asin(x float64) float64 { return gmath.Asin(x) }

// Asinh is gmath.Asinh.
func Asinh(x float64) float64 { return gmath.Asinh(x) }

// Atan is gmath.Atan.
func Atan(x float64) float64 { return gmath.Atan(x) }

// Atanh is gmath.Atanh.
func Atanh(x float64) float64 { return gmath.Atanh(x) }

// Cbrt is gmath.Cbrt.
func Cbrt(x float64) float64 { return gmath.Cbrt(x) }

// Ceil is gmath.Ceil.
func Ceil(x float64) float64 { return gmath.Ceil(x) }

// Cos is gmath.Cos.
func Cos(x float64) float64 { return gmath.Cos(x) }

// Cosh is gmath.Cosh.
func Cosh(x float64) float64 { return gmath.Cosh(x) }

// Erf is gmath.Erf.
func Erf(x float64) float64 { return gmath.Erf(x) }

// Erfc is gmath.Erfc.
func Erfc(x float64) float64 { return gmath.Erfc(x) }

// Erfinv is gmath.Erfinv.
func Erfinv(x float64) float64 { return gmath.Erfinv(x) }

// Exp is gmath.Exp.
func Exp(x float64) float64 { return gmath.Exp(x) }

// Exp2 is gmath.Exp2.
func Exp2(x float64) float64 { return gmath.Exp2(x) }

// Expm1 is gmath.Expm1.
func Expm1(x float64) float64 { return gmath.Expm1(x) }

// Floor is gmath.Floor.
func Floor(x float64) float64 { return gmath.Floor(x) }

// Gamma is gmath.Gamma.
func Gamma(x float64) float64 { return gmath.Gamma(x) }

// Log is gmath.Log.
func Log(x float64) float64 { return gmath.Log(x) }

// Log10 is gmath.Log10.
func Log10(x float64) float64 { return gmath.Log10(x) }

// Log1p is gmath.Log1p.
func Log1p(x float64) float64 { return gmath.Log1p(x) }

// Log2 is gmath.Log2.
func Log2(x float64) float64 { return gmath.Log2(x) }

// Round is gmath.Round.
func Round(x float64) float64 { return gmath.Round(x) }

// RoundToEven is gmath.Rint.
func RoundToEven(x float64) float64 { return gmath.Rint(x) }

// Sin is gmath.Sin.
func Sin(x float64) float64 { return gmath.Sin(x) }

// Sinh is gmath.Sinh.
func Sinh(x float64) float64 { return gmath.Sinh(x) }

// Sqrt is gmath.Sqrt.
func Sqrt(x float64) float64 { return gmath.Sqrt(x) }

// Tan is gmath.Tan.
func Tan(x float64) float64 { return gmath.Tan(x) }

// Tanh is gmath.Tanh.
func Tanh(x float64) float64 { return gmath.Tanh(x) }

// Trunc is gmath.Trunc.
func Trunc(x float64) float64 { return gmath.Trunc(x) }

// Atan2 is gmath.Atan2.
func Atan2(y, x float64) float64 { return gmath.Atan2(y, x) }

// Copysign is gmath.Copysign.
func Copysign(x, y float64) float64 { return gmath.Copysign(x, y) }

// Hypot is gmath.Hypot.
func Hypot(x, y float64) float64 { return gmath.Hypot(x, y) }

// Pow is gmath.Pow.
func Pow(x, y float64) float64 { return gmath.Pow(x, y) }

// Mod is gmath.Fmod.
func Mod(x, y float64) float64 { return gmath.Fmod(x, y) }

// FMA is gmath.FMA.
func FMA(x, y, z float64) float64 { return gmath.FMA(x, y, z) }

// IsNaN is gmath.IsNaN.
func IsNaN(x float64) bool { return gmath.IsNaN(x) }

// Signbit is gmath.Signbit.
func Signbit(x float64) bool { return gmath.Signbit(x) }

// Frexp is gmath.Frexp.
func Frexp(x float64) (frac float64, exp int) { return gmath.Frexp(x) }

// Modf is gmath.Modf.
func Modf(x float64) (integer, fractional float64) { return gmath.Modf(x) }

// Sincos is gmath.Sincos.
func Sincos(x float64) (sin, cos float64) { return gmath.Sincos(x) }

// Ldexp is gmath.Ldexp.
func Ldexp(frac float64, exp int) float64 { return gmath.Ldexp(frac, exp) }

// Inf is gmath.Inf.
func Inf(sign int) float64 { return gmath.Inf[float64](sign) }

// Package sweep has a kernel for each function of gmath, so that one test measures the host and any device.
package sweep

import (
	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/gpu/gmath"
)

func unary[F gmath.Float](t gpu.Thread, x, out []F, f func(F) F) {
	for i := range t.Stride(len(out)) {
		out[i] = f(x[i])
	}
}

func binary[F gmath.Float](t gpu.Thread, x, y, out []F, f func(F, F) F) {
	for i := range t.Stride(len(out)) {
		out[i] = f(x[i], y[i])
	}
}

// Exp is a kernel.
func Exp[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Exp[F]) }

// Exp2 is a kernel.
func Exp2[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Exp2[F]) }

// Expm1 is a kernel.
func Expm1[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Expm1[F]) }

// Log is a kernel.
func Log[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Log[F]) }

// Log2 is a kernel.
func Log2[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Log2[F]) }

// Log10 is a kernel.
func Log10[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Log10[F]) }

// Log1p is a kernel.
func Log1p[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Log1p[F]) }

// Sqrt is a kernel.
func Sqrt[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Sqrt[F]) }

// Rsqrt is a kernel.
func Rsqrt[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Rsqrt[F]) }

// Cbrt is a kernel.
func Cbrt[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Cbrt[F]) }

// Rcbrt is a kernel.
func Rcbrt[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Rcbrt[F]) }

// Square is a kernel.
func Square[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Square[F]) }

// Reciprocal is a kernel.
func Reciprocal[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Reciprocal[F]) }

// Sin is a kernel.
func Sin[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Sin[F]) }

// Cos is a kernel.
func Cos[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Cos[F]) }

// Tan is a kernel.
func Tan[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Tan[F]) }

// Asin is a kernel.
func Asin[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Asin[F]) }

// Acos is a kernel.
func Acos[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Acos[F]) }

// Atan is a kernel.
func Atan[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Atan[F]) }

// Sinh is a kernel.
func Sinh[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Sinh[F]) }

// Cosh is a kernel.
func Cosh[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Cosh[F]) }

// Tanh is a kernel.
func Tanh[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Tanh[F]) }

// Asinh is a kernel.
func Asinh[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Asinh[F]) }

// Acosh is a kernel.
func Acosh[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Acosh[F]) }

// Atanh is a kernel.
func Atanh[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Atanh[F]) }

// Degrees is a kernel.
func Degrees[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Degrees[F]) }

// Radians is a kernel.
func Radians[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Radians[F]) }

// Erf is a kernel.
func Erf[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Erf[F]) }

// Erfc is a kernel.
func Erfc[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Erfc[F]) }

// Erfinv is a kernel.
func Erfinv[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Erfinv[F]) }

// Gamma is a kernel.
func Gamma[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Gamma[F]) }

// Lgamma is a kernel.
func Lgamma[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Lgamma[F]) }

// Digamma is a kernel.
func Digamma[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Digamma[F]) }

// Trigamma is a kernel.
func Trigamma[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Trigamma[F]) }

// Relu is a kernel.
func Relu[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Relu[F]) }

// Sigmoid is a kernel.
func Sigmoid[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Sigmoid[F]) }

// LogSigmoid is a kernel.
func LogSigmoid[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.LogSigmoid[F]) }

// Softplus is a kernel.
func Softplus[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Softplus[F]) }

// Softsign is a kernel.
func Softsign[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Softsign[F]) }

// Mish is a kernel.
func Mish[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Mish[F]) }

// Gelu is a kernel.
func Gelu[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Gelu[F]) }

// Silu is a kernel.
func Silu[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Silu[F]) }

// Floor is a kernel.
func Floor[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Floor[F]) }

// Ceil is a kernel.
func Ceil[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Ceil[F]) }

// Trunc is a kernel.
func Trunc[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Trunc[F]) }

// Round is a kernel.
func Round[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Round[F]) }

// Rint is a kernel.
func Rint[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Rint[F]) }

// Abs is a kernel.
func Abs[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Abs[F]) }

// Sign is a kernel.
func Sign[F gmath.Float](t gpu.Thread, x, _, out []F) { unary(t, x, out, gmath.Sign[F]) }

// LogAddExp is a kernel.
func LogAddExp[F gmath.Float](t gpu.Thread, x, y, out []F) { binary(t, x, y, out, gmath.LogAddExp[F]) }

// Pow is a kernel.
func Pow[F gmath.Float](t gpu.Thread, x, y, out []F) { binary(t, x, y, out, gmath.Pow[F]) }

// Hypot is a kernel.
func Hypot[F gmath.Float](t gpu.Thread, x, y, out []F) { binary(t, x, y, out, gmath.Hypot[F]) }

// Atan2 is a kernel.
func Atan2[F gmath.Float](t gpu.Thread, x, y, out []F) { binary(t, x, y, out, gmath.Atan2[F]) }

// LeakyRelu is a kernel.
func LeakyRelu[F gmath.Float](t gpu.Thread, x, y, out []F) { binary(t, x, y, out, gmath.LeakyRelu[F]) }

// SmoothL1 is a kernel.
func SmoothL1[F gmath.Float](t gpu.Thread, x, y, out []F) { binary(t, x, y, out, gmath.SmoothL1[F]) }

// Copysign is a kernel.
func Copysign[F gmath.Float](t gpu.Thread, x, y, out []F) { binary(t, x, y, out, gmath.Copysign[F]) }

// Fmod is a kernel.
func Fmod[F gmath.Float](t gpu.Thread, x, y, out []F) { binary(t, x, y, out, gmath.Fmod[F]) }

// Mod is a kernel.
func Mod[F gmath.Float](t gpu.Thread, x, y, out []F) { binary(t, x, y, out, gmath.Mod[F]) }

// FloorDivide is a kernel.
func FloorDivide[F gmath.Float](t gpu.Thread, x, y, out []F) {
	binary(t, x, y, out, gmath.FloorDivide[F])
}

// Maximum is a kernel.
func Maximum[F gmath.Float](t gpu.Thread, x, y, out []F) { binary(t, x, y, out, gmath.Maximum[F]) }

// Minimum is a kernel.
func Minimum[F gmath.Float](t gpu.Thread, x, y, out []F) { binary(t, x, y, out, gmath.Minimum[F]) }

// Fmax is a kernel.
func Fmax[F gmath.Float](t gpu.Thread, x, y, out []F) { binary(t, x, y, out, gmath.Fmax[F]) }

// Fmin is a kernel.
func Fmin[F gmath.Float](t gpu.Thread, x, y, out []F) { binary(t, x, y, out, gmath.Fmin[F]) }

// Ldexp takes the whole part of y, or 0 for NaN.
func Ldexp[F gmath.Float](t gpu.Thread, x, y, out []F) {
	binary(t, x, y, out, func(x, y F) F {
		if gmath.IsNaN(y) {
			y = 0
		}
		return gmath.Ldexp(x, int(gmath.Clip(y, -1e9, 1e9)))
	})
}

package sweep

import (
	"math"

	"github.com/kiln/kiln/gpu"
)

// function is a row of the table.
type function struct {
	name string
	// bound is the greatest error allowed, in ULP.
	bound  float64
	single func(t gpu.Thread, x, y, out []float32)
	double func(t gpu.Thread, x, y, out []float64)
	reference
	// spans are where the function is of interest. Inputs are also drawn from all over.
	spans []span
	// adjust moves some inputs to where they are hard.
	adjust adjuster
	// floor is set where terms cancel. A smaller result has its error measured in the ULP of the floor.
	floor func(x, y float64) float64
}

// reference computes what a function should return.
type reference struct {
	binary bool
	// plain works in float64. It gives the values for float32, and the special cases.
	plain func(x, y float64) float64
	// precise gives the values for float64. It is nil if plain is correctly rounded.
	precise func(x, y number) number
}

func of1(plain func(float64) float64, precise func(number) number) reference {
	r := reference{plain: func(x, _ float64) float64 { return plain(x) }}
	if precise != nil {
		r.precise = func(x, _ number) number { return precise(x) }
	}
	return r
}

func of2(plain func(x, y float64) float64, precise func(x, y number) number) reference {
	return reference{true, plain, precise}
}

var (
	angles      = []span{{-100, 100}, {-2e5, 2e5}, {-4e9, 4e9}}
	activations = []span{{-25, 25}, {-115, 115}, {-760, 760}}
)

var functions = []function{
	{"Exp", 2, Exp[float32], Exp[float64], of1(math.Exp, exp), []span{{-110, 95}, {-760, 720}}, nil, nil},
	{"Exp2", 2, Exp2[float32], Exp2[float64], of1(math.Exp2, exp2), []span{{-155, 130}, {-1080, 1030}}, nil, nil},
	{"Expm1", 2, Expm1[float32], Expm1[float64], of1(math.Expm1, expm1), []span{{-40, 95}, {-40, 720}}, nil, nil},
	{"Log", 2, Log[float32], Log[float64], of1(math.Log, log), []span{{0, 4}}, nil, nil},
	{"Log2", 2, Log2[float32], Log2[float64], of1(math.Log2, log2), []span{{0, 4}}, nil, nil},
	{"Log10", 2, Log10[float32], Log10[float64], of1(math.Log10, log10), []span{{0, 12}}, nil, nil},
	{"Log1p", 2, Log1p[float32], Log1p[float64], of1(math.Log1p, log1p), []span{{-1, 3}}, nil, nil},
	{"LogAddExp", 2, LogAddExp[float32], LogAddExp[float64], of2(plainLogAddExp, logAddExp), []span{{-120, 20}, {-760, 20}}, nil, logAddExpFloor},
	{"Pow", 4, Pow[float32], Pow[float64], of2(plainPow, pow), nil, aimPow, nil},
	{"Ldexp", 0.5, Ldexp[float32], Ldexp[float64], of2(plainLdexp, ldexp), []span{{-300, 300}, {-2200, 2200}}, nil, nil},
	{"Sqrt", 0.5, Sqrt[float32], Sqrt[float64], of1(math.Sqrt, sqrt), []span{{0, 8}}, nil, nil},
	{"Rsqrt", 2, Rsqrt[float32], Rsqrt[float64], of1(func(x float64) float64 { return 1 / math.Sqrt(x) }, rsqrt), []span{{0, 8}}, nil, nil},
	{"Cbrt", 2, Cbrt[float32], Cbrt[float64], of1(math.Cbrt, cbrt), []span{{-8, 8}}, nil, nil},
	{"Rcbrt", 2, Rcbrt[float32], Rcbrt[float64], of1(func(x float64) float64 { return 1 / math.Cbrt(x) }, rcbrt), []span{{-8, 8}}, nil, nil},
	{"Square", 0.5, Square[float32], Square[float64], of1(func(x float64) float64 { return x * x }, square), nil, nil, nil},
	{"Reciprocal", 0.5, Reciprocal[float32], Reciprocal[float64], of1(func(x float64) float64 { return 1 / x }, reciprocal), nil, nil, nil},
	{"Hypot", 2, Hypot[float32], Hypot[float64], of2(math.Hypot, hypot), nil, aimNear, nil},
	{"Sin", 2, Sin[float32], Sin[float64], of1(math.Sin, sin), angles, aimQuadrant, nil},
	{"Cos", 2, Cos[float32], Cos[float64], of1(math.Cos, cos), angles, aimQuadrant, nil},
	{"Tan", 4, Tan[float32], Tan[float64], of1(math.Tan, tan), angles, aimQuadrant, nil},
	{"Asin", 2, Asin[float32], Asin[float64], of1(math.Asin, asin), []span{{-1, 1}}, nil, nil},
	{"Acos", 2, Acos[float32], Acos[float64], of1(math.Acos, acos), []span{{-1, 1}}, nil, nil},
	{"Atan", 2, Atan[float32], Atan[float64], of1(math.Atan, atan), nil, nil, nil},
	{"Atan2", 2, Atan2[float32], Atan2[float64], of2(math.Atan2, atan2), nil, aimNear, nil},
	{"Sinh", 2, Sinh[float32], Sinh[float64], of1(math.Sinh, sinh), []span{{-95, 95}, {700, 715}}, nil, nil},
	{"Cosh", 2, Cosh[float32], Cosh[float64], of1(math.Cosh, cosh), []span{{-95, 95}, {700, 715}}, nil, nil},
	{"Tanh", 2, Tanh[float32], Tanh[float64], of1(math.Tanh, tanh), []span{{-21, 21}}, nil, nil},
	{"Asinh", 2, Asinh[float32], Asinh[float64], of1(math.Asinh, asinh), []span{{-1e4, 1e4}}, nil, nil},
	{"Acosh", 2, Acosh[float32], Acosh[float64], of1(math.Acosh, acosh), []span{{1, 1.2}, {1, 1e4}}, nil, nil},
	{"Atanh", 2, Atanh[float32], Atanh[float64], of1(math.Atanh, atanh), []span{{-1, 1}}, nil, nil},
	{"Degrees", 2, Degrees[float32], Degrees[float64], of1(func(x float64) float64 { return x * (180 / math.Pi) }, degrees), nil, nil, nil},
	{"Radians", 2, Radians[float32], Radians[float64], of1(func(x float64) float64 { return x * (math.Pi / 180) }, radians), nil, nil, nil},
	{"Erf", 8, Erf[float32], Erf[float64], of1(math.Erf, erf), []span{{-7, 7}}, nil, nil},
	{"Erfc", 8, Erfc[float32], Erfc[float64], of1(math.Erfc, erfc), []span{{-7, 11}, {0, 28}}, nil, nil},
	{"Erfinv", 8, Erfinv[float32], Erfinv[float64], of1(math.Erfinv, erfinv), []span{{-1, 1}}, aimOne, nil},
	{"Gamma", 8, Gamma[float32], Gamma[float64], of1(math.Gamma, gamma), []span{{-45, 37}, {-190, 175}}, nil, nil},
	{"Lgamma", 8, Lgamma[float32], Lgamma[float64], of1(plainLgamma, lgamma), []span{{-20, 20}, {-1e4, 1e4}}, nil, lgammaFloor},
	{"Digamma", 8, Digamma[float32], Digamma[float64], of1(plainDigamma, digamma), []span{{-20, 20}, {-1e4, 1e4}}, nil, digammaFloor},
	{"Trigamma", 8, Trigamma[float32], Trigamma[float64], of1(plainTrigamma, trigamma), []span{{-20, 20}, {-1e4, 1e4}}, nil, nil},
	{"Relu", 0, Relu[float32], Relu[float64], of1(func(x float64) float64 { return math.Max(x, 0) }, nil), nil, nil, nil},
	{"LeakyRelu", 0.5, LeakyRelu[float32], LeakyRelu[float64], of2(plainLeakyRelu, leakyRelu), nil, nil, nil},
	{"Sigmoid", 8, Sigmoid[float32], Sigmoid[float64], of1(plainSigmoid, sigmoid), activations, nil, nil},
	{"LogSigmoid", 8, LogSigmoid[float32], LogSigmoid[float64], of1(func(x float64) float64 { return -plainLogAddExp(-x, 0) }, logSigmoid), activations, nil, nil},
	{"Softplus", 8, Softplus[float32], Softplus[float64], of1(func(x float64) float64 { return plainLogAddExp(x, 0) }, softplus), activations, nil, nil},
	{"Softsign", 8, Softsign[float32], Softsign[float64], of1(plainSoftsign, softsign), nil, nil, nil},
	{"Mish", 8, Mish[float32], Mish[float64], of1(plainMish, mish), activations, nil, nil},
	{"Gelu", 8, Gelu[float32], Gelu[float64], of1(plainGelu, gelu), []span{{-15, 8}, {-39, 10}}, nil, nil},
	{"Silu", 8, Silu[float32], Silu[float64], of1(plainSilu, silu), activations, nil, nil},
	{"SmoothL1", 8, SmoothL1[float32], SmoothL1[float64], of2(plainSmoothL1, smoothL1), nil, nil, nil},
	{"Floor", 0, Floor[float32], Floor[float64], of1(math.Floor, nil), nil, nil, nil},
	{"Ceil", 0, Ceil[float32], Ceil[float64], of1(math.Ceil, nil), nil, nil, nil},
	{"Trunc", 0, Trunc[float32], Trunc[float64], of1(math.Trunc, nil), nil, nil, nil},
	{"Round", 0, Round[float32], Round[float64], of1(math.Round, nil), []span{{-1e7, 1e7}}, nil, nil},
	{"Rint", 0, Rint[float32], Rint[float64], of1(math.RoundToEven, nil), []span{{-1e7, 1e7}}, nil, nil},
	{"Abs", 0, Abs[float32], Abs[float64], of1(math.Abs, nil), nil, nil, nil},
	{"Sign", 0, Sign[float32], Sign[float64], of1(plainSign, nil), nil, nil, nil},
	{"Copysign", 0, Copysign[float32], Copysign[float64], of2(math.Copysign, nil), nil, nil, nil},
	{"Fmod", 0, Fmod[float32], Fmod[float64], of2(math.Mod, nil), []span{{-1e7, 1e7}}, nil, nil},
	{"Mod", 0.5, Mod[float32], Mod[float64], of2(plainMod, mod), []span{{-1e7, 1e7}}, nil, nil},
	{"FloorDivide", 1, FloorDivide[float32], FloorDivide[float64], of2(plainFloorDivide, floorDivide), []span{{-1e4, 1e4}}, nil, nil},
	{"Maximum", 0, Maximum[float32], Maximum[float64], of2(func(x, y float64) float64 { return max(x, y) }, nil), nil, nil, nil},
	{"Minimum", 0, Minimum[float32], Minimum[float64], of2(func(x, y float64) float64 { return min(x, y) }, nil), nil, nil, nil},
	{"Fmax", 0, Fmax[float32], Fmax[float64], of2(plainFmax, nil), nil, nil, nil},
	{"Fmin", 0, Fmin[float32], Fmin[float64], of2(func(x, y float64) float64 { return -plainFmax(-x, -y) }, nil), nil, nil, nil},
}

// logAddExpFloor covers e^x + e^y near 1.
func logAddExpFloor(x, y float64) float64 { return max(-max(x, y), 0) }

// lgammaFloor covers the zeros between the poles.
func lgammaFloor(x, _ float64) float64 {
	if x < -2 {
		return 1
	}
	return 0
}

// digammaFloor covers the zeros between the poles, where ψ(1-x) cancels π cot(πx).
func digammaFloor(x, _ float64) float64 {
	if x < 0 {
		return 1 + math.Log1p(-x)
	}
	return 0
}

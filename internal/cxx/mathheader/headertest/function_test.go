package headertest

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/gpu/gmath"
	"github.com/kiln/kiln/internal/formula"
	"github.com/kiln/kiln/internal/scalar"
)

// call is an expression of x, y and z in C++, and the same on the host.
type call[T gmath.Number] struct {
	text string
	want func(x, y, z T) T
}

type calls[T gmath.Number] []call[T]

// gradient is what each derivative is multiplied by.
const gradient = -2

func (c *calls[T]) add(text string, want func(x, y, z T) T) {
	*c = append(*c, call[T]{"kiln::" + text, want})
}

func (c *calls[T]) slope(name string, index int, args string, want func(g, x, y, z T) T) {
	g := gradient
	c.add(fmt.Sprintf("%s_grad<%d>(%d, %s)", name, index, g, args), func(x, y, z T) T { return want(T(g), x, y, z) })
}

func (c *calls[T]) one(name string, f func(T) T, slopes ...func(g, x, r T) T) {
	c.add(name+"(x)", func(x, _, _ T) T { return f(x) })
	for _, slope := range slopes {
		c.slope(name, 0, "x", func(g, x, _, _ T) T { return slope(g, x, f(x)) })
	}
}

func (c *calls[T]) two(name string, f func(x, y T) T, slopes ...func(g, x, y, r T) T) {
	c.add(name+"(x, y)", func(x, y, _ T) T { return f(x, y) })
	for i, slope := range slopes {
		c.slope(name, i, "x, y", func(g, x, y, _ T) T { return slope(g, x, y, f(x, y)) })
	}
}

func (c *calls[T]) holds(text string, f func(x, y T) bool) {
	c.add(text, func(x, y, _ T) T { return map[bool]T{true: 1}[f(x, y)] })
}

func floatCalls[F gmath.Float]() (c calls[F]) {
	c.one("exp", gmath.Exp, formula.Exp)
	c.one("expm1", gmath.Expm1, formula.Expm1)
	c.one("log", gmath.Log, formula.Log)
	c.one("log2", gmath.Log2, formula.Log2)
	c.one("log10", gmath.Log10, formula.Log10)
	c.one("log1p", gmath.Log1p, formula.Log1p)
	c.two("logaddexp", gmath.LogAddExp, formula.LogAddExp, formula.LogAddExpY)
	c.two("pow", gmath.Pow, formula.Pow, formula.PowY)
	c.add("ldexp(x, -3)", func(x, _, _ F) F { return gmath.Ldexp(x, -3) })
	c.slope("ldexp", 0, "x, -3", func(g, _, _, _ F) F { return g / 8 })
	c.one("sqrt", gmath.Sqrt, formula.Sqrt)
	c.one("rsqrt", gmath.Rsqrt, formula.Rsqrt)
	c.one("cbrt", gmath.Cbrt, formula.Cbrt)
	c.one("rcbrt", gmath.Rcbrt, formula.Rcbrt)
	c.one("square", gmath.Square, formula.Square)
	c.one("reciprocal", gmath.Reciprocal, formula.Reciprocal)
	c.two("hypot", gmath.Hypot, formula.Hypot, formula.HypotY)
	c.one("sin", gmath.Sin, formula.Sin)
	c.one("cos", gmath.Cos, formula.Cos)
	c.one("tan", gmath.Tan, formula.Tan)
	c.one("asin", gmath.Asin, formula.Asin)
	c.one("acos", gmath.Acos, formula.Acos)
	c.one("atan", gmath.Atan, formula.Atan)
	c.two("atan2", gmath.Atan2, formula.Atan2, formula.Atan2X)
	c.one("sinh", gmath.Sinh, formula.Sinh)
	c.one("cosh", gmath.Cosh, formula.Cosh)
	c.one("tanh", gmath.Tanh, formula.Tanh)
	c.one("asinh", gmath.Asinh, formula.Asinh)
	c.one("acosh", gmath.Acosh, formula.Acosh)
	c.one("atanh", gmath.Atanh, formula.Atanh)
	c.one("degrees", gmath.Degrees, formula.Degrees)
	c.one("radians", gmath.Radians, formula.Radians)
	c.one("erf", gmath.Erf, formula.Erf)
	c.one("erfc", gmath.Erfc, formula.Erfc)
	c.one("erfinv", gmath.Erfinv, formula.Erfinv)
	c.one("gamma", gmath.Gamma, formula.Gamma)
	c.one("lgamma", gmath.Lgamma, formula.Lgamma)
	c.one("digamma", gmath.Digamma, formula.Digamma)
	c.one("trigamma", gmath.Trigamma, formula.Trigamma)
	c.one("relu", gmath.Relu, formula.Relu)
	c.two("leaky_relu", gmath.LeakyRelu, formula.LeakyRelu, formula.LeakyReluSlope)
	c.one("sigmoid", gmath.Sigmoid, formula.Sigmoid)
	c.one("log_sigmoid", gmath.LogSigmoid, formula.LogSigmoid)
	c.one("softplus", gmath.Softplus, formula.Softplus)
	c.one("softsign", gmath.Softsign, formula.Softsign)
	c.one("mish", gmath.Mish, formula.Mish)
	c.one("gelu", gmath.Gelu, formula.Gelu)
	c.one("silu", gmath.Silu, formula.Silu)
	c.two("smooth_l1", gmath.SmoothL1, formula.SmoothL1, formula.SmoothL1Sigma)
	c.one("floor", gmath.Floor, func(_, _, _ F) F { return 0 })
	c.one("ceil", gmath.Ceil)
	c.one("trunc", gmath.Trunc)
	c.one("round", gmath.Round)
	c.one("rint", gmath.Rint)
	c.one("abs", gmath.Abs, formula.Abs)
	c.one("sign", gmath.Sign)
	c.two("copysign", gmath.Copysign, formula.Copysign)
	c.add("clip(x, y, z)", gmath.Clip)
	c.slope("clip", 2, "x, y, z", func(g, x, y, z F) F { return formula.ClipHigh(g, x, y, z, 0) })
	c.two("floor_divide", gmath.FloorDivide)
	c.two("mod", gmath.Mod, func(g, _, _, _ F) F { return g }, formula.ModY)
	c.two("fmod", gmath.Fmod, func(g, _, _, _ F) F { return g }, formula.FmodY)
	c.two("maximum", gmath.Maximum, formula.Maximum, formula.MaximumY)
	c.two("minimum", gmath.Minimum, formula.Minimum, formula.MinimumY)
	c.two("fmax", gmath.Fmax, formula.Fmax, formula.FmaxY)
	c.two("fmin", gmath.Fmin, formula.Fmin, formula.FminY)
	c.two("div", func(x, y F) F { return x / y }, func(g, _, y, _ F) F { return g / y })
	c.slope("where", 2, "x < y, y, z", func(g, x, y, _ F) F { return map[bool]F{false: g}[x < y] })
	for name, f := range map[string]func(F) bool{
		"isnan": gmath.IsNaN[F], "isinf": gmath.IsInf[F], "isposinf": gmath.IsPosInf[F], "isneginf": gmath.IsNegInf[F], "isfinite": gmath.IsFinite[F],
	} {
		c.holds(name+"(x)", func(x, _ F) bool { return f(x) })
	}
	// The function must see the rounded product.
	product := func(x, y F) F { return gmath.FMA(x, y, gmath.Copysign[F](0, -1)) }
	c.add("fmod(x * y, z)", func(x, y, z F) F { return gmath.Fmod(product(x, y), z) })
	c.add("log1p(x * y)", func(x, y, _ F) F { return gmath.Log1p(product(x, y)) })
	return append(c, operatorCalls[F]()...)
}

func operatorCalls[T gmath.Number]() (c calls[T]) {
	c.two("add", func(x, y T) T { return x + y })
	c.two("sub", func(x, y T) T { return x - y })
	c.two("mul", func(x, y T) T { return x * y })
	c.one("neg", func(x T) T { return -x })
	c.add("where(x < y, y, z)", func(x, y, z T) T { return map[bool]T{true: y, false: z}[x < y] })
	c.holds("eq(x, y)", func(x, y T) bool { return x == y })
	c.holds("ne(x, y)", func(x, y T) bool { return x != y })
	c.holds("lt(x, y)", func(x, y T) bool { return x < y })
	c.holds("le(x, y)", func(x, y T) bool { return x <= y })
	c.holds("gt(x, y)", func(x, y T) bool { return x > y })
	c.holds("ge(x, y)", func(x, y T) bool { return x >= y })
	c.holds("logical_and(x, y)", func(x, y T) bool { return x != 0 && y != 0 })
	c.holds("logical_or(x, y)", func(x, y T) bool { return x != 0 || y != 0 })
	c.holds("logical_xor(x, y)", func(x, y T) bool { return (x != 0) != (y != 0) })
	c.holds("logical_not(x)", func(x, _ T) bool { return x == 0 })
	return c
}

func integerCalls[I gmath.Integer]() (c calls[I]) {
	c.one("abs", gmath.AbsInt)
	c.one("sign", gmath.Sign)
	c.one("relu", gmath.Relu)
	c.one("square", gmath.Square)
	c.one("floor", func(x I) I { return x })
	c.add("clip(x, y, z)", gmath.Clip)
	c.two("div", gmath.DivideInt)
	c.two("floor_divide", gmath.FloorDivideInt)
	c.two("mod", gmath.ModInt)
	c.two("fmod", gmath.FmodInt)
	c.two("pow", gmath.PowInt)
	c.two("gcd", gmath.Gcd)
	c.two("lcm", gmath.Lcm)
	c.two("maximum", gmath.Maximum)
	c.two("fmin", gmath.Fmin)
	c.two("left_shift", func(x, y I) I { return x << uint64(y) })
	c.two("right_shift", func(x, y I) I { return x >> uint64(y) })
	c.two("bitwise_and", func(x, y I) I { return x & y })
	c.two("bitwise_or", func(x, y I) I { return x | y })
	c.two("bitwise_xor", func(x, y I) I { return x ^ y })
	c.one("invert", func(x I) I { return ^x })
	return append(c, operatorCalls[I]()...)
}

func TestEveryFunctionIsCalled(t *testing.T) {
	text := floatCalls[float32]().source("") + integerCalls[int32]().source("")
	for _, name := range scalar.Names() {
		if scalar.Lookup(name).Class != scalar.Exact && !strings.Contains(text, "kiln::"+name+"(") {
			t.Errorf("no test calls %s", name)
		}
	}
}

// source has a function for each call, since compilers take long over one large function.
func (c calls[T]) source(typeName string) string {
	var functions, cases strings.Builder
	for i, call := range c {
		fmt.Fprintf(&functions, "__device__ __attribute__((noinline)) T f%d(T x, T y, T z) { return %s; }\n", i, call.text)
		fmt.Fprintf(&cases, "\tif (which == %d) row[0] = f%[1]d(row[0], row[1], row[2]);\n", i)
	}
	return fmt.Sprintf(`#define T %s
#include <kiln/math.cuh>
%s
extern "C" __global__ void run(T *rows, int which) {
	T *row = rows + 3 * blockIdx.x;
%s}`, typeName, &functions, &cases)
}

// check allows an error relative to the result, or to 1 for the functions that have zeros where terms cancel.
func (c calls[T]) check(t *testing.T, dev *kiln.Device, typeName string, bound float64, values ...T) {
	var rows []T
	for i, x := range values {
		for j, y := range values {
			rows = append(rows, x, y, values[(i+3*j)%len(values)])
		}
	}
	module := compile(t, dev, kiln.Text("calls.cu", c.source(typeName)))
	for which, call := range c {
		floor := 1e-37
		for _, name := range []string{"gamma", "logaddexp(", "gelu_grad", "silu_grad", "mish_grad"} {
			if strings.Contains(call.text, name) {
				floor = 1
			}
		}
		results := launch(t, module, "run", kiln.Grid(len(rows)/3).Block(1), rows, which)
		for i := 0; i < len(rows); i += 3 {
			got, want := results[i], call.want(rows[i], rows[i+1], rows[i+2])
			bothNaN := math.IsNaN(float64(got)) && math.IsNaN(float64(want))
			if miss := math.Abs(float64(got - want)); got != want && !bothNaN && !(miss/max(math.Abs(float64(want)), floor) < bound) {
				t.Errorf("%s of the %ss %v is %v, want %v", call.text, typeName, rows[i:i+3], got, want)
				break
			}
		}
	}
}

func floatValues[F gmath.Float]() (values []F) {
	for _, x := range []float64{0, 1e-40, 1e-6, 0.1, 0.5, 0.999, 1, 1.001, 2.5, 3, 7.3, 41.7, 123456.7, 3e9, 1e30, math.Inf(1)} {
		values = append(values, F(x), F(-x))
	}
	return append(values, gmath.NaN[F]())
}

func integerValues[I gmath.Integer]() (values []I) {
	for _, n := range []int64{0, 1, -1, 2, -3, 12, -18, 31, 32, 64, math.MaxInt32, math.MinInt32, math.MaxInt64, math.MinInt64} {
		values = append(values, I(n))
	}
	return values
}

func TestFunctions(t *testing.T) {
	eachDevice(t, func(t *testing.T, dev *kiln.Device) {
		floatCalls[float32]().check(t, dev, "float", 16*0x1p-23, floatValues[float32]()...)
		floatCalls[float64]().check(t, dev, "double", 16*0x1p-52, floatValues[float64]()...)
		integerCalls[int32]().check(t, dev, "int", 0, integerValues[int32]()...)
		integerCalls[uint32]().check(t, dev, "unsigned", 0, integerValues[uint32]()...)
		integerCalls[int64]().check(t, dev, "long long", 0, integerValues[int64]()...)
		integerCalls[uint64]().check(t, dev, "size_t", 0, integerValues[uint64]()...)
	})
}

func TestSpellings(t *testing.T) {
	eachDevice(t, func(t *testing.T, dev *kiln.Device) {
		module := compile(t, dev, kiln.Files(testdata, "testdata/spellings.cu"), kiln.Standard("c++11"))
		got := launch(t, module, "spellings", kiln.Grid(1).Block(1), []float32{4, 4, 4, 4, 4, 4, 4})
		if want := []float32{16, 0.25, 2, 5, 2, 4, 2}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

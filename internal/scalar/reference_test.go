package scalar_test

import (
	"math"
	"math/rand/v2"
)

// reference is a function in float64, from package math, and the range of each argument in which it is tried.
type reference struct {
	value  func(x []float64) float64
	ranges [][2]float64
}

func one(f func(float64) float64, low, high float64) reference {
	return reference{func(x []float64) float64 { return f(x[0]) }, [][2]float64{{low, high}}}
}

func two(f func(x, y float64) float64, low, high float64) reference {
	return reference{func(x []float64) float64 { return f(x[0], x[1]) }, [][2]float64{{low, high}, {-3, 3}}}
}

func test(f func(float64) bool) reference {
	return one(func(x float64) float64 { return truth(f(x)) }, -2, 2)
}

func relation(f func(x, y float64) bool) reference {
	return two(func(x, y float64) float64 { return truth(f(x, y)) }, -3, 3)
}

// sample returns arguments that a float32 holds.
func (r reference) sample(count int) (rows [][]float64) {
	random := rand.New(rand.NewPCG(1, 2))
	for range count {
		var row []float64
		for _, limits := range r.ranges {
			row = append(row, float64(float32(limits[0]+random.Float64()*(limits[1]-limits[0]))))
		}
		rows = append(rows, row)
	}
	return rows
}

func sigmoid(x float64) float64  { return 1 / (1 + math.Exp(-x)) }
func softplus(x float64) float64 { return math.Log1p(math.Exp(x)) }

func lgamma(x float64) float64 {
	y, _ := math.Lgamma(x)
	return y
}

// digamma and trigamma sum their defining series, and the tail by the formula of Euler and Maclaurin.
func digamma(x float64) float64 {
	a := x + 200
	y := math.Log(a) - 1/(2*a) - 1/(12*a*a) + 1/(120*a*a*a*a)
	for k := 199.0; k >= 0; k-- {
		y -= 1 / (x + k)
	}
	return y
}

func trigamma(x float64) float64 {
	a := x + 200
	y := 1/a + 1/(2*a*a) + 1/(6*a*a*a) - 1/(30*a*a*a*a*a)
	for k := 199.0; k >= 0; k-- {
		y += 1 / ((x + k) * (x + k))
	}
	return y
}

func losesNaN(f func(x, y float64) float64) func(x, y float64) float64 {
	return func(x, y float64) float64 {
		if math.IsNaN(x) {
			return y
		} else if math.IsNaN(y) {
			return x
		}
		return f(x, y)
	}
}

var references = map[string]reference{
	"exp": one(math.Exp, -20, 20), "expm1": one(math.Expm1, -5, 5), "log": one(math.Log, 0.01, 50),
	"log2": one(math.Log2, 0.01, 50), "log10": one(math.Log10, 0.01, 50), "log1p": one(math.Log1p, -0.99, 5),
	"logaddexp": two(func(x, y float64) float64 { return math.Log(math.Exp(x) + math.Exp(y)) }, 0, 9),
	"pow":       two(math.Pow, 0.1, 9),
	"ldexp":     two(func(x, n float64) float64 { return math.Ldexp(x, int(n)) }, -9, 9),

	"sqrt": one(math.Sqrt, 0.01, 50), "cbrt": one(math.Cbrt, -9, 9), "hypot": two(math.Hypot, -9, 9),
	"rsqrt":      one(func(x float64) float64 { return 1 / math.Sqrt(x) }, 0.01, 50),
	"rcbrt":      one(func(x float64) float64 { return 1 / math.Cbrt(x) }, -9, 9),
	"square":     one(func(x float64) float64 { return x * x }, -9, 9),
	"reciprocal": one(func(x float64) float64 { return 1 / x }, -9, 9),

	"sin": one(math.Sin, -9, 9), "cos": one(math.Cos, -9, 9), "tan": one(math.Tan, -9, 9),
	"asin": one(math.Asin, -0.99, 0.99), "acos": one(math.Acos, -0.99, 0.99), "atan": one(math.Atan, -9, 9), "atan2": two(math.Atan2, -9, 9),
	"sinh": one(math.Sinh, -9, 9), "cosh": one(math.Cosh, -9, 9), "tanh": one(math.Tanh, -5, 5),
	"asinh": one(math.Asinh, -9, 9), "acosh": one(math.Acosh, 1.01, 9), "atanh": one(math.Atanh, -0.99, 0.99),
	"degrees": one(func(x float64) float64 { return x * 180 / math.Pi }, -9, 9),
	"radians": one(func(x float64) float64 { return x * math.Pi / 180 }, -9, 9),

	"erf": one(math.Erf, -3, 3), "erfc": one(math.Erfc, -3, 6), "erfinv": one(math.Erfinv, -0.99, 0.99),
	"gamma": one(math.Gamma, -5, 9), "lgamma": one(lgamma, -5, 30), "digamma": one(digamma, -5, 30), "trigamma": one(trigamma, -5, 30),

	"relu":        one(func(x float64) float64 { return max(x, 0) }, -2, 2),
	"leaky_relu":  two(func(x, slope float64) float64 { return max(x, 0) + slope*min(x, 0) }, -2, 2),
	"sigmoid":     one(sigmoid, -9, 9),
	"log_sigmoid": one(func(x float64) float64 { return -softplus(-x) }, -9, 9),
	"softplus":    one(softplus, -9, 9),
	"softsign":    one(func(x float64) float64 { return x / (1 + math.Abs(x)) }, -9, 9),
	"mish":        one(func(x float64) float64 { return x * math.Tanh(softplus(x)) }, -9, 25),
	"gelu":        one(func(x float64) float64 { return x * math.Erfc(-x/math.Sqrt2) / 2 }, -6, 6),
	"silu":        one(func(x float64) float64 { return x * sigmoid(x) }, -9, 9),
	"smooth_l1": two(func(x, sigma float64) float64 {
		if math.Abs(x) < 1/(sigma*sigma) {
			return sigma * sigma * x * x / 2
		}
		return math.Abs(x) - 0.5/(sigma*sigma)
	}, -2, 2),

	"floor": one(math.Floor, -9, 9), "ceil": one(math.Ceil, -9, 9), "trunc": one(math.Trunc, -9, 9),
	"round": one(math.Round, -9, 9), "rint": one(math.RoundToEven, -9, 9), "abs": one(math.Abs, -9, 9), "copysign": two(math.Copysign, -9, 9),
	"sign": one(func(x float64) float64 { return truth(x > 0) - truth(x < 0) }, -2, 2),
	"clip": {func(x []float64) float64 { return min(max(x[0], x[1]), x[2]) }, [][2]float64{{-3, 3}, {-2, 1}, {-1, 2}}},

	"add":          two(func(x, y float64) float64 { return x + y }, -9, 9),
	"sub":          two(func(x, y float64) float64 { return x - y }, -9, 9),
	"mul":          two(func(x, y float64) float64 { return x * y }, -9, 9),
	"div":          two(func(x, y float64) float64 { return x / y }, -9, 9),
	"neg":          one(func(x float64) float64 { return -x }, -9, 9),
	"floor_divide": two(func(x, y float64) float64 { return math.Floor(x / y) }, -9, 9),
	"mod":          two(func(x, y float64) float64 { return x - y*math.Floor(x/y) }, -9, 9),
	"fmod":         two(math.Mod, -9, 9),
	"maximum":      two(func(x, y float64) float64 { return max(x, y) }, -3, 3),
	"minimum":      two(func(x, y float64) float64 { return min(x, y) }, -3, 3),
	"fmax":         two(losesNaN(math.Max), -3, 3), "fmin": two(losesNaN(math.Min), -3, 3),

	"eq": relation(func(x, y float64) bool { return x == y }), "ne": relation(func(x, y float64) bool { return x != y }),
	"lt": relation(func(x, y float64) bool { return x < y }), "le": relation(func(x, y float64) bool { return x <= y }),
	"gt": relation(func(x, y float64) bool { return x > y }), "ge": relation(func(x, y float64) bool { return x >= y }),
	"where": {func(x []float64) float64 { return x[2-int(x[0])] }, [][2]float64{{0, 1.99}, {-3, 3}, {-3, 3}}},

	"isnan":    test(math.IsNaN),
	"isinf":    test(func(x float64) bool { return math.IsInf(x, 0) }),
	"isposinf": test(func(x float64) bool { return math.IsInf(x, 1) }),
	"isneginf": test(func(x float64) bool { return math.IsInf(x, -1) }),
	"isfinite": test(func(x float64) bool { return !math.IsNaN(x - x) }),
}

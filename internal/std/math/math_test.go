package math

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
)

// exact and approximate pair each function with the real one. The second kind must agree on special cases,
// and otherwise to 12 digits: gmath's own tests hold it to more than the real package reaches.
var (
	exact = map[string][2]any{
		"Abs":             {Abs, math.Abs},
		"Ceil":            {Ceil, math.Ceil},
		"Copysign":        {Copysign, math.Copysign},
		"Dim":             {Dim, math.Dim},
		"FMA":             {FMA, math.FMA},
		"Float32bits":     {Float32bits, math.Float32bits},
		"Float32frombits": {Float32frombits, math.Float32frombits},
		"Float64bits":     {Float64bits, math.Float64bits},
		"Float64frombits": {Float64frombits, math.Float64frombits},
		"Floor":           {Floor, math.Floor},
		"Frexp":           {Frexp, math.Frexp},
		"Ilogb":           {Ilogb, math.Ilogb},
		"Inf":             {Inf, math.Inf},
		"IsInf":           {IsInf, math.IsInf},
		"IsNaN":           {IsNaN, math.IsNaN},
		"Ldexp":           {Ldexp, math.Ldexp},
		"Logb":            {Logb, math.Logb},
		"Max":             {Max, math.Max},
		"Min":             {Min, math.Min},
		"Mod":             {Mod, math.Mod},
		"Modf":            {Modf, math.Modf},
		"NaN":             {NaN, math.NaN},
		"Nextafter":       {Nextafter, math.Nextafter},
		"Nextafter32":     {Nextafter32, math.Nextafter32},
		"Remainder":       {Remainder, math.Remainder},
		"Round":           {Round, math.Round},
		"RoundToEven":     {RoundToEven, math.RoundToEven},
		"Signbit":         {Signbit, math.Signbit},
		"Sqrt":            {Sqrt, math.Sqrt},
		"Trunc":           {Trunc, math.Trunc},
	}
	approximate = map[string][2]any{
		"Acos":    {Acos, math.Acos},
		"Acosh":   {Acosh, math.Acosh},
		"Asin":    {Asin, math.Asin},
		"Asinh":   {Asinh, math.Asinh},
		"Atan":    {Atan, math.Atan},
		"Atan2":   {Atan2, math.Atan2},
		"Atanh":   {Atanh, math.Atanh},
		"Cbrt":    {Cbrt, math.Cbrt},
		"Cos":     {Cos, math.Cos},
		"Cosh":    {Cosh, math.Cosh},
		"Erf":     {Erf, math.Erf},
		"Erfc":    {Erfc, math.Erfc},
		"Erfcinv": {Erfcinv, math.Erfcinv},
		"Erfinv":  {Erfinv, math.Erfinv},
		"Exp":     {Exp, math.Exp},
		"Exp2":    {Exp2, math.Exp2},
		"Expm1":   {Expm1, math.Expm1},
		"Gamma":   {Gamma, math.Gamma},
		"Hypot":   {Hypot, math.Hypot},
		"Lgamma":  {Lgamma, math.Lgamma},
		"Log":     {Log, math.Log},
		"Log10":   {Log10, math.Log10},
		"Log1p":   {Log1p, math.Log1p},
		"Log2":    {Log2, math.Log2},
		"Pow":     {Pow, math.Pow},
		"Pow10":   {Pow10, math.Pow10},
		"Sin":     {Sin, math.Sin},
		"Sincos":  {Sincos, math.Sincos},
		"Sinh":    {Sinh, math.Sinh},
		"Tan":     {Tan, math.Tan},
		"Tanh":    {Tanh, math.Tanh},
	}
)

var edges = []float64{
	0, math.Copysign(0, -1), 0.5, -0.5, 1, -1, 1.5, -1.5, 2, -2, 2.5, -2.5, 3, -3, 4, 1e300, -1e300,
	math.Inf(1), math.Inf(-1), math.NaN(),
}

// extremes are tried on the exact functions only.
var extremes = []float64{5e-324, -5e-324, 1.5e-323, 0x1p-1022, -0x1.8p-1022, 0x1p1023, math.MaxFloat64, -math.MaxFloat64}

func TestAgainstTheRealPackage(t *testing.T) {
	for name, pair := range exact {
		compare(t, name, pair, append(extremes, edges...), 0)
	}
	for name, pair := range approximate {
		compare(t, name, pair, edges, 1e-12)
	}
}

// compare tries every combination of the values, and then random ones.
func compare(t *testing.T, name string, pair [2]any, values []float64, tolerance float64) {
	standIn, actual := reflect.ValueOf(pair[0]), reflect.ValueOf(pair[1])
	args := make([]reflect.Value, actual.Type().NumIn())
	r := rand.New(rand.NewPCG(1, 2))
	combinations := int(math.Pow(float64(len(values)), float64(len(args))))
	for n := range combinations + 3000 {
		for i, digits := 0, n; i < len(args); i, digits = i+1, digits/len(values) {
			x := values[digits%len(values)]
			if n >= combinations {
				x = math.Ldexp(r.NormFloat64(), r.IntN(10)-4)
			}
			args[i] = argument(x, actual.Type().In(i))
		}
		got, want := standIn.Call(args), actual.Call(args)
		for i := range want {
			if !agree(got[i], want[i], tolerance) {
				t.Errorf("result %d of %s is %v, not %v, for %v", i, name, got[i], want[i], show(args))
				return
			}
		}
	}
}

func argument(x float64, to reflect.Type) reflect.Value {
	switch to.Kind() {
	case reflect.Int:
		return reflect.ValueOf(int(math.Mod(x*4, 1e6)) % 5000)
	case reflect.Uint32, reflect.Uint64:
		return reflect.ValueOf(math.Float64bits(x)).Convert(to)
	}
	return reflect.ValueOf(x).Convert(to)
}

func agree(got, want reflect.Value, tolerance float64) bool {
	if !want.CanFloat() {
		return got.Equal(want)
	}
	x, y := got.Float(), want.Float()
	if math.IsNaN(y) {
		return math.IsNaN(x)
	}
	return math.Signbit(x) == math.Signbit(y) && (x == y || math.Abs(x/y-1) <= tolerance && tolerance > 0)
}

func show(args []reflect.Value) (values []any) {
	for _, arg := range args {
		values = append(values, arg.Interface())
	}
	return values
}

func TestPow10IsExactWhereItCanBe(t *testing.T) {
	for n := -22; n <= 22; n++ {
		if got, want := Pow10(n), math.Pow10(n); got != want {
			t.Errorf("Pow10(%d) is %v, not %v", n, got, want)
		}
	}
}

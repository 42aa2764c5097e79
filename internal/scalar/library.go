package scalar

import (
	"slices"
	"strconv"
	"sync"

	"github.com/kiln/kiln/internal/formula"
	"github.com/kiln/kiln/internal/ir"
)

const (
	gpuPath   = "github.com/kiln/kiln/gpu"
	gmathPath = gpuPath + "/gmath"
	// slopeMark stands between a function's name and the index of an argument, in the name of a slope.
	slopeMark = "_slope"
)

// rule is a function of the library, with its code for each kind of type. That is nil for a kind that it refuses.
type rule struct {
	Function
	floats, integers, bools emitter
}

// emitter adds the code of a function, for arguments that suit it.
type emitter func(b *ir.Builder, t ir.Type, args []*ir.Instr) *ir.Instr

func (r *rule) emit(b *ir.Builder, args []*ir.Instr) (*ir.Instr, error) {
	t, suits := ir.Void, len(args) == r.Arity
	for i, arg := range args {
		if i == r.oddAt {
			suits = suits && arg.Type == r.odd.Computed()
		} else {
			t, suits = arg.Type, suits && (t == ir.Void || t == arg.Type)
		}
	}
	code := r.bools
	if t.IsFloat() {
		code = r.floats
	} else if t.IsInt() {
		code = r.integers
	}
	if !suits || code == nil || r.Class == Exact && t != r.Params[0].Computed() {
		return nil, badArguments(r.Name, args)
	}
	return code(b, t, args), nil
}

type table map[string]*rule

func (all table) add(name string, class Class, arity, cost int, floats, integers, bools emitter) *rule {
	f := Function{ID: lastID.Add(1), Name: name, Code: name, Arity: arity, Class: class, Cost: cost, oddAt: -1}
	f.Slopes = make([]*Function, arity)
	all[name] = &rule{Function: f, floats: floats, integers: integers, bools: bools}
	return all[name]
}

// derive gives a function its slopes, in the order of its arguments.
func (all table) derive(r *rule, cost int, slopes ...emitter) {
	for i, code := range slopes {
		if code != nil {
			slope := all.add(r.Name+slopeMark+strconv.Itoa(i), Floats, r.Arity+2, cost, zeroStaysZero(code), nil, nil)
			if slope.Slopes = nil; r.oddAt >= 0 {
				slope.odd, slope.oddAt = r.odd, r.oddAt+1
			}
			r.Slopes[i] = &slope.Function
		}
	}
}

// math adds a function of floats that gmath has. Its slopes are in package formula, under its name and then
// under its name with each suffix.
func (all table) math(name, goName string, cost, slopeCost int, suffixes ...string) *rule {
	r := all.add(name, Floats, 1+len(suffixes), cost, gmath(goName), nil, nil)
	all.derive(r, slopeCost, formulas(goName, suffixes...)...)
	return r
}

func gmath(name string) emitter { return compiled(gmathPath, name) }

func formulas(name string, suffixes ...string) (slopes []emitter) {
	for _, suffix := range slices.Insert(suffixes, 0, "") {
		slopes = append(slopes, compiled(formula.Path, name+suffix))
	}
	return slopes
}

var library = sync.OnceValue(func() table {
	all := make(table, 256)
	all.addFloats()
	all.addNumbers()
	all.addLogic()
	all.addRandom()
	return all
})

func (all table) addFloats() {
	all.math("exp", "Exp", 20, 3)
	all.math("expm1", "Expm1", 30, 25)
	all.math("log", "Log", 30, 10)
	all.math("log2", "Log2", 35, 10)
	all.math("log10", "Log10", 40, 10)
	all.math("log1p", "Log1p", 50, 10)
	all.math("logaddexp", "LogAddExp", 130, 40, "Y")
	all.math("sqrt", "Sqrt", 8, 10).floats = operation(ir.Sqrt)
	all.math("rsqrt", "Rsqrt", 6, 10)
	all.math("cbrt", "Cbrt", 40, 10)
	all.math("rcbrt", "Rcbrt", 40, 10)
	all.math("reciprocal", "Reciprocal", 8, 20).floats = reciprocal
	all.math("hypot", "Hypot", 30, 15, "Y")
	all.math("sin", "Sin", 30, 30)
	all.math("cos", "Cos", 30, 30)
	all.math("tan", "Tan", 35, 4)
	all.math("asin", "Asin", 40, 10)
	all.math("acos", "Acos", 40, 10)
	all.math("atan", "Atan", 40, 10)
	all.math("atan2", "Atan2", 70, 50, "X")
	all.math("sinh", "Sinh", 45, 45)
	all.math("cosh", "Cosh", 45, 45)
	all.math("tanh", "Tanh", 20, 35)
	all.math("asinh", "Asinh", 70, 40)
	all.math("acosh", "Acosh", 70, 30)
	all.math("atanh", "Atanh", 60, 10)
	all.math("degrees", "Degrees", 1, 3)
	all.math("radians", "Radians", 1, 3)
	all.math("erf", "Erf", 25, 30)
	all.math("erfc", "Erfc", 45, 30)
	all.math("erfinv", "Erfinv", 60, 140)
	all.math("gamma", "Gamma", 220, 120)
	all.math("lgamma", "Lgamma", 260, 120)
	all.math("digamma", "Digamma", 120, 90)
	all.math("trigamma", "Trigamma", 90, 200)
	all.math("leaky_relu", "LeakyRelu", 3, 5, "Slope")
	all.math("sigmoid", "Sigmoid", 25, 30)
	all.math("log_sigmoid", "LogSigmoid", 70, 30)
	all.math("softplus", "Softplus", 70, 30)
	all.math("softsign", "Softsign", 12, 15)
	all.math("mish", "Mish", 35, 40)
	all.math("gelu", "Gelu", 50, 80)
	all.math("silu", "Silu", 30, 40)
	all.math("smooth_l1", "SmoothL1", 25, 10, "Sigma")
	all.derive(all.add("copysign", Floats, 2, 3, gmath("Copysign"), nil, nil), 10, formulas("Copysign")...)

	ldexp := all.add("ldexp", Floats, 2, 30, gmath("Ldexp"), nil, nil)
	ldexp.odd, ldexp.oddAt = Int32, 1
	all.derive(ldexp, 30, formulas("Ldexp")...)
}

func (all table) addNumbers() {
	add := func(name string, arity, cost int, floats, integers, bools emitter, slopes ...emitter) {
		all.derive(all.add(name, Numbers, arity, cost, floats, integers, bools), cost+2, slopes...)
	}
	both := func(name string, arity, cost int, code, bools emitter, slopes ...emitter) {
		add(name, arity, cost, code, code, bools, slopes...)
	}
	or, and := operation(ir.Or), operation(ir.And)
	both("add", 2, 1, operation(ir.Add), or, first, first)
	both("sub", 2, 1, operation(ir.Sub), nil, first, operationOn(ir.Neg, 0))
	both("mul", 2, 1, operation(ir.Mul), and, operationOn(ir.Mul, 0, 2), operationOn(ir.Mul, 0, 1))
	add("div", 2, 8, operation(ir.Div), divideIntegers, nil, operationOn(ir.Div, 0, 2), divisorSlope)
	both("neg", 1, 1, operation(ir.Neg), nil, operationOn(ir.Neg, 0))
	both("square", 1, 1, operationOn(ir.Mul, 0, 0), first, formulas("Square")...)
	add("pow", 2, 120, gmath("Pow"), gmath("PowInt"), nil, formulas("Pow", "Y")...)
	add("floor_divide", 2, 25, gmath("FloorDivide"), gmath("FloorDivideInt"), nil)
	add("mod", 2, 60, gmath("Mod"), gmath("ModInt"), nil, first, compiled(formula.Path, "ModY"))
	add("fmod", 2, 60, gmath("Fmod"), gmath("FmodInt"), nil, first, compiled(formula.Path, "FmodY"))

	add("floor", 1, 1, operation(ir.Floor), first, first)
	add("ceil", 1, 1, operation(ir.Ceil), first, first)
	add("trunc", 1, 1, operation(ir.Trunc), first, first)
	add("rint", 1, 1, operation(ir.Rint), first, first)
	add("round", 1, 4, gmath("Round"), first, first)
	add("abs", 1, 1, operation(ir.Abs), gmath("AbsInt"), first, formulas("Abs")...)
	both("sign", 1, 5, gmath("Sign"), first)
	both("clip", 3, 2, gmath("Clip"), nil, formulas("Clip", "Low", "High")...)
	both("relu", 1, 1, relu, first, formulas("Relu")...)
	both("maximum", 2, 1, operation(ir.Max), or, formulas("Maximum", "Y")...)
	both("minimum", 2, 1, operation(ir.Min), and, formulas("Minimum", "Y")...)
	add("fmax", 2, 5, gmath("Fmax"), operation(ir.Max), or, formulas("Fmax", "Y")...)
	add("fmin", 2, 5, gmath("Fmin"), operation(ir.Min), and, formulas("Fmin", "Y")...)

	all.add("gcd", Integers, 2, 200, nil, gmath("Gcd"), nil)
	all.add("lcm", Integers, 2, 220, nil, gmath("Lcm"), nil)
	all.add("left_shift", Integers, 2, 2, nil, shift(ir.Shl), nil)
	all.add("right_shift", Integers, 2, 2, nil, shift(ir.Shr), nil)
}

func (all table) addLogic() {
	compare := func(name string, op ir.Op, left int) {
		code := comparison(op, left)
		all.add(name, Compare, 2, 1, code, code, code)
	}
	compare("eq", ir.Eq, 0)
	compare("ne", ir.Ne, 0)
	compare("lt", ir.Lt, 0)
	compare("le", ir.Le, 0)
	compare("gt", ir.Lt, 1)
	compare("ge", ir.Le, 1)

	bits := func(bitwise, logical string, op ir.Op) {
		code, arity := operation(op), len(op.Info().Operands)
		all.add(bitwise, Bits, arity, 1, nil, code, code)
		all.add(logical, Logic, arity, 1, nil, nil, code)
	}
	bits("bitwise_and", "logical_and", ir.And)
	bits("bitwise_or", "logical_or", ir.Or)
	bits("bitwise_xor", "logical_xor", ir.Xor)
	bits("invert", "logical_not", ir.Not)

	test := func(name, goName string, ofIntegers bool) {
		constant := func(b *ir.Builder, _ ir.Type, _ []*ir.Instr) *ir.Instr { return b.Bool(ofIntegers) }
		all.add(name, Test, 1, 1, gmath(goName), constant, constant)
	}
	test("isnan", "IsNaN", false)
	test("isinf", "IsInf", false)
	test("isposinf", "IsPosInf", false)
	test("isneginf", "IsNegInf", false)
	test("isfinite", "IsFinite", true)

	choose := operation(ir.Select)
	where := all.add("where", Choice, 3, 1, choose, choose, choose)
	where.odd, where.oddAt = Bool, 0
	all.derive(where, 1, nil, branchSlope(0), branchSlope(1))
}

func (all table) addRandom() {
	add := func(name, goName string, result Type, cost int) {
		r := all.add(name, Exact, 2, cost, nil, compiled(formula.Path, goName), nil)
		r.Params, r.Result, r.odd, r.oddAt = []Type{Uint64, Int64}, result, Int64, 1
	}
	add("bits64", "Bits64", Uint64, 70)
	add("uniform32", "Uniform32", Float32, 70)
	add("uniform64", "Uniform64", Float64, 70)
	add("normal32", "Normal32", Float32, 140)
	add("normal64", "Normal64", Float64, 180)
}

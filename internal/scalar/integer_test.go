package scalar_test

import (
	"math"
	"math/big"
	"testing"

	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/scalar"
)

// exact is a function of unbounded integers, which writes to z. Its result is wrapped to a type.
type exact func(z, x, y *big.Int) *big.Int

func holds(f func(order int) bool) exact {
	return func(z, x, y *big.Int) *big.Int { return z.SetInt64(int64(truth(f(x.Cmp(y))))) }
}

func dividing(f exact) exact {
	return func(z, x, y *big.Int) *big.Int {
		if y.Sign() == 0 {
			return z
		}
		return f(z, x, y)
	}
}

func floored(z, x, y *big.Int) *big.Int {
	r := new(big.Rat).SetFrac(x, y)
	return z.Div(r.Num(), r.Denom())
}

func count(y *big.Int) uint {
	if y.Sign() < 0 || y.BitLen() > 7 {
		return 128
	}
	return uint(y.Int64())
}

func greater(_, x, y *big.Int) *big.Int { return map[bool]*big.Int{true: x, false: y}[x.Cmp(y) > 0] }
func lesser(_, x, y *big.Int) *big.Int  { return map[bool]*big.Int{true: x, false: y}[x.Cmp(y) < 0] }
func same(_, x, _ *big.Int) *big.Int    { return x }
func never(z, _, _ *big.Int) *big.Int   { return z }
func invert(z, x, _ *big.Int) *big.Int  { return z.Not(x) }

var exacts = map[string]exact{
	"add": (*big.Int).Add, "sub": (*big.Int).Sub, "mul": (*big.Int).Mul,
	"div": dividing((*big.Int).Quo), "fmod": dividing((*big.Int).Rem), "floor_divide": dividing(floored),
	"mod":    dividing(func(z, x, y *big.Int) *big.Int { return z.Sub(x, z.Mul(y, floored(z, x, y))) }),
	"neg":    func(z, x, _ *big.Int) *big.Int { return z.Neg(x) },
	"abs":    func(z, x, _ *big.Int) *big.Int { return z.Abs(x) },
	"sign":   func(z, x, _ *big.Int) *big.Int { return z.SetInt64(int64(x.Sign())) },
	"square": func(z, x, _ *big.Int) *big.Int { return z.Mul(x, x) },
	"relu":   func(z, x, _ *big.Int) *big.Int { return greater(nil, x, z) },
	"pow": func(z, x, y *big.Int) *big.Int {
		if y.Sign() < 0 && x.BitLen() != 1 {
			return z
		}
		words := new(big.Int).Lsh(big.NewInt(1), 64)
		return z.Exp(new(big.Int).Mod(x, words), new(big.Int).Abs(y), words)
	},
	"gcd": func(z, x, y *big.Int) *big.Int { return z.GCD(nil, nil, x, y) },
	"lcm": dividing(func(z, x, y *big.Int) *big.Int { return z.Quo(z.Abs(z.Mul(x, y)), new(big.Int).GCD(nil, nil, x, y)) }),

	"floor": same, "ceil": same, "trunc": same, "round": same, "rint": same,
	"maximum": greater, "fmax": greater, "minimum": lesser, "fmin": lesser,
	"clip": func(_, x, y *big.Int) *big.Int { return lesser(nil, greater(nil, x, y), big.NewInt(7)) },
	"where": func(_, x, y *big.Int) *big.Int {
		return map[bool]*big.Int{true: y, false: big.NewInt(7)}[x.Sign() != 0]
	},

	"left_shift":  func(z, x, y *big.Int) *big.Int { return z.Lsh(x, count(y)) },
	"right_shift": func(z, x, y *big.Int) *big.Int { return z.Rsh(x, count(y)) },
	"bitwise_and": (*big.Int).And, "bitwise_or": (*big.Int).Or, "bitwise_xor": (*big.Int).Xor, "invert": invert,
	"logical_and": (*big.Int).And, "logical_or": (*big.Int).Or, "logical_xor": (*big.Int).Xor, "logical_not": invert,

	"eq": holds(func(o int) bool { return o == 0 }), "ne": holds(func(o int) bool { return o != 0 }),
	"lt": holds(func(o int) bool { return o < 0 }), "le": holds(func(o int) bool { return o <= 0 }),
	"gt": holds(func(o int) bool { return o > 0 }), "ge": holds(func(o int) bool { return o >= 0 }),
	"isnan": never, "isinf": never, "isposinf": never, "isneginf": never, "isfinite": holds(func(int) bool { return true }),
}

func edges(of scalar.Type) (values []int64) {
	if of == scalar.Bool {
		return []int64{0, 1}
	}
	least, greatest := ir.Limits(of.Computed())
	bits := int64(8 * of.Size())
	for _, n := range []int64{0, 1, -1, 2, -3, 6, -15, bits - 1, bits, 1<<32 + 1, least, least + 1, int64(greatest)} {
		values = append(values, ir.Wrap(of.Computed(), n))
	}
	return values
}

func unbounded(of scalar.Type, n int64) *big.Int {
	if of == scalar.Uint64 {
		return new(big.Int).SetUint64(uint64(n))
	}
	return big.NewInt(n)
}

func wrapped(t ir.Type, x *big.Int) int64 {
	return ir.Wrap(t, int64(new(big.Int).And(x, new(big.Int).SetUint64(math.MaxUint64)).Uint64()))
}

func TestIntegersAndBools(t *testing.T) {
	for _, name := range scalar.Names() {
		f := scalar.Lookup(name)
		first, last := scalar.Bool, scalar.Uint64
		switch {
		case f.Class == scalar.Floats || f.Class == scalar.Exact:
			continue
		case f.Class == scalar.Logic:
			last = scalar.Bool
		case f.Class == scalar.Integers || f.Class == scalar.Numbers && name != "maximum" && name != "minimum":
			first = scalar.Int8
		}
		for of := first; of <= last; of++ {
			params, result := f.Takes(of), of.Computed()
			if f.Class == scalar.Compare || f.Class == scalar.Test {
				result = ir.Bool
			}
			var rows [][]int64
			for _, x := range edges(params[0]) {
				for _, y := range edges(of) {
					rows = append(rows, []int64{x, y, ir.Wrap(of.Computed(), 7)}[:f.Arity])
				}
			}
			for i, got := range must(try(t, params, calls(t, f), rows))(t) {
				x, y := unbounded(of, rows[i][0]), unbounded(of, rows[i][min(1, f.Arity-1)])
				if want := wrapped(result, exacts[name](new(big.Int), x, y)); got != want {
					t.Errorf("%s%v in %v is %d, want %d", name, rows[i], of, got, want)
					break
				}
			}
		}
	}
}

func TestRandom(t *testing.T) {
	rows := [][]int64{{0, 0}, {1, 0}, {1, 1}, {-5, 1 << 40}}
	for name, draw := range map[string]func(*gpu.Rand) float64{
		"bits64":    func(r *gpu.Rand) float64 { return math.Float64frombits(r.Uint64()) },
		"uniform32": func(r *gpu.Rand) float64 { return float64(r.Float32()) },
		"normal32":  func(r *gpu.Rand) float64 { return float64(r.NormFloat32()) },
		"uniform64": (*gpu.Rand).Float64, "normal64": (*gpu.Rand).NormFloat64,
	} {
		f := scalar.Lookup(name)
		for i, bits := range must(try(t, f.Params, calls(t, f), rows))(t) {
			r := gpu.NewRand(uint64(rows[i][0]), int(rows[i][1]))
			if got, want := ir.FloatOf(f.Result.Computed(), bits), draw(&r); !near(got, want, truth(name[0] == 'n')*4*epsilons[f.Result]) {
				t.Errorf("%s%v is %v, want %v", name, rows[i], got, want)
			}
		}
	}
}

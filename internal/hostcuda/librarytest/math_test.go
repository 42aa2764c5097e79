package librarytest

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
)

type reference = func(a, b, c float64) float64

func of1(f func(float64) float64) reference { return func(a, _, _ float64) float64 { return f(a) } }
func of2(f func(a, b float64) float64) reference {
	return func(a, b, _ float64) float64 { return f(a, b) }
}

// between is precise within an open range, but for 0, and otherwise has the values of rough.
func between(low, high float64, exact func(precise) precise, rough func(float64) float64) reference {
	return func(a, _, _ float64) float64 {
		if a > low && a < high && a != 0 {
			return exact(number(a)).double()
		}
		return rough(a)
	}
}

func finite(values ...float64) bool {
	return !slices.ContainsFunc(values, func(x float64) bool { return !(math.Abs(x) < inf) })
}

var (
	sin = between(-inf, inf, func(x precise) precise { return x.sin(0) }, math.Sin)
	cos = between(-inf, inf, func(x precise) precise { return x.sin(0.5) }, math.Cos)
)

func sinpi(a, _, _ float64) float64 {
	if r := math.Mod(a, 2); r != math.Trunc(r) && finite(a) {
		return number(r).sinpi().double()
	}
	return a * 0
}

func cospi(a, _, _ float64) float64 {
	if !finite(a) {
		return nan
	}
	y := number(math.Mod(a, 2)).add(number(0.5)).sinpi().double()
	return pick(y == 0, 0, y)
}

// length takes a power, which is 1 or -1.
func length(power float64, values ...float64) float64 {
	sum, rough := number(0), 0.0
	for _, x := range values {
		rough = math.Hypot(rough, pick(finite(x) && x != 0, 1, x))
	}
	if !finite(rough) || rough == 0 {
		return math.Pow(rough, power)
	}
	for _, x := range values {
		sum = sum.add(number(x).mul(number(x)))
	}
	return pick(power > 0, sum.sqrt(), one.div(sum.sqrt())).double()
}

// skipNaN makes a minimum or maximum pass over a NaN.
func skipNaN(f func(a, b float64) float64) reference {
	return func(a, b, _ float64) float64 { return f(pick(math.IsNaN(a), b, a), pick(math.IsNaN(b), a, b)) }
}

func fmin(a, b float64) float64 { return min(a, b) }
func fmax(a, b float64) float64 { return max(a, b) }
func rsqrt(a float64) float64   { return 1 / math.Sqrt(a) }
func exp10(a float64) float64   { return math.Pow(10, a) }

func erfinv(p precise) precise {
	if math.Abs(p.double()) < 1e-10 {
		return p.mul(rootPi).scaled(-1)
	}
	return one.sub(p).erfcinv()
}

// goSlack is for the references that are Go's own doubles, which are a few ULPs off themselves.
const goSlack = 4

// approximate lists functions with CUDA's bounds in ULPs, for float and for double.
var approximate = []struct {
	call          string
	float, double uint64
	want          reference
}{
	{"exp(a)", 2, 1, between(-800, 800, precise.exp, math.Exp)},
	{"exp2(a)", 2, 1, between(-1100, 1100, func(x precise) precise { return x.mul(ln2).exp() }, math.Exp2)},
	{"exp10(a)", 2, 1, between(-400, 400, func(x precise) precise { return x.mul(ln10).exp() }, exp10)},
	{"expm1(a)", 1, 1, between(-800, 800, precise.expm1, math.Expm1)},
	{"log(a)", 1, 1, between(0, inf, precise.log, math.Log)},
	{"log2(a)", 1, 1, between(0, inf, func(x precise) precise { return x.log().div(ln2) }, math.Log2)},
	{"log10(a)", 2, 1, between(0, inf, func(x precise) precise { return x.log().div(ln10) }, math.Log10)},
	{"log1p(a)", 1, 1 + goSlack, of1(math.Log1p)},
	{"sinh(a)", 3, 2, between(-800, 800, func(x precise) precise { return x.expm1().sub(x.neg().expm1()).scaled(-1) }, math.Sinh)},
	{"cosh(a)", 2, 1, between(-800, 800, func(x precise) precise { return x.exp().add(x.neg().exp()).scaled(-1) }, math.Cosh)},
	{"tanh(a)", 2, 1, between(-30, 30, func(x precise) precise { e := x.scaled(1).expm1(); return e.div(e.add(number(2))) }, math.Tanh)},
	{"asinh(a)", 3, 3 + goSlack, of1(func(a float64) float64 {
		return pick(math.Abs(a) > 1e300 && finite(a), math.Asinh(a/2)+math.Copysign(math.Ln2, a), math.Asinh(a))
	})},
	{"acosh(a)", 4, 3 + goSlack, of1(math.Acosh)},
	{"atanh(a)", 3, 2 + goSlack, of1(math.Atanh)},
	{"sin(a)", 2, 2, sin},
	{"cos(a)", 2, 2, cos},
	{"tan(a)", 4, 2, between(-inf, inf, func(x precise) precise { return x.sin(0).div(x.sin(0.5)) }, math.Tan)},
	{"asin(a)", 2, 2 + goSlack, of1(func(a float64) float64 { return math.Atan2(a, math.Sqrt((1-a)*(1+a))) })},
	{"acos(a)", 2, 2 + goSlack, of1(func(a float64) float64 { return math.Atan2(math.Sqrt((1-a)*(1+a)), a) })},
	{"atan(a)", 2, 2 + goSlack, of1(math.Atan)},
	{"atan2(a, b)", 3, 2 + goSlack, of2(func(a, b float64) float64 { return math.Copysign(math.Atan2(a, b), a) })},
	{"sinpi(a)", 1, 2, sinpi},
	{"cospi(a)", 1, 2, cospi},
	{"rsqrt(a)", 2, 1, between(0, inf, func(x precise) precise { return one.div(x.sqrt()) }, rsqrt)},
	{"cbrt(a)", 1, 1, between(-inf, inf, precise.cbrt, math.Cbrt)},
	{"rcbrt(a)", 1, 1, between(-inf, inf, func(x precise) precise { return one.div(x.cbrt()) }, func(a float64) float64 { return 1 / a })},
	{"pow(a, b)", 4, 2, of2(pow)},
	{"hypot(a, b)", 3, 2, func(a, b, _ float64) float64 { return length(1, a, b) }},
	{"rhypot(a, b)", 2, 1, func(a, b, _ float64) float64 { return length(-1, a, b) }},
	{"norm3d(a, b, c)", 3, 2, func(a, b, c float64) float64 { return length(1, a, b, c) }},
	{"rnorm3d(a, b, c)", 2, 1, func(a, b, c float64) float64 { return length(-1, a, b, c) }},
	{"norm4d(a, b, a, c)", 3, 2, func(a, b, c float64) float64 { return length(1, a, b, a, c) }},
	{"rnorm4d(a, b, a, c)", 2, 1, func(a, b, c float64) float64 { return length(-1, a, b, a, c) }},
	{"erf(a)", 2, 2, between(-4, 4, precise.erf, math.Erf)},
	{"erfc(a)", 4, 5, between(-6, 28, precise.erfc, math.Erfc)},
	{"erfcx(a)", 4, 4, between(-27, inf, precise.erfcx, func(a float64) float64 { return math.Exp(-a * 1e3) })},
	{"erfinv(a)", 2, 5, between(-1, 1, erfinv, math.Erfinv)},
	{"erfcinv(a)", 4, 6, between(0, 2, precise.erfcinv, func(a float64) float64 { return pick(a < 0, nan, math.Erfcinv(a)) })},
	{"normcdf(a)", 5, 5, between(-39, 9, func(x precise) precise { return x.neg().div(number(2).sqrt()).erfc().scaled(-1) },
		func(a float64) float64 { return math.Erfc(-a) / 2 })},
	{"normcdfinv(a)", 5, 8, between(0, 1, func(x precise) precise { return number(0).sub(x.scaled(1).erfcinv().mul(number(2).sqrt())) },
		func(a float64) float64 { return pick(a < 0, nan, -math.Erfcinv(2*a)) })},
	{"cyl_bessel_i0(a)", 6, 6, between(-720, 720, func(x precise) precise { return x.besselI(0) }, math.Cosh)},
	{"cyl_bessel_i1(a)", 6, 6, between(-720, 720, func(x precise) precise { return x.besselI(1) }, math.Sinh)},

	{"sqrt(a)", 0, 0, of1(math.Sqrt)},
	{"fabs(a)", 0, 0, of1(math.Abs)},
	{"floor(a)", 0, 0, of1(math.Floor)},
	{"ceil(a)", 0, 0, of1(math.Ceil)},
	{"trunc(a)", 0, 0, of1(math.Trunc)},
	{"round(a)", 0, 0, of1(math.Round)},
	{"rint(a)", 0, 0, of1(math.RoundToEven)},
	{"nearbyint(a)", 0, 0, of1(math.RoundToEven)},
	{"logb(a)", 0, 0, of1(math.Logb)},
	{"fmin(a, b)", 0, 0, skipNaN(fmin)},
	{"fmax(a, b)", 0, 0, skipNaN(fmax)},
	{"fmod(a, b)", 0, 0, of2(math.Mod)},
	{"remainder(a, b)", 0, 0, of2(math.Remainder)},
	{"fdim(a, b)", 0, 0, of2(func(a, b float64) float64 { return pick(a <= b, 0, a-b) })},
	{"fdivide(a, b)", 0, 0, of2(func(a, b float64) float64 { return a / b })},
}

func pow(a, b float64) float64 {
	rough := math.Pow(a, b)
	if !finite(a, b, rough) || a == 0 || math.Abs(a) == 1 {
		return rough
	}
	power := number(math.Abs(a)).log().mul(number(b))
	if math.Abs(power.double()) > 800 {
		return rough
	}
	return math.Copysign(power.exp().double(), rough)
}

func mathGroup() *group {
	g := &group{name: "math"}
	for _, k := range []kind{f32, f64} {
		for _, f := range approximate {
			args := slices.Repeat([]kind{k}, min(3, 1+strings.Count(f.call, ",")))
			g.real(strings.Replace(f.call, "(", k.suffix()+"(", 1), k, f.want, args...).within(pick(k == f32, f.float, f.double), 0)
		}
		g.addOscillating(k)
		g.addTakingApart(k)
	}
	for _, pair := range [][3]kind{{i32, i32, i32}, {u32, u32, u32}, {i32, u32, u32}, {u32, i32, u32}, {i64, i64, i64}, {long, long, long}, {i64, u64, u64}} {
		to := pair[2]
		less := func(r row) bool { return to.exact(r[0]).Cmp(to.exact(r[1])) < 0 }
		g.add("min(a, b)", to, func(r row) uint64 { return pick(less(r), r[0], r[1]) }, pair[:2]...)
		g.add("max(a, b)", to, func(r row) uint64 { return pick(less(r), r[1], r[0]) }, pair[:2]...)
	}
	for _, k := range []kind{i32, long, i64} {
		g.integer("abs(a)", k, func(a, _, _ int64) int64 { return max(a, -a) }, k).domain = func(r row) bool { return r[0] != k.top() }
	}
	return g
}

// addOscillating adds the functions whose error is bounded only in part of their range, or absolutely.
func (g *group) addOscillating(k kind) {
	f, absolute := k.suffix(), pick(k == f32, 2.2e-6, 5e-12)
	for call, want := range map[string]func(float64) float64{
		"j0%s(a)": math.J0, "j1%s(a)": math.J1, "y0%s(a)": math.Y0, "y1%s(a)": math.Y1,
		"jn%s(3, a)": func(a float64) float64 { return math.Jn(3, a) }, "yn%s(3, a)": func(a float64) float64 { return math.Yn(3, a) },
		"jn%s(-1, a)": func(float64) float64 { return nan },
	} {
		code := fmt.Sprintf(call, f)
		g.real(code, k, of1(want), k).within(12+goSlack, absolute).where(func(a, _, _ float64) bool {
			// A GPU's jn is NaN at 0, where it should be 0, and its yn of doubles is +Inf at -0, where it should be -Inf.
			quirk := call == "jn%s(3, a)" || code == "yn(3, a)" && math.Signbit(a)
			return a == 0 && !quirk || !(math.Abs(a) < 1e-8)
		})
	}
	g.real("lgamma"+f+"(a)", k, of1(func(a float64) float64 { y, _ := math.Lgamma(a); return pick(math.IsInf(a, 0), inf, y) }), k).
		within(6+goSlack, 1e-14).where(func(a, _, _ float64) bool { return !(a < 0 && a > -11) && !(math.Abs(a) < 1e-300) })
	g.real("tgamma"+f+"(a)", k, of1(math.Gamma), k).within(pick[uint64](k == f32, 5, 10+goSlack), 0).
		where(func(a, _, _ float64) bool { return k == f32 || !finite(a) || math.Abs(a) < 33 })
	for i, want := range []reference{sin, cos, sinpi, cospi} {
		code := fmt.Sprintf("%s r[2]; sincos%s(a, r, r + 1); return r[%d];", k.name, pick(i < 2, "", "pi"), i%2)
		g.real(code, k, want, k).within(2, 0)
	}
}

// addTakingApart adds the exact functions that have several types.
func (g *group) addTakingApart(k kind) {
	f := k.suffix()
	g.real("min(a, b)", k, skipNaN(fmin), k, k)
	g.real("max(a, b)", k, skipNaN(fmax), k, k)
	g.real("copysign(a, b)", k, of2(math.Copysign), k, k).where(func(_, b, _ float64) bool { return !math.IsNaN(b) })
	g.add("fma(a, b, c)", k, arithmetic("fma", k, big.ToNearestEven), k, k, k)
	g.real("nextafter(a, b)", k, of2(func(a, b float64) float64 {
		return pick(a == b, b, pick(k == f32, float64(math.Nextafter32(float32(a), float32(b))), math.Nextafter(a, b)))
	}), k, k)
	for _, name := range []string{"ldexp", "scalbn", "scalbln"} {
		g.real(name+"(a, b)", k, of2(func(a, b float64) float64 { return math.Ldexp(a, int(b)) }), k, i16)
	}
	g.real("pow(a, int(b))", k, of2(pow), k, i8).within(256, 0).where(func(a, _, _ float64) bool { return math.Abs(a) > 0.6 && math.Abs(a) < 1.9 })
	g.real("int e; return frexp(a, &e);", k, of1(func(a float64) float64 { m, _ := math.Frexp(a); return m }), k)
	g.real("int e; frexp(a, &e); return e;", i32, of1(func(a float64) float64 { _, e := math.Frexp(a); return float64(e) }), k)
	g.real("return modf(a, &a);", k, of1(func(a float64) float64 { return math.Copysign(pick(math.IsInf(a, 0), 0, a-math.Trunc(a)), a) }), k)
	g.real("int q; return remquo(a, b, &q);", k, of2(math.Remainder), k, k)
	g.real("ilogb(a)", i32, of1(func(a float64) float64 { return pick(math.IsNaN(a), -inf, math.Logb(a)) }), k)
	g.real(k.name+" p[] = {a, b, c}; return norm"+f+"(3, p);", k, func(a, b, c float64) float64 { return length(1, a, b, c) }, k, k, k).within(4, 0)
	for stem, to := range map[string]kind{"l": long, "ll": i64} {
		g.real(stem+"rint(a)", to, of1(math.RoundToEven), k)
		g.real(stem+"round(a)", to, of1(math.Round), k)
	}
	for name, test := range map[string]func(float64) bool{
		"isnan": math.IsNaN, "isinf": func(a float64) bool { return math.IsInf(a, 0) }, "isfinite": func(a float64) bool { return finite(a) },
	} {
		g.add("bool("+name+"(a))", boolean, func(r row) uint64 { return bit(test(k.float(r[0]))) }, k)
	}
	g.add("bool(signbit(a))", boolean, func(r row) uint64 { return bit(r[0] >= k.top()) }, k)
}

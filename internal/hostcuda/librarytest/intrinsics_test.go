package librarytest

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"slices"

	"github.com/kiln/kiln"
)

// arithmetic is the reference for an operation that is rounded once.
func arithmetic(op string, k kind, mode big.RoundingMode) func(row) uint64 {
	return func(r row) uint64 {
		switch op {
		case "sub":
			r = row{r[0], k.nearest(1), r[1] ^ k.top()}
		case "add":
			r = row{r[0], k.nearest(1), r[1]}
		case "rcp":
			r = row{k.nearest(1), r[0]}
		}
		a, b, c := k.float(r[0]), k.float(r[1]), k.float(r[2])
		x, y, z := k.exact(r[0]), k.exact(r[1]), k.exact(r[2])
		switch op {
		case "sqrt":
			if !finite(a) || a <= 0 {
				return k.nearest(math.Sqrt(a))
			}
			// The root may be off in its last bits, and the second precision removes that.
			return k.round(x.SetPrec(300).Sqrt(x).SetPrec(200), mode)
		case "div", "rcp":
			if !finite(a, b) || b == 0 {
				return k.nearest(a / b)
			}
			return k.round(x.SetPrec(300).Quo(x, y), mode)
		case "mul":
			if !finite(a, b) {
				return k.nearest(a * b)
			}
			return k.round(x.Mul(x, y), mode)
		}
		if !finite(a, b, c) {
			return k.nearest(math.FMA(a, b, c))
		}
		// The mode gives an exact zero its sign.
		x.Mul(x, y)
		if sum := new(big.Float).Add(x, z); sum.Sign() != 0 || x.Signbit() == z.Signbit() {
			return k.round(sum, mode)
		}
		return pick(mode == big.ToNegativeInf, k.top(), 0)
	}
}

func intrinsicsGroup() *group {
	g := &group{name: "intrinsics"}
	for suffix, mode := range modes {
		for letter, k := range map[string]kind{"f": f32, "d": f64} {
			for op, args := range map[string]string{"add": "a, b", "sub": "a, b", "mul": "a, b", "div": "a, b", "rcp": "a", "sqrt": "a"} {
				g.add(fmt.Sprintf("__%s%s_%s(%s)", letter, op, suffix, args), k, arithmetic(op, k, mode), slices.Repeat([]kind{k}, (len(args)+2)/3)...)
			}
			g.add(fmt.Sprintf("__fma%s_%s(a, b, c)", k.suffix(), suffix), k, arithmetic("fma", k, mode), k, k, k)
			for _, n := range []kind{i32, u32, i64, u64} {
				g.conversion(fmt.Sprintf("__%s2%s_%s(a)", k.stem, n.stem, suffix), n, k, mode)
				if k == f32 || n.bits == 64 || suffix == "rn" {
					g.conversion(fmt.Sprintf("__%s2%s_%s(a)", n.stem, k.stem, suffix), k, n, mode)
				}
			}
		}
		g.conversion("__double2float_"+suffix+"(a)", f32, f64, mode)
	}
	unfused := func(a, b, c float64) float64 { return float64(float32(a*b)) + c }
	g.real("__fmul_rn(a, b) + c", f32, unfused, f32, f32, f32)
	g.real("__fadd_rn(a * b, c)", f32, unfused, f32, f32, f32)
	g.real("__frsqrt_rn(a)", f32, of1(rsqrt), f32)
	g.real("__saturatef(a)", f32, of1(saturated), f32)

	same := func(r row) uint64 { return r[0] }
	g.add("__float_as_int(a)", i32, same, f32)
	g.add("__uint_as_float(a)", f32, same, u32)
	g.add("__double_as_longlong(a)", i64, same, f64)
	g.add("__longlong_as_double(a)", f64, same, i64)
	g.add("__hiloint2double(__double2loint(a), __double2hiint(a))", f64, func(r row) uint64 { return bits.RotateLeft64(r[0], 32) }, f64)
	g.addFast()
	g.addInteger()
	g.addPacked(2, i16, u16)
	g.addPacked(4, i8, u8)
	g.addDots(i32, i16, i8)
	g.addDots(u32, u16, u8)
	g.addPicks("max", func(a, b int64) int64 { return max(a, b) })
	g.addPicks("min", func(a, b int64) int64 { return min(a, b) })
	return g
}

func saturated(a float64) float64 { return pick(a > 0, min(a, 1), 0) }

func (g *group) addFast() {
	upTo := func(limit float64) func(a, _, _ float64) bool {
		return func(a, _, _ float64) bool { return !finite(a) || math.Abs(a) <= limit }
	}
	g.real("__expf(a)", f32, of1(math.Exp), f32).within(2+23, 0).where(upTo(20))
	g.real("__exp10f(a)", f32, of1(exp10), f32).within(2+29, 0).where(upTo(10))
	g.real("__logf(a)", f32, of1(math.Log), f32).within(3, 3.6e-7)
	g.real("__log2f(a)", f32, of1(math.Log2), f32).within(2, 2.4e-7)
	g.real("__log10f(a)", f32, of1(math.Log10), f32).within(3, 1.2e-7)
	g.real("__sinf(a)", f32, of1(math.Sin), f32).within(0, 4e-7).where(upTo(math.Pi))
	g.real("__cosf(a)", f32, of1(math.Cos), f32).within(0, 4.5e-7).where(upTo(math.Pi))
	g.real("__tanf(a)", f32, of1(math.Tan), f32).within(0, 3e-6).where(upTo(1))
	g.real("__powf(a, b)", f32, of2(func(a, b float64) float64 { return math.Exp2(b * math.Log2(a)) }), f32, f32).within(64, 0).
		where(func(a, b, _ float64) bool { return math.Abs(a) < 10 && math.Abs(a) > 0.1 && math.Abs(b) < 4 })
	g.real("__fdividef(a, b)", f32, of2(func(a, b float64) float64 { return a / pick(math.Abs(b) > 0x1p126, b*inf, b) }), f32, f32).within(2, 0).
		where(func(_, b, _ float64) bool { return b == 0 || !(math.Abs(b) < 0x1p-126) })
}

// fastMathGroup shows that the plain names are the fast intrinsics.
func fastMathGroup() *group {
	g := &group{name: "fast", options: []kiln.Option{kiln.FastMath()}}
	small := func(a, _, _ float64) bool { return math.Abs(a) < math.Pi }
	g.real("sinf(a)", f32, of1(math.Sin), f32).within(0, 4e-7).where(small)
	g.real("cos(a)", f32, of1(math.Cos), f32).within(0, 4.5e-7).where(small)
	g.real("powf(a, 2.7f)", f32, of1(func(a float64) float64 { return math.Pow(a, float64(float32(2.7))) }), f32).within(0, 2e-5).
		// A GPU flushes a negative subnormal to -0, whose power is 0 and not NaN.
		where(func(a, _, _ float64) bool { return small(a, 0, 0) && !(a < 0 && a > -0x1p-126) })
	g.real("powf(a, b)", f32, of1(func(float64) float64 { return nan }), f32, f32).where(func(a, _, _ float64) bool { return a < -1 })
	return g
}

func (g *group) addInteger() {
	high := func(k kind) func(row) uint64 {
		return func(r row) uint64 {
			x := k.exact(r[0])
			return k.round(x.SetMantExp(x.Mul(x, k.exact(r[1])), -k.bits), big.ToNegativeInf)
		}
	}
	g.add("__mulhi(a, b)", i32, high(i32), i32, i32)
	g.add("__umulhi(a, b)", u32, high(u32), u32, u32)
	g.add("__mul64hi(a, b)", i64, high(i64), i64, i64)
	g.add("__umul64hi(a, b)", u64, high(u64), u64, u64)
	for ll, k := range map[string]kind{"": u32, "ll": u64} {
		g.add("int(__popc"+ll+"(a))", i32, func(r row) uint64 { return uint64(bits.OnesCount64(r[0])) }, k)
		g.add("int(__clz"+ll+"(a))", i32, func(r row) uint64 { return uint64(k.bits - bits.Len64(r[0])) }, k)
		g.add("int(__ffs"+ll+"(a))", i32, func(r row) uint64 { return uint64(bits.Len64(r[0] & -r[0])) }, k)
		g.add("__brev"+ll+"(a)", k, func(r row) uint64 { return bits.Reverse64(r[0]) >> (64 - k.bits) }, k)
	}
	for u, k := range map[string]kind{"": i32, "u": u32} {
		narrow := kind{bits: 24, signed: k.signed}
		g.add("__"+u+"mul24(a, b)", k, func(r row) uint64 { return uint64(narrow.integer(r[0]) * narrow.integer(r[1])) }, k, k)
		g.integer("__"+u+"hadd(a, b)", k, func(a, b, _ int64) int64 { return (a + b) >> 1 }, k, k)
		g.integer("__"+u+"rhadd(a, b)", k, func(a, b, _ int64) int64 { return (a + b + 1) >> 1 }, k, k)
		g.integer("__"+u+"sad(a, b, c)", u32, func(a, b, c int64) int64 { return max(a-b, b-a) + c }, k, k, u32)
	}
	for name, want := range map[string]func(both, c uint64) uint64{
		"__funnelshift_l":  func(both, c uint64) uint64 { return both << (c % 32) >> 32 },
		"__funnelshift_lc": func(both, c uint64) uint64 { return both << min(c, 32) >> 32 },
		"__funnelshift_r":  func(both, c uint64) uint64 { return both >> (c % 32) },
		"__funnelshift_rc": func(both, c uint64) uint64 { return both >> min(c, 32) },
		"__byte_perm": func(both, c uint64) (word uint64) {
			for i := range 4 {
				word |= both >> (c >> (4 * i) % 8 * 8) % 256 << (8 * i)
			}
			return word
		},
	} {
		g.add(name+"(a, b, c)", u32, func(r row) uint64 { return want(r[1]<<32|r[0], r[2]) }, u32, u32, u32)
	}
	g.integer("__fns(a, b % 32, c % 8)", u32, func(mask, base, offset int64) int64 {
		base, offset = base%32, offset%8
		var found []int64
		for i := range int64(32) {
			if mask>>i&1 == 1 && (i == base || offset*(i-base) > 0) {
				found = append(found, i)
			}
		}
		if i := int(pick(offset < 0, int64(len(found))+offset, max(offset-1, 0))); i >= 0 && i < len(found) {
			return found[i]
		}
		return -1
	}, u32, u32, i8)
}

// elementwise applies f to the elements of words.
func elementwise(k kind, f func(a, b, c int64) int64) func(row) uint64 {
	return func(r row) (word uint64) {
		for shift := 0; shift < 32; shift += k.bits {
			word |= uint64(f(k.integer(r[0]>>shift), k.integer(r[1]>>shift), k.integer(r[2]>>shift))) & k.mask() << shift
		}
		return word
	}
}

func (g *group) addPacked(n int, signed, unsigned kind) {
	add := func(name, args string, k kind, f func(a, b int64) int64) {
		g.add(fmt.Sprintf("__v%s%d(%s)", name, n, args), u32, elementwise(k, func(a, b, _ int64) int64 { return f(a, b) }), u32, u32)
	}
	limited := func(k kind, x int64) int64 { return int64(k.nearest(float64(x))) }
	compare := func(name string, k kind, test func(a, b int64) bool) {
		add("cmp"+name, "a, b", k, func(a, b int64) int64 { return -int64(bit(test(a, b))) })
		add("set"+name, "a, b", k, func(a, b int64) int64 { return int64(bit(test(a, b))) })
	}
	add("add", "a, b", unsigned, func(a, b int64) int64 { return a + b })
	add("sub", "a, b", unsigned, func(a, b int64) int64 { return a - b })
	add("haddu", "a, b", unsigned, func(a, b int64) int64 { return (a + b) / 2 })
	add("abs", "a", signed, func(a, _ int64) int64 { return max(a, -a) })
	add("neg", "a", signed, func(a, _ int64) int64 { return -a })
	add("absss", "a", signed, func(a, _ int64) int64 { return limited(signed, max(a, -a)) })
	add("negss", "a", signed, func(a, _ int64) int64 { return limited(signed, -a) })
	compare("eq", unsigned, func(a, b int64) bool { return a == b })
	compare("ne", unsigned, func(a, b int64) bool { return a != b })
	for s, k := range map[string]kind{"s": signed, "u": unsigned} {
		add("add"+s+"s", "a, b", k, func(a, b int64) int64 { return limited(k, a+b) })
		add("sub"+s+"s", "a, b", k, func(a, b int64) int64 { return limited(k, a-b) })
		add("avg"+s, "a, b", k, func(a, b int64) int64 { return int64(math.Round(float64(a+b) / 2)) })
		add("absdiff"+s, "a, b", k, func(a, b int64) int64 { return max(a-b, b-a) })
		add("max"+s, "a, b", k, func(a, b int64) int64 { return max(a, b) })
		add("min"+s, "a, b", k, func(a, b int64) int64 { return min(a, b) })
		compare("lt"+s, k, func(a, b int64) bool { return a < b })
		compare("le"+s, k, func(a, b int64) bool { return a <= b })
		compare("gt"+s, k, func(a, b int64) bool { return a > b })
		compare("ge"+s, k, func(a, b int64) bool { return a >= b })
		g.add(fmt.Sprintf("__vsad%s%d(a, b)", s, n), u32, func(r row) (sum uint64) {
			elementwise(k, func(a, b, _ int64) int64 { sum += uint64(max(a-b, b-a)); return 0 })(r)
			return sum
		}, u32, u32)
	}
}

func (g *group) addDots(word, half, quarter kind) {
	dot := func(name string, k kind, first int) {
		want := func(r row) uint64 {
			for i := range 32 / k.bits {
				r[2] += uint64(k.integer(r[0]>>(i*k.bits)) * quarter.integer(r[1]>>(8*(first+i))))
			}
			return r[2]
		}
		g.add(name+"(a, b, c)", word, want, word, word, word)
		g.add(fmt.Sprintf("%s(from<%s%d>(a), from<%s4>(b), c)", name, k.stem, 32/k.bits, quarter.stem), word, want, word, word, word)
	}
	dot("__dp4a", quarter, 0)
	dot("__dp2a_lo", half, 0)
	dot("__dp2a_hi", half, 2)
}

func (g *group) addPicks(m string, choose func(a, b int64) int64) {
	for name, k := range map[string]kind{"s32": i32, "u32": u32, "s16x2": i16, "u16x2": u16} {
		word := pick(k == i32, i32, u32)
		add := func(code string, f func(a, b, c int64) int64) {
			g.add(fmt.Sprintf(code, m, name), word, elementwise(k, f), word, word, word)
		}
		three := func(a, b, c int64) int64 { return choose(choose(a, b), c) }
		sum := func(a, b, c int64) int64 { return choose(k.integer(uint64(a+b)), c) }
		add("__vi%s3_%s(a, b, c)", three)
		add("__viadd%s_%s(a, b, c)", sum)
		first := func(a, b, _ int64) int64 { return int64(bit(choose(a, b) == a)) }
		if k.bits == 32 {
			add("bool p; __vib%s_%s(a, b, &p); return decltype(a)(p);", first)
		} else {
			add("bool p, q; __vib%s_%s(a, b, &p, &q); return p * 65536u + q;", first)
		}
		if k.signed {
			add("__vi%s_%s_relu(a, b)", func(a, b, _ int64) int64 { return max(choose(a, b), 0) })
			add("__vi%s3_%s_relu(a, b, c)", func(a, b, c int64) int64 { return max(three(a, b, c), 0) })
			add("__viadd%s_%s_relu(a, b, c)", func(a, b, c int64) int64 { return max(sum(a, b, c), 0) })
		}
	}
}

package librarytest

import (
	"fmt"
	"math"
	"math/big"
	"math/cmplx"
	"strings"

	"github.com/x448/float16"
)

func narrowGroup() *group {
	g := &group{name: "narrow", prelude: "#include <cuda_fp8.h>\n#include <cuComplex.h>\n"}
	g.add("__half2float(a)", f32, func(r row) uint64 { return uint64(math.Float32bits(float16.Frombits(uint16(r[0])).Float32())) }, f16).exhaustive = true
	// These are floats at a tie between two halves, and on either side of it.
	for _, step := range []int{-1, 0, 1} {
		g.add(fmt.Sprintf("__float2half(from<float>((unsigned(a) << 12) + %#x))", 0x33000000+step), f16, func(r row) uint64 {
			return uint64(float16.Fromfloat32(math.Float32frombits(uint32(r[0]<<12) + uint32(0x33000000+step))))
		}, u16).exhaustive = true
	}
	for _, k := range []kind{f16, bf16} {
		g.conversion("__double2"+k.stem+"(a)", k, f64, big.ToNearestEven)
		g.conversion("__"+k.stem+"2char_rz(a)", i8, k, big.ToZero)
		for _, other := range []kind{f32, f64, i16, u32, long, u64, pick(k == f16, bf16, f16)} {
			g.conversion(k.name+"(a)", k, other, big.ToNearestEven)
			g.conversion("("+other.name+")a", other, k, pick(other.real(), big.ToNearestEven, big.ToZero))
		}
	}
	g.addFP8(e4m3, 448)
	g.addFP8(e5m2, 57344)
	for _, f := range g.functions {
		f.onHost = true
	}
	for _, k := range []kind{f16, bf16} {
		g.addNarrowConversions(k)
		g.addNarrowArithmetic(k)
		g.addNarrowComparisons(k)
	}
	g.addComplex(f32, "cuFloatComplex")
	g.addComplex(f64, "cuDoubleComplex")
	return g
}

func (g *group) addNarrowConversions(k kind) {
	for suffix, mode := range modes {
		g.conversion("__float2"+k.stem+"_"+suffix+"(a)", k, f32, mode).onHost = true
		for _, n := range []kind{i16, u16, i32, u32, i64, u64} {
			g.conversion(fmt.Sprintf("__%s2%s_%s(a)", n.stem, k.stem, suffix), k, n, mode).onHost = k == f16 || suffix == "rn"
			g.conversion(fmt.Sprintf("__%s2%s_%s(a)", k.stem, n.stem, suffix), n, k, mode).onHost = suffix == "rz"
		}
	}
	// Each of these gives a, when p is {a, b} and q is {b, a}.
	for _, code := range []string{
		"__low2@(p)", "__high2@(q)", "__lowhigh2highlow(p).y", "__lows2@2(q, p).y", "__highs2@2(q, p).x", "__low2@2(p).y", "__high2@2(q).x",
		"__@2@2(a).y", "__float2@2_rn(__low2float(p)).y", "__floats2@2_rn(0, __high2float(q)).y", "__float22@2_rn(__@22float2(p)).x",
		"__short_as_@(__@_as_short(a))", "__ushort_as_@(__@_as_ushort(a))",
	} {
		code = "auto p = make_@2(a, b), q = __halves2@2(b, a); return " + code + ";"
		g.add(strings.ReplaceAll(code, "@", k.stem), k, func(r row) uint64 { return r[0] }, k, k).onHost = true
	}
}

// paired adds a function's form for pairs, whose arguments are in their high parts.
func (g *group) paired(f *function, code string) *function {
	k := f.args[0]
	code = "auto x = make_@2(b, a), y = make_@2(c, b), z = make_@2(a, c); return " + code + ";"
	return g.add(strings.ReplaceAll(code, "@", k.stem), f.result, f.want, k, k, k).within(f.ulps, 0)
}

func (g *group) addNarrowArithmetic(k kind) {
	after := func(first func(row) uint64, then func(float64) float64) func(row) uint64 {
		return func(r row) uint64 { return k.nearest(then(k.float(first(r)))) }
	}
	for op, sign := range map[string]string{"add": "+", "sub": "-", "mul": "*"} {
		want := arithmetic(op, k, big.ToNearestEven)
		g.paired(g.add("a "+sign+" b", k, want, k, k), "(x "+sign+"= y).y")
		g.paired(g.add("__h"+op+"_rn(a, b)", k, want, k, k), "__h"+op+"2_rn(x, y).y")
		g.paired(g.add("__h"+op+"_sat(a, b)", k, after(want, saturated), k, k), "__h"+op+"2_sat(x, y).y")
	}
	g.paired(g.add("a / b", k, arithmetic("div", k, big.ToNearestEven), k, k).within(bit(k == bf16), 0), "(x / y).y")
	fma := arithmetic("fma", k, big.ToNearestEven)
	g.paired(g.add("__hfma(a, b, c)", k, fma, k, k, k), "__hfma2(x, y, z).y")
	g.paired(g.add("__hfma_sat(a, b, c)", k, after(fma, saturated), k, k, k), "__hfma2_sat(x, y, z).y")
	g.paired(g.add("__hfma_relu(a, b, c)", k, after(fma, func(a float64) float64 { return max(a, 0) }), k, k, k), "__hfma2_relu(x, y, z).y")
	g.paired(&function{result: k, args: []kind{k}, want: func(r row) uint64 {
		return fma(row{r[0] ^ k.top(), r[1], fma(row{r[1], r[2], r[0]})})
	}}, "__hcmadd(x, y, z).x")
	g.paired(g.real("return a++, a;", k, of1(func(a float64) float64 { return a + 1 }), k), "(++x).y")
	g.paired(g.real("-a", k, of1(func(a float64) float64 { return -a }), k), "(-x).y")
	g.paired(g.real("__habs(a)", k, of1(math.Abs), k), "__habs2(x).y")
	for name, f := range map[string]func(a, b float64) float64{"__hmin": fmin, "__hmax": fmax} {
		g.paired(g.real(name+"(a, b)", k, skipNaN(f), k, k), name+"2(x, y).y")
		g.paired(g.real(name+"_nan(a, b)", k, of2(f), k, k), name+"2_nan(x, y).y")
	}
	for ulps, functions := range []map[string]func(float64) float64{
		{"trunc": math.Trunc, "ceil": math.Ceil, "floor": math.Floor, "rint": math.RoundToEven},
		{
			"sqrt": math.Sqrt, "rsqrt": rsqrt, "rcp": func(a float64) float64 { return 1 / a }, "log": math.Log, "log2": math.Log2, "log10": math.Log10,
			"exp": math.Exp, "exp2": math.Exp2, "exp10": exp10, "sin": math.Sin, "cos": math.Cos,
		},
	} {
		for name, f := range functions {
			g.paired(g.real("h"+name+"(a)", k, of1(f), k).within(uint64(ulps), 0), "h2"+name+"(x).y")
		}
	}
}

func (g *group) addNarrowComparisons(k kind) {
	for name, test := range map[string]func(a, b float64) bool{
		"eq ==": func(a, b float64) bool { return a == b }, "ne !=": func(a, b float64) bool { return a != b },
		"lt <": func(a, b float64) bool { return a < b }, "le <=": func(a, b float64) bool { return a <= b },
		"gt >": func(a, b float64) bool { return a > b }, "ge >=": func(a, b float64) bool { return a >= b },
	} {
		name, operator, _ := strings.Cut(name, " ")
		g.add("a "+operator+" b", boolean, func(r row) uint64 { return bit(test(k.float(r[0]), k.float(r[1]))) }, k, k)
		for _, u := range []string{"", "u"} {
			holds := func(v, w uint64) uint64 {
				a, b := k.float(v), k.float(w)
				return bit(pick(math.IsNaN(a) || math.IsNaN(b), u == "u", test(a, b)))
			}
			f := g.add("__h"+name+u+"(a, b)", boolean, func(r row) uint64 { return holds(r[0], r[1]) }, k, k)
			// One word has the three forms for pairs.
			all := g.paired(f, strings.ReplaceAll("from<unsigned>(to<decltype(x)>::bits(__h#2(x, y))) + 2 * __h#2_mask(x, y) + __hb#2(x, y)", "#", name+u))
			all.result, all.want = u32, func(r row) uint64 {
				low, high := holds(r[1], r[2]), holds(r[0], r[1])
				return (k.nearest(1)+2*0xffff)*(low+high<<16) + low&high
			}
		}
	}
	g.add("__hisnan(a)", boolean, func(r row) uint64 { return bit(math.IsNaN(k.float(r[0]))) }, k)
	g.real("__hisinf(a)", i32, of1(func(a float64) float64 { return pick(math.IsInf(a, 0), math.Copysign(1, a), 0) }), k)
	g.add("bool(a)", boolean, func(r row) uint64 { return bit(k.float(r[0]) != 0) }, k)
}

func (g *group) addFP8(k kind, largest float64) {
	limited := func(a, _, _ float64) float64 { return max(-largest, min(a, largest)) }
	for _, other := range []kind{f32, f64, f16, bf16, i32} {
		g.real(k.name+"(a)", k, limited, other)
		g.conversion(other.name+"(a)", other, k, pick(other.real(), big.ToNearestEven, big.ToZero))
	}
	g.conversion("(unsigned char)a", u8, k, big.ToZero)
	g.conversion("(long long)a", i64, k, big.ToZero)
	for _, from := range []kind{f32, f64} {
		g.conversion(fmt.Sprintf("from<%s>(__nv_cvt_%s_to_fp8(a, __NV_NOSAT, __NV_%s))", k.name, from.stem, k.stem), k, from, big.ToNearestEven)
	}
	rounded := func(a, _, _ float64) float64 { return k.float(k.nearest(limited(a, 0, 0))) }
	g.real("float2("+strings.Replace(k.name, "8", "8x2", 1)+"(make_float2(b, a))).y", f32, rounded, f32, f32)
	g.real("float4("+strings.Replace(k.name, "8", "8x4", 1)+"(make_float4(b, b, a, b))).z", f32, rounded, f32, f32)
}

func (g *group) addComplex(k kind, name string) {
	for call, want := range map[string]func(p, q complex128) complex128{
		"cuCadd@(p, q)": func(p, q complex128) complex128 { return p + q }, "cuCsub@(p, q)": func(p, q complex128) complex128 { return p - q },
		"cuCmul@(p, q)": func(p, q complex128) complex128 { return p * q }, "cuCdiv@(p, q)": func(p, q complex128) complex128 { return p / q },
		"cuCfma@(p, q, cuConj@(p))":        func(p, q complex128) complex128 { return p*q + cmplx.Conj(p) },
		"make_" + name + "(cuCabs@(p), 0)": func(p, _ complex128) complex128 { return complex(cmplx.Abs(p), 0) },
	} {
		code := fmt.Sprintf("%s p = {a, b}, q = {c, 1}, r = %s; return cuCreal@(r) + 2 * cuCimag@(r);", name, call)
		g.real(strings.ReplaceAll(code, "@", k.suffix()), k, func(a, b, c float64) float64 {
			r := want(complex(a, b), complex(c, 1))
			return real(r) + 2*imag(r)
		}, k, k, k).within(0, pick(k == f32, 1e-4, 1e-13)).where(func(a, b, c float64) bool { return length(1, a, b, c) < 8 })
	}
}

package gmath

import "github.com/kiln/kiln/internal/prim"

// Each polynomial here and in fit_special.go was fitted in 320-bit arithmetic, by least squares at Chebyshev
// nodes, reweighted toward the least maximum error (Lawson's method). Its coefficients were then rounded one
// at a time from the constant term up, and the rest fitted again after each. The error is the worst at the
// nodes, relative to the polynomial or to the function it is weighted for: in float32, then in float64.

// expTail is (e^x - 1 - x)/x² for |x| ≤ 0.347, weighted for e^x - 1. Error: 2^-26.1, 2^-61.5.
func expTail[F Float](x F) F {
	if prim.SizeOf[F]() == 4 {
		p := prim.FMA(0.0013864287, x, 0.008366556)
		p = prim.FMA(p, x, 0.041667506)
		p = prim.FMA(p, x, 0.16666543)
		return prim.FMA(p, x, 0.49999997)
	}
	p := prim.FMA(2.088943743075124e-09, x, 2.510920362808837e-08)
	p = prim.FMA(p, x, 2.755735310285679e-07)
	p = prim.FMA(p, x, 2.7557243734711303e-06)
	p = prim.FMA(p, x, 2.480158723731057e-05)
	p = prim.FMA(p, x, 0.00019841269886601166)
	p = prim.FMA(p, x, 0.0013888888888923877)
	p = prim.FMA(p, x, 0.008333333333321436)
	p = prim.FMA(p, x, 0.04166666666666661)
	p = prim.FMA(p, x, 0.16666666666666677)
	return prim.FMA(p, x, 0.5)
}

// logTail32 is (ln(1+x) - x)/x² for x from √½ - 1 to √2 - 1, weighted for ln(1+x). Error: 2^-27.8.
func logTail32(x float32) float32 {
	p := prim.FMA(-0.07623542, x, 0.12909186)
	p = prim.FMA(p, x, -0.13244765)
	p = prim.FMA(p, x, 0.14181152)
	p = prim.FMA(p, x, -0.16608754)
	p = prim.FMA(p, x, 0.20002002)
	p = prim.FMA(p, x, -0.250016)
	p = prim.FMA(p, x, 0.33333325)
	return prim.FMA(p, x, -0.49999988)
}

// atanhTail is (2 atanh(s) - 2s - ⅔s³)/s⁵ for x = s² ≤ 0.0295, weighted for 2 atanh(s). Error: 2^-36.8,
// 2^-66.2.
func atanhTail[F Float](x F) F {
	if prim.SizeOf[F]() == 4 {
		p := prim.FMA(0.23420148, x, 0.28547078)
		return prim.FMA(p, x, 0.40000153)
	}
	p := prim.FMA(0.13200108824888643, x, 0.13256414708733286)
	p = prim.FMA(p, x, 0.15386774475233075)
	p = prim.FMA(p, x, 0.18181783997816245)
	p = prim.FMA(p, x, 0.2222222252412506)
	p = prim.FMA(p, x, 0.2857142857007599)
	return prim.FMA(p, x, 0.40000000000002306)
}

// sinTail is (sin(r) - r)/r³ for x = r² ≤ 0.63, weighted for sin(r). Error: 2^-27.8, 2^-57.7.
func sinTail[F Float](x F) F {
	if prim.SizeOf[F]() == 4 {
		p := prim.FMA(-0.00019508041, x, 0.008332107)
		return prim.FMA(p, x, -0.16666654)
	}
	p := prim.FMA(1.5892991278704016e-10, x, -2.5050693586546158e-08)
	p = prim.FMA(p, x, 2.7557313288265033e-06)
	p = prim.FMA(p, x, -0.00019841269828675112)
	p = prim.FMA(p, x, 0.008333333333321051)
	return prim.FMA(p, x, -0.16666666666666627)
}

// cosTail is (cos(r) - 1)/r² for x = r² ≤ 0.63, weighted for cos(r). Error: 2^-32.7, 2^-63.7.
func cosTail[F Float](x F) F {
	if prim.SizeOf[F]() == 4 {
		p := prim.FMA(2.443007e-05, x, -0.0013887298)
		p = prim.FMA(p, x, 0.041666646)
		return prim.FMA(p, x, -0.5)
	}
	p := prim.FMA(-1.1355949099716507e-11, x, 2.0875651041896646e-09)
	p = prim.FMA(p, x, -2.7557313813829774e-07)
	p = prim.FMA(p, x, 2.480158728758738e-05)
	p = prim.FMA(p, x, -0.0013888888888871026)
	p = prim.FMA(p, x, 0.04166666666666658)
	return prim.FMA(p, x, -0.5)
}

// asinTail is (asin(s) - s)/s³ for x = s² ≤ ¼, weighted for asin(s). Error: 2^-27.6, 2^-55.9.
func asinTail[F Float](x F) F {
	if prim.SizeOf[F]() == 4 {
		p := prim.FMA(0.042157013, x, 0.024185503)
		p = prim.FMA(p, x, 0.04546902)
		p = prim.FMA(p, x, 0.0749531)
		return prim.FMA(p, x, 0.16666752)
	}
	p := prim.FMA(0.03190363665039373, x, -0.016211609372519913)
	p = prim.FMA(p, x, 0.019520203617302685)
	p = prim.FMA(p, x, 0.00653090889322501)
	p = prim.FMA(p, x, 0.012168540688560998)
	p = prim.FMA(p, x, 0.013885335533288976)
	p = prim.FMA(p, x, 0.0173596949971751)
	p = prim.FMA(p, x, 0.02237175865864829)
	p = prim.FMA(p, x, 0.03038195911425886)
	p = prim.FMA(p, x, 0.0446428568287727)
	p = prim.FMA(p, x, 0.075000000003367)
	return prim.FMA(p, x, 0.16666666666665408)
}

// atanTail is (atan(q) - q)/q³ for x = q² ≤ 1, weighted for atan(q). Error: 2^-25.8, 2^-57.6.
func atanTail[F Float](x F) F {
	if prim.SizeOf[F]() == 4 {
		p := prim.FMA(0.002919844, x, -0.016364552)
		p = prim.FMA(p, x, 0.043206424)
		p = prim.FMA(p, x, -0.07551761)
		p = prim.FMA(p, x, 0.106657974)
		p = prim.FMA(p, x, -0.14211005)
		p = prim.FMA(p, x, 0.19993767)
		return prim.FMA(p, x, -0.33333153)
	}
	p := prim.FMA(1.318882954033607e-05, x, -0.0001517992025318902)
	p = prim.FMA(p, x, 0.0008296532419272086)
	p = prim.FMA(p, x, -0.0028801961338743745)
	p = prim.FMA(p, x, 0.007187332675286838)
	p = prim.FMA(p, x, -0.013887609200923176)
	p = prim.FMA(p, x, 0.021971099960362124)
	p = prim.FMA(p, x, -0.0298926568143137)
	p = prim.FMA(p, x, 0.0366348379359265)
	p = prim.FMA(p, x, -0.042188312718323656)
	p = prim.FMA(p, x, 0.04722189342432337)
	p = prim.FMA(p, x, -0.05253479333721722)
	p = prim.FMA(p, x, 0.05880518983068889)
	p = prim.FMA(p, x, -0.06666402568800259)
	p = prim.FMA(p, x, 0.07692279656548609)
	p = prim.FMA(p, x, -0.09090906987302466)
	p = prim.FMA(p, x, 0.11111111006139009)
	p = prim.FMA(p, x, -0.14285714282545067)
	p = prim.FMA(p, x, 0.19999999999950946)
	return prim.FMA(p, x, -0.33333333333333065)
}

// tanhTail32 is (tanh(a) - a)/a³ for x = a² ≤ 1.266, weighted for tanh(a). Error: 2^-25.4.
func tanhTail32(x float32) float32 {
	p := prim.FMA(-0.00026076537, x, 0.0019474438)
	p = prim.FMA(p, x, -0.0074450583)
	p = prim.FMA(p, x, 0.021138253)
	p = prim.FMA(p, x, -0.053757645)
	p = prim.FMA(p, x, 0.13330384)
	return prim.FMA(p, x, -0.3333319)
}

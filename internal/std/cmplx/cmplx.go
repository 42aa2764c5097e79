// Package cmplx is what a kernel gets when it imports "math/cmplx". It lacks Cot and the inverse
// trigonometric and hyperbolic functions.
package cmplx

import "github.com/kiln/kiln/gpu/gmath"

// Inf has +Inf for both parts.
func Inf() complex128 { return complex(gmath.Inf[float64](1), gmath.Inf[float64](1)) }

// NaN has NaN for both parts.
func NaN() complex128 { return complex(gmath.NaN[float64](), gmath.NaN[float64]()) }

// IsInf reports whether a part is infinite.
func IsInf(x complex128) bool { return gmath.IsInf(real(x)) || gmath.IsInf(imag(x)) }

// IsNaN reports whether a part is NaN and neither is infinite.
func IsNaN(x complex128) bool { return gmath.IsNaN(real(x)+imag(x)) && !IsInf(x) }

// Conj negates the imaginary part.
func Conj(x complex128) complex128 { return complex(real(x), -imag(x)) }

// Abs is the distance from 0.
func Abs(x complex128) float64 { return gmath.Hypot(real(x), imag(x)) }

// Phase is the angle, from -π to π.
func Phase(x complex128) float64 { return gmath.Atan2(imag(x), real(x)) }

// Polar returns Abs and Phase.
func Polar(x complex128) (r, theta float64) { return Abs(x), Phase(x) }

// Rect is the inverse of Polar.
func Rect(r, theta float64) complex128 {
	sin, cos := gmath.Sincos(theta)
	return complex(r*cos, r*sin)
}

// Log is the natural logarithm.
func Log(x complex128) complex128 { return complex(gmath.Log(Abs(x)), Phase(x)) }

// Log10 is the decimal logarithm.
func Log10(x complex128) complex128 {
	const log10E = 0.434294481903251827651128918916605
	return complex(gmath.Log10(Abs(x)), Phase(x)*log10E)
}

// Exp is e^x.
func Exp(x complex128) complex128 {
	re, im := real(x), imag(x)
	r := gmath.Exp(re)
	switch {
	case im == 0:
		return complex(r, im)
	case gmath.IsPosInf(re) && !gmath.IsFinite(im):
		return complex(re, gmath.NaN[float64]())
	case gmath.IsNegInf(re) && !gmath.IsFinite(im):
		return complex(0, gmath.Copysign(0, im))
	}
	return Rect(r, im)
}

// Pow is x^y. For an x of 0 it is 1, 0 or infinite, as the real part of y is zero, positive or negative.
func Pow(x, y complex128) complex128 {
	re, im := real(y), imag(y)
	if x == 0 {
		switch {
		case IsNaN(y) || gmath.IsNaN(re):
			return NaN()
		case re < 0 && im != 0:
			return Inf()
		}
		return complex(gmath.Pow(0, re), 0)
	}
	r, theta := Polar(x)
	size, angle := gmath.Pow(r, re), re*theta
	if im != 0 {
		size *= gmath.Exp(-im * theta)
		angle += im * gmath.Log(r)
	}
	return Rect(size, angle)
}

// Sqrt is the root whose real part is not negative. Its imaginary part has the sign of that of x.
func Sqrt(x complex128) complex128 {
	re, im := real(x), imag(x)
	switch {
	case x == 0:
		return complex(0, im)
	case gmath.IsInf(im):
		return complex(gmath.Abs(im), im)
	case im == 0 && gmath.IsNaN(re):
		return x
	}
	// The larger part is √((|re| + |x|)/2), scaled here away from overflow and underflow.
	unit := 0.5
	if max(gmath.Abs(re), gmath.Abs(im)) < 1 {
		unit = 0x1p30
	}
	a, b := gmath.Abs(re)*unit*unit, im*unit*unit
	larger := gmath.Sqrt(0.5*(a+gmath.Hypot(a, b))) / unit
	smaller := im / (2 * larger)
	if re < 0 {
		return complex(gmath.Abs(smaller), gmath.Copysign(larger, im))
	}
	return complex(larger, smaller)
}

// Sinh is the hyperbolic sine.
func Sinh(x complex128) complex128 {
	re, im := real(x), imag(x)
	if !gmath.IsFinite(im) && (re == 0 || gmath.IsInf(re)) {
		return complex(re, gmath.NaN[float64]())
	}
	sin, cos := gmath.Sincos(im)
	return complex(cos*gmath.Sinh(re), times(sin, gmath.Cosh(re)))
}

// Cosh is the hyperbolic cosine.
func Cosh(x complex128) complex128 {
	re, im := real(x), imag(x)
	if !gmath.IsFinite(im) && gmath.IsInf(re) {
		return complex(gmath.Abs(re), gmath.NaN[float64]())
	}
	sin, cos := gmath.Sincos(im)
	return complex(cos*gmath.Cosh(re), times(sin, gmath.Sinh(re)))
}

// Tanh is the hyperbolic tangent.
func Tanh(x complex128) complex128 {
	re, im := real(x), imag(x)
	if gmath.IsInf(re) && !gmath.IsFinite(im) {
		return complex(gmath.Sign(re), gmath.Copysign(0, im))
	}
	// This is (sinh cosh + i sin cos)/(sinh² + cos²), which does not cancel near the poles, divided through
	// by cosh², which keeps it finite.
	sin, cos := gmath.Sincos(im)
	tanh, sech := gmath.Tanh(re), 1/gmath.Cosh(re)
	d := tanh*tanh + gmath.Square(cos*sech)
	if im == 0 {
		return complex(tanh, im)
	}
	return complex(tanh/d, sin*cos*sech*sech/d)
}

// Sin is the sine.
func Sin(x complex128) complex128 { return swap(Sinh(swap(x))) }

// Cos is the cosine.
func Cos(x complex128) complex128 { return Conj(Cosh(swap(x))) }

// Tan is the tangent.
func Tan(x complex128) complex128 { return swap(Tanh(swap(x))) }

func swap(x complex128) complex128 { return complex(imag(x), real(x)) }

// times is x*y, in which a zero wins over an infinity or a NaN.
func times(x, y float64) float64 {
	if x == 0 || y == 0 {
		return gmath.Copysign(0, x) * gmath.Copysign(0, y)
	}
	return x * y
}

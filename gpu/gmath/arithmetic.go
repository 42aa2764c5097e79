package gmath

import "github.com/kiln/kiln/internal/prim"

// Floor rounds down.
func Floor[F Float](x F) F { return prim.Floor(x) }

// Ceil rounds up.
func Ceil[F Float](x F) F { return prim.Ceil(x) }

// Trunc rounds toward zero.
func Trunc[F Float](x F) F { return prim.Trunc(x) }

// Rint rounds to the nearest integer, and halves to even.
func Rint[F Float](x F) F { return prim.Rint(x) }

// Round rounds to the nearest integer, and halves away from zero.
func Round[F Float](x F) F {
	// Adding ½ itself would carry the number just below it up to 1.
	return prim.Trunc(rounded(x) + Copysign(pick[F](0.5-0x1p-25, 0.5-0x1p-54), x))
}

// Modf splits x into a whole number and a fraction, both of its sign. The fraction of an infinity is NaN.
func Modf[F Float](x F) (whole, fraction F) {
	whole = prim.Trunc(x)
	return whole, Copysign(rounded(x)-whole, x)
}

// Sign returns -1, 0 or 1, or NaN for NaN.
func Sign[T Number](x T) T {
	one := T(1)
	switch {
	case x > 0:
		return one
	case x < 0:
		return -one
	case x == 0:
		return 0
	}
	return x
}

// Clip keeps x from low to high. A NaN wins, and high wins over a greater low.
func Clip[T Number](x, low, high T) T { return min(max(x, low), high) }

// Maximum returns the greater of x and y. A NaN wins.
func Maximum[T Number](x, y T) T { return max(x, y) }

// Minimum returns the lesser of x and y. A NaN wins.
func Minimum[T Number](x, y T) T { return min(x, y) }

// Fmax returns the greater of x and y. A NaN loses.
func Fmax[T Number](x, y T) T { return max(orElse(x, y), orElse(y, x)) }

// Fmin returns the lesser of x and y. A NaN loses.
func Fmin[T Number](x, y T) T { return min(orElse(x, y), orElse(y, x)) }

// orElse is x, unless that is NaN.
func orElse[T Number](x, y T) T {
	if x != x {
		return y
	}
	return x
}

// Fmod returns the exact remainder of x/y that has the sign of x, like math.Mod.
func Fmod[F Float](x, y F) F {
	a, b := prim.Abs(x), prim.Abs(y)
	if b == 0 || IsNaN(b) || !IsFinite(a) {
		return NaN[F]()
	}
	if a < b {
		return x
	}
	// Long division, by digits so short that a rounded quotient leaves |r| < divisor, and therefore exact.
	digit := int32(48)
	if prim.SizeOf[F]() == 4 {
		digit = 19
	}
	r, high := split(a, 1)
	divisor, low := split(b, 1)
	reciprocal := inverse(divisor)
	for left := high - low; left >= 0; left -= digit {
		r *= twoTo[F](min(left, digit))
		r = prim.FMA(-prim.Rint(r*reciprocal), divisor, r)
	}
	if r < 0 {
		r += divisor
	}
	return Copysign(scale(r, low), x)
}

// Mod returns the remainder of x/y that has the sign of y, as NumPy does.
func Mod[F Float](x, y F) F {
	r := rounded(Fmod(x, y))
	if r != 0 && (r < 0) != (y < 0) {
		r += rounded(y)
	}
	return Copysign(r, y)
}

// FloorDivide rounds the exact quotient down, so that it goes with [Mod]: 1 by 0.1 is 9. As in NumPy, a zero y
// gives x/y, and otherwise an infinite x gives NaN.
func FloorDivide[F Float](x, y F) F {
	q := prim.Floor(x / y)
	// If the division rounded up to a whole number, the remainder has the wrong sign.
	r := prim.FMA(-q, y, x)
	if q == 0 {
		r = x // y may be infinite.
	}
	if r < 0 && y > 0 || r > 0 && y < 0 {
		q--
	}
	if IsInf(x) && y != 0 {
		q = NaN[F]()
	}
	return q
}

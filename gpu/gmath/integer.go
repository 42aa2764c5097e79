package gmath

// AbsInt returns x without its sign. The least value of a signed type wraps to itself.
func AbsInt[I Integer](x I) I {
	if x < 0 {
		return -x
	}
	return x
}

// DivideInt returns x/y, or 0 if y is 0.
func DivideInt[I Integer](x, y I) I {
	if y == 0 {
		return 0
	}
	return x / y
}

// FmodInt returns x%y, which has the sign of x, or 0 if y is 0.
func FmodInt[I Integer](x, y I) I {
	if y == 0 {
		return 0
	}
	return x % y
}

// FloorDivideInt returns x/y rounded down, or 0 if y is 0.
func FloorDivideInt[I Integer](x, y I) I {
	q := DivideInt(x, y)
	if y != 0 && q*y != x && (x < 0) != (y < 0) {
		q--
	}
	return q
}

// ModInt returns the remainder of x/y that has the sign of y, or 0 if y is 0.
func ModInt[I Integer](x, y I) I {
	r := FmodInt(x, y)
	if r != 0 && (r < 0) != (y < 0) {
		r += y
	}
	return r
}

// PowInt returns x^y, wrapping on overflow. For a negative y it is DivideInt(1, x^-y), as if without overflow.
func PowInt[I Integer](x, y I) I {
	if y < 0 {
		if AbsInt(x) != 1 {
			return 0
		}
		y &= 1
	}
	result := I(1)
	for ; y != 0; y >>= 1 {
		if y&1 != 0 {
			result *= x
		}
		x *= x
	}
	return result
}

// Gcd returns the greatest common divisor of |x| and |y|. Gcd(0, 0) is 0.
func Gcd[I Integer](x, y I) I {
	for y != 0 {
		x, y = y, x%y
	}
	return AbsInt(x)
}

// Lcm returns the least common multiple of |x| and |y|, wrapping on overflow. It is 0 if either is.
func Lcm[I Integer](x, y I) I { return AbsInt(DivideInt(x, Gcd(x, y))) * AbsInt(y) }

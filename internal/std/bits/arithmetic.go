package bits

import "github.com/kiln/kiln/internal/prim"

// Add returns x + y + carry, and its carry. Carries are 0 or 1.
func Add(x, y, carry uint) (sum, carryOut uint) { return add(x, y, carry) }

// Add32 is Add for 32 bits.
func Add32(x, y, carry uint32) (sum, carryOut uint32) { return add(x, y, carry) }

// Add64 is Add for 64 bits.
func Add64(x, y, carry uint64) (sum, carryOut uint64) { return add(x, y, carry) }

func add[W uint | uint32 | uint64](x, y, carry W) (sum, carryOut W) {
	sum = x + y + carry
	if x+y < x || sum < carry {
		carryOut = 1
	}
	return sum, carryOut
}

// Sub returns x - y - borrow, and its borrow. Borrows are 0 or 1.
func Sub(x, y, borrow uint) (diff, borrowOut uint) { return sub(x, y, borrow) }

// Sub32 is Sub for 32 bits.
func Sub32(x, y, borrow uint32) (diff, borrowOut uint32) { return sub(x, y, borrow) }

// Sub64 is Sub for 64 bits.
func Sub64(x, y, borrow uint64) (diff, borrowOut uint64) { return sub(x, y, borrow) }

func sub[W uint | uint32 | uint64](x, y, borrow W) (diff, borrowOut W) {
	if x < y || x-y < borrow {
		borrowOut = 1
	}
	return x - y - borrow, borrowOut
}

// Mul returns both words of x*y.
func Mul(x, y uint) (hi, lo uint) { return uint(prim.MulHigh(uint64(x), uint64(y))), x * y }

// Mul32 is Mul for 32 bits.
func Mul32(x, y uint32) (hi, lo uint32) { return prim.MulHigh(x, y), x * y }

// Mul64 is Mul for 64 bits.
func Mul64(x, y uint64) (hi, lo uint64) { return prim.MulHigh(x, y), x * y }

// Div divides two words by one. It fails if y is 0, or if the quotient does not fit a word.
func Div(hi, lo, y uint) (quo, rem uint) {
	q, r := Div64(uint64(hi), uint64(lo), uint64(y))
	return uint(q), uint(r)
}

// Div32 is Div for 32 bits.
func Div32(hi, lo, y uint32) (quo, rem uint32) {
	checkDivision(hi, y)
	quo = uint32((uint64(hi)<<32 | uint64(lo)) / uint64(y))
	return quo, lo - quo*y
}

// Div64 is Div for 64 bits.
func Div64(hi, lo, y uint64) (quo, rem uint64) {
	checkDivision(hi, y)
	// Long division by digits of 32 bits, with the divisor's top bit set.
	shift := prim.LeadingZeros(y)
	rem, lo, y = hi<<shift|lo>>(64-shift), lo<<shift, y<<shift
	for range 2 {
		// The divisor's first digit gives a guess that is at most 2 too high.
		digit := min(rem/(y>>32), 1<<32-1)
		high, low := Mul64(digit, y)
		low, borrow := Sub64(rem<<32|lo>>32, low, 0)
		for high = rem>>32 - high - borrow; high != 0; digit-- {
			var carry uint64
			low, carry = Add64(low, y, 0)
			high += carry
		}
		quo, rem, lo = quo<<32|digit, low, lo<<32
	}
	return quo, rem >> shift
}

func checkDivision[W prim.Word](hi, y W) {
	if y == 0 {
		panic("integer divide by zero")
	}
	if hi >= y {
		panic("integer overflow")
	}
}

// Rem returns the remainder of two words by one. It fails only if y is 0.
func Rem(hi, lo, y uint) uint { return uint(Rem64(uint64(hi), uint64(lo), uint64(y))) }

// Rem32 is Rem for 32 bits.
func Rem32(hi, lo, y uint32) uint32 { return uint32((uint64(hi)<<32 | uint64(lo)) % uint64(y)) }

// Rem64 is Rem for 64 bits.
func Rem64(hi, lo, y uint64) uint64 {
	_, rem := Div64(hi%y, lo, y)
	return rem
}

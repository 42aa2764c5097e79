package gpu

import "github.com/kiln/kiln/internal/prim"

// The types that the generic functions take.
type (
	// Float is a float of either size.
	Float interface{ ~float32 | ~float64 }
	// Integer is an integer of 32 or 64 bits.
	Integer interface {
		~int32 | ~int64 | ~int | ~uint32 | ~uint64 | ~uint
	}
	// Number is any integer or float.
	Number interface {
		Integer | Float | ~int8 | ~int16 | ~uint8 | ~uint16
	}
)

// Dot4 adds to sum the products of the four bytes of x and y, which are signed if T
// is. [Reinterpret] packs a slice of int8 or uint8 for it.
func Dot4[T ~int32 | ~uint32](x, y, sum T) T { return prim.Dot4(x, y, sum) }

// isFloat and isSigned fold to constants in a kernel.

func isFloat[T Number]() bool { return T(1)/2 != 0 }

func isSigned[T Number]() bool { return T(0)-1 < 0 }

func add[T Number](x, y T) T { return x + y }

func lesser[T Number](x, y T) T { return min(x, y) }

func greater[T Number](x, y T) T { return max(x, y) }

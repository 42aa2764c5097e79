// Package gmath has the math functions of Go kernels, for float32 and float64. They also run on the host.
//
// The exponential, root and trigonometric functions are within 2 ULP over the whole range (4 for [Pow] and
// [Tan]); the special functions and activations are within 8 ULP away from their zeros. Infinities, NaN and
// signed zeros give what C's functions give. Devices may differ from each other within those bounds.
//
// A function of float32 does no float64 arithmetic.
package gmath

// The types that the functions take.
type (
	// Float is a float of either size.
	Float interface{ ~float32 | ~float64 }
	// Integer is an integer of any size.
	Integer interface {
		~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
	}
	// Number is an integer or a float.
	Number interface{ Integer | Float }
)

const (
	pi     = 3.14159265358979323846264338327950288419716940
	ln2    = 0.693147180559945309417232121458176568075500134
	ln10   = 2.30258509299404568401799145468436420760110149
	lnPi   = 1.14472988584940017414342735135305871164729481
	sqrt2  = 1.41421356237309504880168872420969807856967188
	log2E  = 1 / ln2
	log10E = 1 / ln10
)

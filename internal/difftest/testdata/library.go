package main

import "math"

type level int16

type record struct {
	x, y int32
	half [2]int16
	raw  [4]uint8
}

type mixed struct {
	tag int8
	n   int
	ok  bool
	f   [2]float32
	z   complex64
}

var (
	primes  = [8]int32{2, 3, 5, 7, 11, 13, -17, 1<<31 - 1}
	weights = [4]float32{0.5, -1.25, 3e38, 1e-40}
)

type ordered interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

func mix(h, x uint64) uint64 { return (h^h>>29)*0x9e3779b97f4a7c15 + x }

func floatBits(x float64) uint64 {
	if x != x {
		return 1
	}
	return math.Float64bits(x)
}

func complexBits(z complex128) uint64 { return mix(floatBits(real(z)), floatBits(imag(z))) }

// same keeps a constant from the type checker, but not from an optimiser.
func same[T any](x T) T { return x }

func choose[T any](first bool, x, y T) T {
	if first {
		return x
	}
	return y
}

func swap[T any](p, q *T) { *p, *q = *q, *p }

func sorted[T ordered](x, y T) (low, high T) {
	if y < x {
		return y, x
	}
	low, high = x, y
	return
}

// within also turns a NaN into low.
func within[T ordered](x, low, high T) T {
	switch {
	case x > high:
		return high
	case x >= low:
		return x
	}
	return low
}

func fold[T ordered](s []T, sum T, f func(sum, x T) T) T {
	for _, x := range s {
		sum = f(sum, x)
	}
	return sum
}

type total[T ordered] struct{ sum T }

func (t *total[T]) add(x T) *total[T] {
	t.sum += x
	return t
}

func (t total[T]) minus(x T) T { return t.sum - x }

func steps(from, count, step int) func(func(int) bool) {
	return func(yield func(int) bool) {
		for i := range count {
			if !yield(from + i*step) {
				return
			}
		}
	}
}

func backward[T any](s []T) func(func(int, T) bool) {
	return func(yield func(int, T) bool) {
		for i := len(s) - 1; i >= 0 && yield(i, s[i]); i-- {
		}
	}
}

package interp

import (
	"math"

	"github.com/kiln/kiln/internal/prim"
)

// The common operations each have a loop of their own, since Go would not inline one that is passed in.

func move[T unsigned](m *machine, s *step, lanes []lane) {
	d, a := elements[T](m, s.d), read[T](m, s.a)
	for _, i := range lanes {
		d[i] = a.at(i)
	}
}

func add[T number](m *machine, s *step, lanes []lane) {
	d, a, b := elements[T](m, s.d), read[T](m, s.a), read[T](m, s.b)
	for _, i := range lanes {
		d[i] = a.at(i) + b.at(i)
	}
}

func sub[T number](m *machine, s *step, lanes []lane) {
	d, a, b := elements[T](m, s.d), read[T](m, s.a), read[T](m, s.b)
	for _, i := range lanes {
		d[i] = a.at(i) - b.at(i)
	}
}

func mul[T number](m *machine, s *step, lanes []lane) {
	d, a, b := elements[T](m, s.d), read[T](m, s.a), read[T](m, s.b)
	for _, i := range lanes {
		d[i] = a.at(i) * b.at(i)
	}
}

func divide[T float](m *machine, s *step, lanes []lane) {
	d, a, b := elements[T](m, s.d), read[T](m, s.a), read[T](m, s.b)
	for _, i := range lanes {
		d[i] = a.at(i) / b.at(i)
	}
}

func quotient[T integer](m *machine, s *step, lanes []lane) {
	d, a, b := elements[T](m, s.d), read[T](m, s.a), read[T](m, s.b)
	for _, i := range lanes {
		var result T
		if divisor := b.at(i); divisor != 0 {
			result = a.at(i) / divisor
		}
		d[i] = result
	}
}

func remainder[T integer](m *machine, s *step, lanes []lane) {
	d, a, b := elements[T](m, s.d), read[T](m, s.a), read[T](m, s.b)
	for _, i := range lanes {
		var result T
		if divisor := b.at(i); divisor != 0 {
			result = a.at(i) % divisor
		}
		d[i] = result
	}
}

func neg[T number](m *machine, s *step, lanes []lane) {
	d, a := elements[T](m, s.d), read[T](m, s.a)
	for _, i := range lanes {
		d[i] = -a.at(i)
	}
}

func least[T number](m *machine, s *step, lanes []lane) {
	d, a, b := elements[T](m, s.d), read[T](m, s.a), read[T](m, s.b)
	for _, i := range lanes {
		d[i] = min(a.at(i), b.at(i))
	}
}

func greatest[T number](m *machine, s *step, lanes []lane) {
	d, a, b := elements[T](m, s.d), read[T](m, s.a), read[T](m, s.b)
	for _, i := range lanes {
		d[i] = max(a.at(i), b.at(i))
	}
}

func and[T integer](m *machine, s *step, lanes []lane) {
	d, a, b := elements[T](m, s.d), read[T](m, s.a), read[T](m, s.b)
	for _, i := range lanes {
		d[i] = a.at(i) & b.at(i)
	}
}

func or[T integer](m *machine, s *step, lanes []lane) {
	d, a, b := elements[T](m, s.d), read[T](m, s.a), read[T](m, s.b)
	for _, i := range lanes {
		d[i] = a.at(i) | b.at(i)
	}
}

func xor[T integer](m *machine, s *step, lanes []lane) {
	d, a, b := elements[T](m, s.d), read[T](m, s.a), read[T](m, s.b)
	for _, i := range lanes {
		d[i] = a.at(i) ^ b.at(i)
	}
}

func not[T integer](m *machine, s *step, lanes []lane) {
	d, a := elements[T](m, s.d), read[T](m, s.a)
	for _, i := range lanes {
		d[i] = ^a.at(i)
	}
}

func deny(m *machine, s *step, lanes []lane) {
	d, a := elements[bool](m, s.d), read[bool](m, s.a)
	for _, i := range lanes {
		d[i] = !a.at(i)
	}
}

func shl[T integer](m *machine, s *step, lanes []lane) {
	d, a, b := elements[T](m, s.d), read[T](m, s.a), read[uint32](m, s.b)
	for _, i := range lanes {
		d[i] = a.at(i) << b.at(i)
	}
}

func shr[T integer](m *machine, s *step, lanes []lane) {
	d, a, b := elements[T](m, s.d), read[T](m, s.a), read[uint32](m, s.b)
	for _, i := range lanes {
		d[i] = a.at(i) >> b.at(i)
	}
}

func eq[T number](m *machine, s *step, lanes []lane) {
	d, a, b := elements[bool](m, s.d), read[T](m, s.a), read[T](m, s.b)
	for _, i := range lanes {
		d[i] = a.at(i) == b.at(i)
	}
}

func ne[T number](m *machine, s *step, lanes []lane) {
	d, a, b := elements[bool](m, s.d), read[T](m, s.a), read[T](m, s.b)
	for _, i := range lanes {
		d[i] = a.at(i) != b.at(i)
	}
}

func lt[T number](m *machine, s *step, lanes []lane) {
	d, a, b := elements[bool](m, s.d), read[T](m, s.a), read[T](m, s.b)
	for _, i := range lanes {
		d[i] = a.at(i) < b.at(i)
	}
}

func le[T number](m *machine, s *step, lanes []lane) {
	d, a, b := elements[bool](m, s.d), read[T](m, s.a), read[T](m, s.b)
	for _, i := range lanes {
		d[i] = a.at(i) <= b.at(i)
	}
}

// choose uses a mask, since threads often disagree in no pattern that a branch could follow.
func choose[T unsigned](m *machine, s *step, lanes []lane) {
	d, a, b, c := elements[T](m, s.d), read[uint8](m, s.a), read[T](m, s.b), read[T](m, s.c)
	for _, i := range lanes {
		otherwise := c.at(i)
		d[i] = otherwise ^ (otherwise^b.at(i))&-T(a.at(i)&1)
	}
}

func abs[T float](m *machine, s *step, lanes []lane) {
	d, a := elements[T](m, s.d), read[T](m, s.a)
	for _, i := range lanes {
		d[i] = T(math.Abs(float64(a.at(i))))
	}
}

func sqrt[T float](m *machine, s *step, lanes []lane) {
	d, a := elements[T](m, s.d), read[T](m, s.a)
	for _, i := range lanes {
		d[i] = T(math.Sqrt(float64(a.at(i))))
	}
}

func fma64(m *machine, s *step, lanes []lane) {
	d, a, b, c := elements[float64](m, s.d), read[float64](m, s.a), read[float64](m, s.b), read[float64](m, s.c)
	for _, i := range lanes {
		d[i] = math.FMA(a.at(i), b.at(i), c.at(i))
	}
}

func fma32(m *machine, s *step, lanes []lane) {
	d, a, b, c := elements[float32](m, s.d), read[float32](m, s.a), read[float32](m, s.b), read[float32](m, s.c)
	for n, i := range lanes {
		// Rounding twice goes wrong only for a sum that lands halfway between two float32s, or among the subnormal ones.
		sum := float64(a.at(i))*float64(b.at(i)) + float64(c.at(i))
		if bits := math.Float64bits(sum); bits<<35 == 1<<63 || bits<<1-1 < (1023-126)<<53 {
			d[i] = prim.FMA(a.at(i), b.at(i), c.at(i))
			fma32(m, s, lanes[n+1:])
			return
		}
		d[i] = float32(sum)
	}
}

func convert[To, From number](m *machine, s *step, lanes []lane) {
	d, a := elements[To](m, s.d), read[From](m, s.a)
	for _, i := range lanes {
		d[i] = To(a.at(i))
	}
}

// saturate converts floats to integers within their limits.
func saturate[To integer, From float](least, greatest To) action {
	return func(m *machine, s *step, lanes []lane) {
		d, a, low, high := elements[To](m, s.d), read[From](m, s.a), From(least), From(greatest)
		for _, i := range lanes {
			switch x := a.at(i); {
			case low < x && x < high:
				d[i] = To(x)
			case x <= low:
				d[i] = least
			case x >= high:
				d[i] = greatest
			default:
				d[i] = 0
			}
		}
	}
}

func unary[To, From number](f func(From) To) action {
	return func(m *machine, s *step, lanes []lane) {
		d, a := elements[To](m, s.d), read[From](m, s.a)
		for _, i := range lanes {
			d[i] = f(a.at(i))
		}
	}
}

func mulHigh[T prim.Word](m *machine, s *step, lanes []lane) {
	d, a, b := elements[T](m, s.d), read[T](m, s.a), read[T](m, s.b)
	for _, i := range lanes {
		d[i] = prim.MulHigh(a.at(i), b.at(i))
	}
}

func dot4[T int32 | uint32](m *machine, s *step, lanes []lane) {
	d, a, b, c := elements[T](m, s.d), read[T](m, s.a), read[T](m, s.b), read[T](m, s.c)
	for _, i := range lanes {
		d[i] = prim.Dot4(a.at(i), b.at(i), c.at(i))
	}
}

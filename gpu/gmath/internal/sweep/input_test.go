package sweep

import (
	"math"
	"math/rand/v2"

	"github.com/kiln/kiln/gpu/gmath"
	"github.com/kiln/kiln/internal/prim"
)

// span is an interval.
type span struct{ low, high float64 }

// format describes a float type: its bits of precision, and the exponents of its least and its first
// unreachable number.
type format struct {
	digits, least, limit int
	greatest             float64
}

func formatOf[F gmath.Float]() format {
	if prim.SizeOf[F]() == 4 {
		return format{24, -149, 128, math.MaxFloat32}
	}
	return format{53, -1074, 1024, math.MaxFloat64}
}

// landmarks are the special values, the edges of each type, and the places where functions change their method.
func landmarks(f format) (all []float64) {
	for _, x := range []float64{
		0, math.Inf(1), math.NaN(), f.greatest, math.Ldexp(1, f.least), math.Ldexp(3, f.least),
		math.Ldexp(1, f.least+f.digits-1), math.Ldexp(1, f.digits) - 1, math.Ldexp(1, f.digits), 0x1p17, 0x1p31,
		0.1, 0.25, 0.5 - math.Ldexp(1, -f.digits-1), 0.5, 0.75, 1, 1.125, 1.25, 1.4616321449683623, 1.5, 2, 2.25, 2.5, 3,
		3.25, 10, math.Pi, float64(f.limit) * math.Ln2, float64(f.limit+1) * math.Ln2, float64(-f.least) * math.Ln2,
		// The float32 and the float64 that are nearest to a multiple of π/2.
		16367173 * 0x1p72, 6381956970095103 * 0x1p797,
	} {
		all = append(all, x, -x)
	}
	return all
}

// drawer makes inputs.
type drawer struct {
	*rand.Rand
	format
	landmarks []float64
}

func (d drawer) within(s span) float64 { return s.low + (s.high-s.low)*d.Float64() }

// sized has either sign, and an exponent from low up to high.
func (d drawer) sized(low, high int) float64 {
	return math.Ldexp(math.Copysign(1+d.Float64(), d.Float64()-0.5), low+d.IntN(high-low))
}

func (d drawer) draw(spans []span) float64 {
	switch kind := d.IntN(8); {
	case kind == 0:
		return d.sized(d.least, d.limit)
	case kind == 1:
		return d.sized(-d.digits-8, d.digits+8)
	case kind == 2:
		return d.landmarks[d.IntN(len(d.landmarks))] * (1 + d.sized(-d.digits, -2))
	case kind == 3:
		return float64(d.IntN(81)-40)/2 + d.sized(-d.digits-8, -2)
	case kind == 4:
		return d.sized(-4, 2)
	case kind == 5 || spans == nil:
		return d.within(span{-4, 4})
	}
	return d.within(spans[d.IntN(len(spans))])
}

type adjuster func(d drawer, x, y float64) (float64, float64)

// aimPow spreads the results over the whole range.
func aimPow(d drawer, x, _ float64) (float64, float64) {
	y := d.within(span{float64(d.least), float64(d.limit)}) / math.Log2(math.Abs(x))
	if x < 0 {
		y = math.Round(y)
	}
	return x, y
}

// aimNear gives both operands much the same size.
func aimNear(d drawer, x, _ float64) (float64, float64) { return x, x * d.sized(-3, 3) }

// aimQuadrant goes to a multiple of π/2.
func aimQuadrant(_ drawer, x, y float64) (float64, float64) {
	return math.Round(x) * (math.Pi / 2), y
}

// aimOne goes near ±1.
func aimOne(d drawer, x, y float64) (float64, float64) {
	return math.Copysign(1-math.Abs(d.sized(-d.digits, -2)), x), y
}

// fill makes a batch of inputs. The first batch starts with every pair of landmarks that the function can tell apart.
func fill[F gmath.Float](f *function, batch int, x, y []F) {
	d := drawer{rand.New(rand.NewPCG(1, uint64(batch))), formatOf[F](), landmarks(formatOf[F]())}
	n, fixed := len(d.landmarks), 0
	if batch == 0 {
		fixed = f.fixed(n)
	}
	for i := range x {
		a, b := d.draw(f.spans), 0.0
		if f.binary {
			b = d.draw(f.spans)
		}
		if i < fixed {
			a, b = d.landmarks[i%n], d.landmarks[i/n]
		} else if f.adjust != nil && i%3 == 0 {
			a, b = f.adjust(d, a, b)
		}
		x[i], y[i] = F(a), F(b)
	}
}

// fixed counts the inputs that are made of n landmarks.
func (f *function) fixed(n int) int {
	if f.binary {
		return n * n
	}
	return n
}

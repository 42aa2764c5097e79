package gpu

import (
	"github.com/kiln/kiln/gpu/gmath"
	"github.com/kiln/kiln/internal/prim"
)

// Philox is the counter-based generator Philox4x32-10 of Salmon, Moraes, Dror and Shaw:
// 128 random bits for each counter and key. It is not for cryptography.
func Philox(counter [4]uint32, key [2]uint32) [4]uint32 {
	const (
		multiplier0, multiplier1 uint64 = 0xd2511f53, 0xcd9e8d57
		step0, step1             uint32 = 0x9e3779b9, 0xbb67ae85
	)
	a, b, c, d := counter[0], counter[1], counter[2], counter[3]
	key0, key1 := key[0], key[1]
	for range 10 {
		x, y := uint64(a)*multiplier0, uint64(c)*multiplier1
		a, b, c, d = uint32(y>>32)^b^key0, uint32(y), uint32(x>>32)^d^key1, uint32(x)
		key0, key1 = key0+step0, key1+step1
	}
	return [4]uint32{a, b, c, d}
}

// Rand draws one thread's random numbers from [Philox]. It lives in registers, and costs
// nothing to start. Its integers and uniform floats are the same on every device and on
// the host, where a *Rand is also a Source for math/rand/v2.
type Rand struct {
	seed, stream, counter uint64
	// words starts with those that are left.
	words [4]uint32
	left  uint32
	// Normal numbers come in pairs.
	spare32      float32
	spare64      float64
	has32, has64 bool
}

// NewRand starts one of a seed's independent streams. With an element's index as
// the stream, results do not depend on the launch's shape.
func NewRand(seed uint64, stream int) Rand { return Rand{seed: seed, stream: uint64(stream)} }

func (r *Rand) refill() {
	counter := [4]uint32{uint32(r.counter), uint32(r.counter >> 32), uint32(r.stream), uint32(r.stream >> 32)}
	r.words, r.left = Philox(counter, [2]uint32{uint32(r.seed), uint32(r.seed >> 32)}), 4
	r.counter++
}

// Uint32 returns 32 random bits.
func (r *Rand) Uint32() uint32 {
	if r.left == 0 {
		r.refill()
	}
	word := r.words[0]
	r.words, r.left = [4]uint32{r.words[1], r.words[2], r.words[3]}, r.left-1
	return word
}

// Uint64 returns 64 random bits.
func (r *Rand) Uint64() uint64 {
	if r.left < 2 {
		r.refill()
	}
	low, high := r.words[0], r.words[1]
	r.words, r.left = [4]uint32{r.words[2], r.words[3]}, r.left-2
	return uint64(high)<<32 | uint64(low)
}

// IntN returns a number from 0 to n-1, each as likely as the others. It panics unless n is positive.
func (r *Rand) IntN(n int) int {
	if n <= 0 {
		panic("gpu.Rand.IntN: n is not positive")
	}
	for size := uint64(n); ; {
		// The product's upper half is the result. Refusing 2^64 mod n lower halves evens the odds.
		if x := r.Uint64(); x*size >= size || x*size >= -size%size {
			return int(prim.MulHigh(x, size))
		}
	}
}

// Float32 returns a uniform multiple of 2^-24 in [0, 1).
func (r *Rand) Float32() float32 { return float32(r.Uint32()>>8) * 0x1p-24 }

// Float64 returns a uniform multiple of 2^-53 in [0, 1).
func (r *Rand) Float64() float64 { return float64(r.Uint64()>>11) * 0x1p-53 }

// NormFloat32 returns a normal number with mean 0 and variance 1, within ±6.8.
func (r *Rand) NormFloat32() (x float32) {
	if r.has32 = !r.has32; !r.has32 {
		return r.spare32
	}
	bits := r.Uint64()
	x, r.spare32 = boxMuller32(uint32(bits), uint32(bits>>32))
	return x
}

// NormFloat32x4 returns four numbers like those of [Rand.NormFloat32]. It keeps none
// for later calls, so a loop of it has no branches.
func (r *Rand) NormFloat32x4() (x [4]float32) {
	r.refill()
	r.left = 0
	x[0], x[1] = boxMuller32(r.words[0], r.words[1])
	x[2], x[3] = boxMuller32(r.words[2], r.words[3])
	return x
}

// NormFloat64 returns a normal number with mean 0 and variance 1, within ±9.5.
func (r *Rand) NormFloat64() (x float64) {
	if r.has64 = !r.has64; !r.has64 {
		return r.spare64
	}
	r.refill()
	w := r.words
	r.left = 0
	u, v := uint64(w[1])<<32|uint64(w[0]), int64(w[3])<<32|int64(w[2])
	x, r.spare64 = boxMuller64((float64(u)+0.5)*0x1p-64, float64(v)*0x1p-63)
	return x
}

// boxMuller64 makes two independent normal numbers from a uniform u in (0, 1] and v in [-1, 1].
func boxMuller64(u, v float64) (x, y float64) {
	const pi = 3.14159265358979323846
	radius := gmath.Sqrt(-2 * gmath.Log(u))
	sin, cos := gmath.Sincos(pi * v)
	return radius * cos, radius * sin
}

// boxMuller32 makes them from two random words. It errs by a few millionths at most, which lets it
// take under half the instructions of gmath's functions: those keep their relative error near zero too.
func boxMuller32(a, b uint32) (x, y float32) {
	const ln2 = 0.693147180559945309417
	u := float32(a)*0x1p-32 + 0x1p-33
	square := -2 * ln2 * prim.Log2(u)
	// Near 1 the logarithm is too coarse, and a series takes over. Its constant term keeps Rsqrt finite.
	if w := 1 - u; w < 1.0/64 {
		square = 0x1p-60 + w*(2+w*(1+w*(2.0/3)))
	}
	// The lowest bit chooses a half of the circle, so that the angle tπ/2 needs no reduction.
	// The polynomials have the least greatest error for |t| ≤ 1: 6e-7, and 6e-8.
	radius := prim.Bitcast[float32](prim.Bitcast[uint32](square*prim.Rsqrt(square)) + b<<31)
	t := float32(int32(b)) * 0x1p-31
	z := t * t
	sin := t * (1.57079101 + z*(-0.645892849+z*(0.0794343441+z*-0.00433309496)))
	cos := 1 + z*(-1.23369888+z*(0.253653209+z*(-0.0208139666+z*0.000859690003)))
	return radius * cos, radius * sin
}

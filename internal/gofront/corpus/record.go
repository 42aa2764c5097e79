package corpus

import "math"

// record writes a kernel's results, one word each.
type record struct {
	out []uint64
	n   int
}

func (r *record) word(x uint64) {
	r.out[r.n] = x
	r.n++
}

func (r *record) ints(list ...int) {
	for _, x := range list {
		r.word(uint64(x))
	}
}

func (r *record) bools(list ...bool) {
	var bits uint64
	for _, b := range list {
		if bits <<= 1; b {
			bits++
		}
	}
	r.word(bits)
}

// floats writes all NaNs alike, since Go does not fix their bits.
func (r *record) floats(list ...float64) {
	for _, x := range list {
		if math.IsNaN(x) {
			x = 12345
		}
		r.word(math.Float64bits(x))
	}
}

// small is a number from 0 to 7 that the compiler does not know.
func small(word uint64) int { return int(word % 8) }

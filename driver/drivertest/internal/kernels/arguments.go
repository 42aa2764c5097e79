package kernels

import "github.com/kiln/kiln/gpu"

// Mode is a named integer.
type Mode int16

// Integers writes back what it was given.
func Integers(_ gpu.Thread, out []int64, a bool, b int8, c uint8, d int16, e uint16, f int32, g uint32, h int, i uint64, j Mode) {
	if a {
		out[0] = 1
	}
	out[1], out[2], out[3], out[4] = int64(b), int64(c), int64(d), int64(e)
	out[5], out[6], out[7], out[8], out[9] = int64(f), int64(g), int64(h), int64(i), int64(j)
}

// Reals writes back what it was given.
func Reals(_ gpu.Thread, out []float64, a float32, b float64, c float32) {
	out[0], out[1], out[2] = float64(a), b, float64(c)
}

// Padded has gaps, and a field that only pads.
type Padded struct {
	C int8
	D float64
	_ int32
	S int16
}

// Compounds writes back what it was given.
func Compounds(_ gpu.Thread, out []float64, a int8, b Padded, c [2][3]float32, z complex64, h gpu.Float16, g gpu.BFloat16) {
	out[0], out[1], out[2], out[3] = float64(a), float64(b.C), b.D, float64(b.S)
	out[4], out[5], out[6] = float64(c[1][2]), float64(real(z)), float64(imag(z))
	out[7], out[8] = float64(h.Float32()), float64(g.Float32())
}

// Advance changes each struct.
func Advance(t gpu.Thread, items []Padded) {
	p := &items[t.Index()]
	p.D += float64(p.C) * float64(p.S)
}

// Matrix is a slice inside a struct.
type Matrix struct {
	Width  int32
	Values []float32
}

// Lengths writes the length of each slice, and then the matrix's last value if it has one.
func Lengths(_ gpu.Thread, out []int, bytes []byte, pairs [][2]float32, m Matrix) {
	out[0], out[1], out[2] = len(bytes), len(pairs), len(m.Values)
	if n := len(m.Values); n > 0 {
		out[3] = int(m.Width) * int(m.Values[n-1])
	}
}

// Total adds up what a pointer points to.
func Total(_ gpu.Thread, sum *int32, four *[4]int32) { *sum = four[0] + four[1] + four[2] + four[3] }

// The suite defines these.
const (
	Factor = 1.0
	Offset = 0
)

// Scale is generic.
func Scale[T int32 | float64](t gpu.Thread, x []T) {
	x[t.Index()] = T(float64(x[t.Index()])*Factor) + Offset
}

// MultiplyAdd may fuse its operations.
func MultiplyAdd(_ gpu.Thread, out *float32, x, y, z float32) { *out = x*y + z }

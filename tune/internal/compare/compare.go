// Package compare says whether two floats agree. This file is also compiled as a kernel, so that the host and the device judge alike.
package compare

import (
	"math"

	"github.com/kiln/kiln/gpu"
)

// Format is the encoding of a float.
type Format int32

// The formats.
const (
	// Exact is anything but a float. It must have the same bits.
	Exact Format = iota
	Float64
	Float32
	Float16
	BFloat16
	Float8E4M3
	Float8E5M2
)

// Decode returns the value of a float's bits.
func (f Format) Decode(bits uint64) float64 {
	switch f {
	case Float64:
		return math.Float64frombits(bits)
	case Float32:
		return float64(math.Float32frombits(uint32(bits)))
	case Float16:
		return float64(gpu.Float16FromBits(uint16(bits)).Float32())
	case BFloat16:
		return float64(gpu.BFloat16FromBits(uint16(bits)).Float32())
	case Float8E4M3:
		return float64(gpu.Float8E4M3FromBits(uint8(bits)).Float32())
	}
	return float64(gpu.Float8E5M2FromBits(uint8(bits)).Float32())
}

// Rule is how numbers of some Size, in bytes, are compared.
type Rule struct {
	Format             Format
	Size               int32
	Absolute, Relative float64
}

// Blank returns the bits that mark a number as not written. They are a NaN in every format.
func (r Rule) Blank() uint64 { return ^uint64(0) >> (64 - 8*uint32(r.Size)) }

// Agree compares two numbers. NaN agrees with NaN, and an infinity with itself.
func (r Rule) Agree(got, want uint64) bool {
	if got == want || r.Format == Exact || got == r.Blank() {
		return got == want
	}
	x, y := r.Format.Decode(got), r.Format.Decode(want)
	if math.IsNaN(y) {
		return math.IsNaN(x)
	}
	return !math.IsInf(x, 0) && !math.IsInf(y, 0) && math.Abs(x-y) <= r.Absolute+float64(r.Relative*math.Abs(y))
}

// Scan sets *differs unless got agrees with want. The bytes from start up to end follow
// the rule, or are skipped if its Size is 0. All others must be equal.
func Scan(t gpu.Thread, got, want []uint64, start, end int, rule Rule, differs *uint32) {
	size := max(int(rule.Size), 1)
	lane := Rule{Size: int32(size)}.Blank()
	for i := range t.Stride(len(got)) {
		x, y := got[i], want[i]
		for at := 8 * i; x != y; at += size {
			inside := start <= at && at < end
			if x&lane != y&lane && (!inside || rule.Size > 0 && !rule.Agree(x&lane, y&lane)) {
				gpu.AtomicStore(differs, 1)
				return
			}
			x, y = x>>(8*uint(size)), y>>(8*uint(size))
		}
	}
}

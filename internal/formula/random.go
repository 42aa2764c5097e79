package formula

import "github.com/kiln/kiln/gpu"

// Bits64 is an element of an array of random bits.
func Bits64(seed uint64, index int) uint64 { return stream(seed, index).Uint64() }

// Uniform32 is an element of a uniform array.
func Uniform32(seed uint64, index int) float32 { return stream(seed, index).Float32() }

// Uniform64 is an element of a uniform array.
func Uniform64(seed uint64, index int) float64 { return stream(seed, index).Float64() }

// Normal32 is an element of a normal array.
func Normal32(seed uint64, index int) float32 { return stream(seed, index).NormFloat32() }

// Normal64 is an element of a normal array.
func Normal64(seed uint64, index int) float64 { return stream(seed, index).NormFloat64() }

func stream(seed uint64, index int) *gpu.Rand {
	r := gpu.NewRand(seed, index)
	return &r
}

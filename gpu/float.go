package gpu

import "github.com/kiln/kiln/internal/prim"

// The narrow floating-point types are structs, so that a conversion such as
// float32(h) does not compile instead of giving the bits as a number. Each
// rounds to the nearest value, and to the even one at a tie.
type (
	// Float16 is IEEE 754 binary16: CUDA's __half.
	Float16 struct{ bits uint16 }
	// BFloat16 is the upper half of a float32: CUDA's __nv_bfloat16.
	BFloat16 struct{ bits uint16 }
	// Float8E4M3 is CUDA's __nv_fp8_e4m3. It has no infinity: past ±448 it saturates.
	Float8E4M3 struct{ bits uint8 }
	// Float8E5M2 is CUDA's __nv_fp8_e5m2. As in CUDA, conversion saturates at ±57344.
	Float8E5M2 struct{ bits uint8 }
)

// ToFloat16 rounds x.
func ToFloat16[F Float](x F) Float16 { return Float16{prim.ToHalf(narrow(x))} }

// ToBFloat16 rounds x.
func ToBFloat16[F Float](x F) BFloat16 {
	single := narrow(x)
	bits := dropBits(prim.Bitcast[uint32](single), 16)
	if single != single {
		bits = 0x7fff
	}
	return BFloat16{uint16(bits)}
}

// ToFloat8E4M3 rounds x.
func ToFloat8E4M3[F Float](x F) Float8E4M3 { return Float8E4M3{toFloat8(narrow(x), 3, 7, 448)} }

// ToFloat8E5M2 rounds x.
func ToFloat8E5M2[F Float](x F) Float8E5M2 { return Float8E5M2{toFloat8(narrow(x), 2, 15, 57344)} }

// Float16FromBits is the inverse of [Float16.Bits].
func Float16FromBits(bits uint16) Float16 { return Float16{bits} }

// BFloat16FromBits is the inverse of [BFloat16.Bits].
func BFloat16FromBits(bits uint16) BFloat16 { return BFloat16{bits} }

// Float8E4M3FromBits is the inverse of [Float8E4M3.Bits].
func Float8E4M3FromBits(bits uint8) Float8E4M3 { return Float8E4M3{bits} }

// Float8E5M2FromBits is the inverse of [Float8E5M2.Bits].
func Float8E5M2FromBits(bits uint8) Float8E5M2 { return Float8E5M2{bits} }

// Float32 returns the exact value.
func (x Float16) Float32() float32 { return prim.FromHalf(x.bits) }

// Float32 returns the exact value.
func (x BFloat16) Float32() float32 { return prim.Bitcast[float32](uint32(x.bits) << 16) }

// Float32 returns the exact value.
func (x Float8E4M3) Float32() float32 {
	// The same fields in a Float16, whose bias is greater by 8.
	half := uint16(x.bits&0x80)<<8 | uint16(x.bits&0x7f)<<7
	if x.bits&0x7f == 0x7f {
		half |= 0x7fff
	}
	return prim.FromHalf(half) * 0x1p8
}

// Float32 returns the exact value.
func (x Float8E5M2) Float32() float32 { return prim.FromHalf(uint16(x.bits) << 8) }

// Bits returns the encoding.
func (x Float16) Bits() uint16 { return x.bits }

// Bits returns the encoding.
func (x BFloat16) Bits() uint16 { return x.bits }

// Bits returns the encoding.
func (x Float8E4M3) Bits() uint8 { return x.bits }

// Bits returns the encoding.
func (x Float8E5M2) Bits() uint8 { return x.bits }

// narrow takes x to a float32 that rounds to fewer bits as x itself does: one that is
// not exact is the odd one of x's two neighbours, and so is never a tie.
func narrow[F Float](x F) float32 {
	if prim.SizeOf[F]() == 4 {
		return float32(x)
	}
	near := float32(x)
	bits := prim.Bitcast[uint32](near)
	if prim.Abs(F(near)) > prim.Abs(x) {
		bits--
	}
	if F(near) != x {
		bits |= 1
	}
	return prim.Bitcast[float32](bits)
}

// dropBits shifts right and rounds. In a float, a carry adds to the exponent, as it should.
func dropBits(bits, count uint32) uint32 {
	return (bits + 1<<(count-1) - 1 + bits>>count&1) >> count
}

// toFloat8 rounds x to a format with that many bits of fraction and that bias of the exponent.
func toFloat8(x float32, fraction, bias uint32, largest float32) uint8 {
	if x != x {
		return 0x7f
	}
	size := min(prim.Abs(x), largest)
	code := dropBits(prim.Bitcast[uint32](size), 23-fraction) - (127-bias)<<fraction
	if leastNormal := (128 - bias) << 23; size < prim.Bitcast[float32](leastNormal) {
		// The sum's last bit is worth one subnormal step, so the addition rounds.
		code = prim.Bitcast[uint32](size + prim.Bitcast[float32](leastNormal+(23-fraction)<<23))
	}
	return uint8(prim.Bitcast[uint32](x)>>24&0x80 | code)
}

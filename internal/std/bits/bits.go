// Package bits is what a kernel gets when it imports "math/bits".
package bits

import "github.com/kiln/kiln/internal/prim"

// UintSize is the size of a kernel's uint, in bits.
const UintSize = 64

// LeadingZeros counts the bits above the highest that is set.
func LeadingZeros(x uint) int { return LeadingZeros64(uint64(x)) }

// LeadingZeros8 counts the bits above the highest that is set.
func LeadingZeros8(x uint8) int { return LeadingZeros32(uint32(x)) - 24 }

// LeadingZeros16 counts the bits above the highest that is set.
func LeadingZeros16(x uint16) int { return LeadingZeros32(uint32(x)) - 16 }

// LeadingZeros32 counts the bits above the highest that is set.
func LeadingZeros32(x uint32) int { return int(prim.LeadingZeros(x)) }

// LeadingZeros64 counts the bits above the highest that is set.
func LeadingZeros64(x uint64) int { return int(prim.LeadingZeros(x)) }

// TrailingZeros counts the bits below the lowest that is set.
func TrailingZeros(x uint) int { return TrailingZeros64(uint64(x)) }

// TrailingZeros8 counts the bits below the lowest that is set.
func TrailingZeros8(x uint8) int { return TrailingZeros32(uint32(x) | 1<<8) }

// TrailingZeros16 counts the bits below the lowest that is set.
func TrailingZeros16(x uint16) int { return TrailingZeros32(uint32(x) | 1<<16) }

// TrailingZeros32 counts the bits below the lowest that is set.
func TrailingZeros32(x uint32) int { return LeadingZeros32(prim.Reverse(x)) }

// TrailingZeros64 counts the bits below the lowest that is set.
func TrailingZeros64(x uint64) int { return LeadingZeros64(prim.Reverse(x)) }

// Len counts the bits up to the highest that is set.
func Len(x uint) int { return Len64(uint64(x)) }

// Len8 counts the bits up to the highest that is set.
func Len8(x uint8) int { return 8 - LeadingZeros8(x) }

// Len16 counts the bits up to the highest that is set.
func Len16(x uint16) int { return 16 - LeadingZeros16(x) }

// Len32 counts the bits up to the highest that is set.
func Len32(x uint32) int { return 32 - LeadingZeros32(x) }

// Len64 counts the bits up to the highest that is set.
func Len64(x uint64) int { return 64 - LeadingZeros64(x) }

// OnesCount counts the bits that are set.
func OnesCount(x uint) int { return OnesCount64(uint64(x)) }

// OnesCount8 counts the bits that are set.
func OnesCount8(x uint8) int { return OnesCount32(uint32(x)) }

// OnesCount16 counts the bits that are set.
func OnesCount16(x uint16) int { return OnesCount32(uint32(x)) }

// OnesCount32 counts the bits that are set.
func OnesCount32(x uint32) int { return int(prim.OnesCount(x)) }

// OnesCount64 counts the bits that are set.
func OnesCount64(x uint64) int { return int(prim.OnesCount(x)) }

// RotateLeft rotates by k bits, to the right if k is negative.
func RotateLeft(x uint, k int) uint { return uint(RotateLeft64(uint64(x), k)) }

// RotateLeft8 rotates by k bits, to the right if k is negative.
func RotateLeft8(x uint8, k int) uint8 { return x<<(k&7) | x>>(-k&7) }

// RotateLeft16 rotates by k bits, to the right if k is negative.
func RotateLeft16(x uint16, k int) uint16 { return x<<(k&15) | x>>(-k&15) }

// RotateLeft32 rotates by k bits, to the right if k is negative.
func RotateLeft32(x uint32, k int) uint32 { return x<<(k&31) | x>>(-k&31) }

// RotateLeft64 rotates by k bits, to the right if k is negative.
func RotateLeft64(x uint64, k int) uint64 { return x<<(k&63) | x>>(-k&63) }

// Reverse mirrors the bits.
func Reverse(x uint) uint { return uint(Reverse64(uint64(x))) }

// Reverse8 mirrors the bits.
func Reverse8(x uint8) uint8 { return uint8(Reverse32(uint32(x)) >> 24) }

// Reverse16 mirrors the bits.
func Reverse16(x uint16) uint16 { return uint16(Reverse32(uint32(x)) >> 16) }

// Reverse32 mirrors the bits.
func Reverse32(x uint32) uint32 { return prim.Reverse(x) }

// Reverse64 mirrors the bits.
func Reverse64(x uint64) uint64 { return prim.Reverse(x) }

// ReverseBytes mirrors the bytes.
func ReverseBytes(x uint) uint { return uint(ReverseBytes64(uint64(x))) }

// ReverseBytes16 mirrors the bytes.
func ReverseBytes16(x uint16) uint16 { return x<<8 | x>>8 }

// ReverseBytes32 mirrors the bytes.
func ReverseBytes32(x uint32) uint32 { return x<<24 | x&0xff00<<8 | x>>8&0xff00 | x>>24 }

// ReverseBytes64 mirrors the bytes.
func ReverseBytes64(x uint64) uint64 {
	return uint64(ReverseBytes32(uint32(x)))<<32 | uint64(ReverseBytes32(uint32(x>>32)))
}

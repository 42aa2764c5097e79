package interp

import (
	"encoding/binary"
	"math/bits"

	"github.com/kiln/kiln/internal/backend/host"
)

// lane is a thread's number in its block, x first.
type lane uint16

var allLanes = func() (lanes [host.MaxThreads]lane) {
	for i := range lanes {
		lanes[i] = lane(i)
	}
	return lanes
}()

// threadSet has a bit for each thread of a block.
type threadSet [host.MaxThreads / 64]uint64

func (s *threadSet) add(i lane) { s[i/64] |= 1 << (i % 64) }

func (s *threadSet) empty() bool { return *s == threadSet{} }

func (s *threadSet) include(other *threadSet) {
	for w := range s {
		s[w] |= other[w]
	}
}

func (s *threadSet) exclude(other *threadSet) {
	for w := range s {
		s[w] &^= other[w]
	}
}

// first returns the lowest member of a set that has one.
func (s *threadSet) first() lane {
	w := 0
	for s[w] == 0 {
		w++
	}
	return lane(64*w + bits.TrailingZeros64(s[w]))
}

// warp returns the members from a thread that starts a warp, up to the warp's end.
func (s *threadSet) warp(start, size int) uint64 { return s[start/64] >> (start % 64) & (1<<size - 1) }

// appendTo lists the members.
func (s *threadSet) appendTo(lanes []lane) []lane {
	for w, word := range s {
		if word == 1<<64-1 {
			lanes = append(lanes, allLanes[64*w:][:64]...)
			continue
		}
		for ; word != 0; word &= word - 1 {
			lanes = append(lanes, lane(64*w+bits.TrailingZeros64(word)))
		}
	}
	return lanes
}

// pack turns 64 Bools into bits.
func pack(bools *[64]byte) (word uint64) {
	for i := 0; i < 64; i += 8 {
		// The product gathers the low bit of each byte in its top byte.
		word = word>>8 | (binary.LittleEndian.Uint64(bools[i:])&0x0101010101010101*0x0102040810204080)&(0xff<<56)
	}
	return word
}

package kernels

import (
	"math/bits"

	"github.com/kiln/kiln/gpu"
)

// Looks is how many elements a thread of Select looks at between two barriers, and batch how many its block does.
const (
	Looks = 16
	batch = Sorters * Looks
)

// Select finds the first entries of each stretch of a row, and reads it once. A block collects those that come before a limit.
// Whenever its tile is full it sorts them, and the last that is wanted becomes the limit; so soon few pass.
//
// The rows are those of "in", or if there is a "from", its rows of n entries. The entries give the result, or if there is
// a "to", are left there rank by rank, so that the next pass soon has a tight limit.
//
//kiln:block Sorters
func Select[E Entry[E, K], K, U Bits](t gpu.Thread, values []U, indices []int, to, from []E, in []U, r Rows, n, stretch, stretches uint32) {
	shared, count := gpu.Shared[sortMemory[E]](t), gpu.Shared[uint32](t)
	me, block := uint32(t.ThreadIdx().X), uint32(t.BlockIdx().X)
	row, start := int(block/stretches), block%stretches*stretch
	end := start + min(stretch, n-start)
	var limit E
	if limit = limit.last(); me == 0 {
		*count = 0
	}
	t.Barrier()
	for ; start < end; start += batch {
		at := row*int(n) + int(start+me)
		merged := func(k uint32) E { return from[at+int(k*Sorters)] }
		fresh := func(k uint32) E { return entryOf[E, K](r, in[at+int(k*Sorters)], start+me+k*Sorters) }
		// Pending has a bit for each of the thread's entries that may be wanted.
		pending := uint32(1)<<((min(end-start, batch)+Sorters-1-me)/Sorters%32) - 1
		for full := true; full; {
			if len(from) > 0 {
				pending = collect[E, K](shared, count, merged, limit, pending, end-start >= batch)
			} else {
				pending = collect[E, K](shared, count, fresh, limit, pending, end-start >= batch)
			}
			t.Barrier()
			collected := *count
			t.Barrier()
			if full = collected > sortTile; full || end-start <= batch {
				if me == 0 {
					*count = uint32(r.Kept)
				}
				sortCollected[E, K](t, shared, me, min(collected, sortTile), uint32(r.Kept))
				limit = shared[r.Kept-1]
			}
		}
	}
	for k := int(me); k < r.Kept; k += Sorters {
		if len(to) > 0 {
			to[(row*r.Kept+k)*int(stretches)+int(block%stretches)] = shared[k]
		} else {
			emit[E, K](values, indices, in, r, row, k, shared[k])
		}
	}
}

// collect adds the pending entries that come before the limit to the tile, and returns those that found no room.
// If the batch is whole, it first tests them all at once, so that their loads overlap.
func collect[E Entry[E, K], K Bits](shared *sortMemory[E], count *uint32, entry func(k uint32) E, limit E, pending uint32, whole bool) uint32 {
	if whole {
		var passed uint32
		for k := range uint32(Looks) {
			if entry(k).before(limit) {
				passed |= 1 << k
			}
		}
		pending &= passed
	}
	for ; pending != 0; pending &= pending - 1 {
		if e := entry(uint32(bits.TrailingZeros32(pending))); e.before(limit) {
			slot := gpu.AtomicAdd(count, 1)
			if slot >= sortTile {
				break
			}
			shared[slot] = e
		}
	}
	return pending
}

// sortCollected sorts so many entries, and leaves at least kept.
func sortCollected[E Entry[E, K], K Bits](t gpu.Thread, shared *sortMemory[E], me, count, kept uint32) {
	var own [Items]E
	for k := range own {
		own[k] = own[k].last()
		if i := me*Items + uint32(k); i < count {
			own[k] = shared[i]
		}
	}
	team := uint32(1)
	for team*Items < max(count, kept) {
		team *= 2
	}
	sortTeams[E, K](t, shared, me, team, &own)
}

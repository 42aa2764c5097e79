package kernels

import (
	"math/bits"

	"github.com/kiln/kiln/gpu"
)

// A radix sort, for long rows on a GPU whose warps have at least 32 lanes. One kernel counts the digits of all places.
// Then a pass for each place, from the lowest, moves the entries. A block has as many threads as a digit has values.

// Places is how many digits of a key can differ. Each compile sets it.
const Places = 4

func digitOf[E Entry[E, K], K Bits](e E, place uint32) uint32 {
	key, _ := e.parts()
	return uint32(key>>(place%8*8)) % Sorters
}

// CountDigits adds the digits of a stretch of a row to totals, of shape rows×Places×Sorters.
//
//kiln:block Sorters
func CountDigits[E Entry[E, K], K, U Bits](t gpu.Thread, totals []uint32, in []U, r Rows, stretch, stretches uint32) {
	counts, me, block := gpu.Shared[[Places][Sorters]uint32](t), uint32(t.ThreadIdx().X), uint32(t.BlockIdx().X)
	row, start := int(block/stretches), block%stretches*stretch
	end := start + min(stretch, uint32(r.N)-start)
	for place := range counts {
		counts[place][me] = 0
	}
	t.Barrier()
	const together = 8
	for i := start + me; i < end; i += together * Sorters {
		var own [together]U
		for k := range own {
			own[k] = in[row*r.N+int(min(i+uint32(k)*Sorters, end-1))]
		}
		for k, element := range own {
			if i+uint32(k)*Sorters < end {
				for place := range uint32(Places) {
					gpu.AtomicAdd(&counts[place][digitOf[E, K](entryOf[E, K](r, element, 0), place)], 1)
				}
			}
		}
	}
	t.Barrier()
	for place := range counts {
		gpu.AtomicAdd(&totals[(row*Places+place)*Sorters+int(me)], counts[place][me])
	}
}

// radixMemory is what a block of MoveDigits shares.
type radixMemory[E any] struct {
	entries [sortTile]E
	// starts has for each warp and digit a count, and then where those entries start in the tile.
	starts [Sorters / 32][Sorters]uint32
	// shifts takes a digit's entries from their places in the tile to those in the row.
	shifts [Sorters]uint32
	ticket uint32
}

// MoveDigits does the pass for a place. It reads "from", or if that is empty the input; "to" is as in a merge.
// Board starts as zeros: its first word gives out the tiles in order, and the rest hold a post for each tile and digit.
//
//kiln:block Sorters
func MoveDigits[E Entry[E, K], K, U Bits](t gpu.Thread, values []U, indices []int, to, from []E, in []U, board, totals []uint32, r Rows, place, pieces uint32) {
	shared, me := gpu.Shared[radixMemory[E]](t), uint32(t.ThreadIdx().X)
	for warp := range shared.starts {
		shared.starts[warp][me] = 0
	}
	if me == 0 {
		shared.ticket = gpu.AtomicAdd(&board[0], 1)
	}
	t.Barrier()
	row, piece, lanes := int(shared.ticket/pieces), shared.ticket%pieces, uint32(t.WarpSize())
	first, starts := piece*sortTile, &shared.starts[me/lanes]
	count, mine := min(uint32(r.N)-first, sortTile), me/lanes*lanes*Items+me%lanes

	// Padding has the last digit and comes last, so it stays out of the way.
	var own [Items]E
	load := func(entry func(at int, i uint32) E) {
		for k := range uint32(Items) {
			i := first + min(mine+k*lanes, count-1)
			if own[k] = entry(row*r.N+int(i), i); mine+k*lanes >= count {
				own[k] = own[k].last()
			}
		}
	}
	if len(from) > 0 {
		load(func(at int, _ uint32) E { return from[at] })
	} else {
		load(func(at int, i uint32) E { return entryOf[E, K](r, in[at], i) })
	}
	var ranks [Items]uint32
	for k := range own {
		ranks[k] = rankInWarp(t, starts, digitOf[E, K](own[k], place))
	}
	t.Barrier()

	// From here a thread also stands for a digit.
	var inTile uint32
	for warp := range shared.starts {
		inTile += shared.starts[warp][me]
	}
	posts := board[1+row*int(pieces)*Sorters+int(me):]
	gpu.AtomicStore(&posts[int(piece)*Sorters], 1+inTile)
	lower, _ := gpu.BlockExclusiveSum(t, uint64(totals[(row*Places+int(place))*Sorters+int(me)])<<32|uint64(inTile))
	start := uint32(lower)
	for warp := range shared.starts {
		shared.starts[warp][me], start = start, start+shared.starts[warp][me]
	}
	t.Barrier()
	for k, e := range own {
		shared.entries[starts[digitOf[E, K](e, place)]+ranks[k]] = e
	}
	shared.shifts[me] = uint32(lower>>32) + inEarlierTiles(posts, piece, inTile) - uint32(lower)
	t.Barrier()
	for i := me; i < count; i += Sorters {
		e := shared.entries[i]
		deliver[E, K](values, indices, to, in, r, row, int(shared.shifts[digitOf[E, K](e, place)]+i), e)
	}
}

// rankInWarp counts a digit, and returns how often the warp had it in earlier calls and lower lanes.
func rankInWarp(t gpu.Thread, counts *[Sorters]uint32, digit uint32) uint32 {
	var others uint64
	for bit := range uint32(8) {
		others |= gpu.Ballot(t, digit>>bit&1 != 0) ^ -uint64(digit>>bit&1)
	}
	same, lane := ^others&(^uint64(0)>>(64-t.WarpSize())), uint32(t.Lane())%64
	rank := counts[digit] + uint32(bits.OnesCount64(same&(1<<lane-1)))
	t.WarpBarrier()
	if same>>lane == 1 {
		counts[digit] = rank + 1
	}
	t.WarpBarrier()
	return rank
}

// inEarlierTiles adds up a digit's posts before a tile. A post is 0 until it is one more than the tile's count,
// and in the end has the top bit and the count of all tiles up to there.
func inEarlierTiles(posts []uint32, piece, own uint32) (count uint32) {
	const whole = 1 << 31
	for earlier := int(piece) - 1; earlier >= 0; earlier-- {
		var post uint32
		for post == 0 {
			post = gpu.AtomicLoad(&posts[earlier*Sorters])
		}
		if post >= whole {
			count += post - whole
			break
		}
		count += post - 1
	}
	gpu.AtomicStore(&posts[int(piece)*Sorters], whole|(count+own))
	return count
}

package gpu

import "github.com/kiln/kiln/internal/prim"

// BlockSum is [BlockReduce] with addition.
func BlockSum[T Number](t Thread, v T) T { return reduceBlock(t, v, add[T], anyOrder) }

// BlockMin is [BlockReduce] with Go's min.
func BlockMin[T Number](t Thread, v T) T { return reduceBlock(t, v, lesser[T], anyOrder) }

// BlockMax is [BlockReduce] with Go's max.
func BlockMax[T Number](t Thread, v T) T { return reduceBlock(t, v, greater[T], anyOrder) }

// BlockReduce combines the v of the block's threads that have not returned, in the order
// of [Thread.Rank], and gives each the result. f must be associative, and must not itself
// wait for other threads.
//
// Like every operation on a block, it is a [Thread.Barrier], and brings its own shared memory.
func BlockReduce[T Number](t Thread, v T, f func(x, y T) T) T { return reduceBlock(t, v, f, inOrder) }

// BlockInclusiveSum is [BlockInclusiveScan] with addition.
func BlockInclusiveSum[T Number](t Thread, v T) (prefix, total T) {
	return BlockInclusiveScan(t, v, add[T])
}

// BlockExclusiveSum is [BlockExclusiveScan] with addition.
func BlockExclusiveSum[T Number](t Thread, v T) (prefix, total T) {
	return BlockExclusiveScan(t, v, 0, add[T])
}

// BlockInclusiveScan returns [BlockReduce] over the threads up to and including the caller, and over all.
func BlockInclusiveScan[T Number](t Thread, v T, f func(x, y T) T) (prefix, total T) {
	live := Ballot(t, true)
	prefix = scanLanes(t, live, v, f)
	total, earlier, found := joinWarps(t, isLast(t, live), prefix, f, true)
	if found {
		prefix = f(earlier, prefix)
	}
	return prefix, total
}

// BlockExclusiveScan returns [BlockReduce] over the threads before the caller, or identity
// if there are none, and over all.
func BlockExclusiveScan[T Number](t Thread, v, identity T, f func(x, y T) T) (prefix, total T) {
	live := Ballot(t, true)
	v = scanLanes(t, live, v, f)
	prefix, inWarp := previousLane(t, live, v)
	total, earlier, inBlock := joinWarps(t, isLast(t, live), v, f, true)
	switch {
	case inWarp && inBlock:
		prefix = f(earlier, prefix)
	case inBlock:
		prefix = earlier
	case !inWarp:
		prefix = identity
	}
	return prefix, total
}

func reduceBlock[T Number](t Thread, v T, f func(x, y T) T, commutes bool) T {
	live := Ballot(t, true)
	total, _, _ := joinWarps(t, isLast(t, live), reduceLanes(t, live, v, f, commutes), f, false)
	return total
}

// seats is how many warps meet at once. Only a block of narrow warps needs several rounds.
const seats = 32

// table is where warps meet.
type table[T Number] struct {
	// values holds each warp's own value, and then, in a scan, that of all before it.
	values [seats]T
	total  T
	// taken has a bit for each warp that came. One whose threads have all returned
	// cannot say so, which is why the others clear this first.
	taken uint32
}

// joinWarps combines the v of each warp's one leader. With scan, it also gives the
// value of the warps before the caller's, if it found any.
//
// The first barrier parts one call's reads of values and total from the next call's writes,
// and the last does so for taken.
func joinWarps[T Number](t Thread, leader bool, v T, f func(x, y T) T, scan bool) (total, earlier T, found bool) {
	p := prim.Thread(t)
	shared := prim.Shared[table[T]](p)
	warp, last := rank(p)/prim.WarpSize(p), (blockThreads(p)-1)/prim.WarpSize(p)
	seat := warp % seats
	started := false
	for round := range last/seats + 1 {
		seated := warp/seats == round
		if leader {
			prim.AtomicSwap(&shared.taken, 0)
		}
		prim.Barrier(p)
		if leader && seated {
			shared.values[seat] = v
			prim.AtomicOr(&shared.taken, 1<<seat)
		}
		prim.Barrier(p)
		taken := shared.taken
		first := taken&(1<<seat-1) == 0
		if leader && seated && first {
			if started {
				shared.values[seat], v = total, f(total, v)
			}
			shared.total = joinSeats(shared, taken&(taken-1), min(last+1, seats), v, f, scan)
		}
		prim.Barrier(p)
		if scan && seated && (started || !first) {
			earlier, found = shared.values[seat], true
		}
		if taken != 0 {
			total, started = shared.total, true
		}
	}
	return total, earlier, found
}

// joinSeats combines v with the values at the other seats, which are after its own and below count.
func joinSeats[T Number](shared *table[T], others, count uint32, v T, f func(x, y T) T, scan bool) T {
	for seat := uint32(1); seat < count; seat++ {
		if others>>seat&1 != 0 {
			value := &shared.values[seat%seats]
			next := f(v, *value)
			if scan {
				*value = v
			}
			v = next
		}
	}
	return v
}

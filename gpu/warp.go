package gpu

import "github.com/kiln/kiln/internal/prim"

// Shuffle returns the v of a lane, modulo the warp's size. If that lane has returned,
// or is past the end of the block, the result is any value.
//
// Like every operation on a warp, it waits until each lane has reached it or has returned.
func Shuffle[T Number](t Thread, v T, lane int) T {
	return prim.Shuffle(prim.Thread(t), v, uint32(lane))
}

// ShuffleXor is [Shuffle] from the lane whose number differs in the bits of mask.
func ShuffleXor[T Number](t Thread, v T, mask int) T {
	return prim.Shuffle(prim.Thread(t), v, prim.Lane(prim.Thread(t))^uint32(mask))
}

// ShuffleUp is [Shuffle] from the lane n below. The first n lanes keep their own v, as all do if n is negative.
func ShuffleUp[T Number](t Thread, v T, n int) T {
	from := prim.Lane(prim.Thread(t))
	if steps := uint32(min(uint(n), maxLanes)); from >= steps {
		from -= steps
	}
	return prim.Shuffle(prim.Thread(t), v, from)
}

// ShuffleDown is [Shuffle] from the lane n above. The last n lanes keep their own v, as all do if n is negative.
func ShuffleDown[T Number](t Thread, v T, n int) T {
	from := prim.Lane(prim.Thread(t))
	if steps := uint32(min(uint(n), maxLanes)); from+steps < prim.WarpSize(prim.Thread(t)) {
		from += steps
	}
	return prim.Shuffle(prim.Thread(t), v, from)
}

// Ballot has a bit for each lane that votes true. Ballot(t, true) tells which have not returned.
func Ballot(t Thread, vote bool) uint64 { return prim.Ballot(prim.Thread(t), vote) }

// WarpAny reports whether some lane votes true.
func WarpAny(t Thread, vote bool) bool { return Ballot(t, vote) != 0 }

// WarpAll reports whether every lane that has not returned votes true.
func WarpAll(t Thread, vote bool) bool { return Ballot(t, !vote) == 0 }

// WarpSum is [WarpReduce] with addition.
func WarpSum[T Number](t Thread, v T) T { return reduceLanes(t, Ballot(t, true), v, add[T], anyOrder) }

// WarpMin is [WarpReduce] with Go's min.
func WarpMin[T Number](t Thread, v T) T {
	return reduceLanes(t, Ballot(t, true), v, lesser[T], anyOrder)
}

// WarpMax is [WarpReduce] with Go's max.
func WarpMax[T Number](t Thread, v T) T {
	return reduceLanes(t, Ballot(t, true), v, greater[T], anyOrder)
}

// WarpReduce combines the v of the lanes that have not returned, in order, and gives
// each the result. f must be associative, and must not itself wait for other threads.
func WarpReduce[T Number](t Thread, v T, f func(x, y T) T) T {
	return reduceLanes(t, Ballot(t, true), v, f, inOrder)
}

// WarpInclusiveSum is [WarpInclusiveScan] with addition.
func WarpInclusiveSum[T Number](t Thread, v T) T { return WarpInclusiveScan(t, v, add[T]) }

// WarpExclusiveSum is [WarpExclusiveScan] with addition.
func WarpExclusiveSum[T Number](t Thread, v T) T { return WarpExclusiveScan(t, v, 0, add[T]) }

// WarpInclusiveScan is [WarpReduce] over the lanes up to and including the caller's.
func WarpInclusiveScan[T Number](t Thread, v T, f func(x, y T) T) T {
	return scanLanes(t, Ballot(t, true), v, f)
}

// WarpExclusiveScan is [WarpReduce] over the lanes below the caller's, or identity if there are none.
func WarpExclusiveScan[T Number](t Thread, v, identity T, f func(x, y T) T) T {
	live := Ballot(t, true)
	if before, found := previousLane(t, live, scanLanes(t, live, v, f)); found {
		return before
	}
	return identity
}

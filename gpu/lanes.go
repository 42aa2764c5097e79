package gpu

import "github.com/kiln/kiln/internal/prim"

// Reductions and scans join runs of 1, 2, 4... lanes in pairs. Their parameter live has
// a bit for each lane that takes part. A full warp takes a loop that unrolls; any other
// takes one that stays small, and joins the same runs by their last live lanes.

const maxLanes = 64

// A function that commutes may take its operands in any order, which saves a select in each step.
const (
	anyOrder = true
	inOrder  = false
)

func isFull(t Thread, live uint64) bool {
	return live == ^uint64(0)>>(maxLanes-prim.WarpSize(prim.Thread(t)))
}

// lastLane finds the last live lane of count, starting at first.
func lastLane(live uint64, first, count uint32) (lane uint32, found bool) {
	run := live >> first & (1<<count - 1)
	return first + maxLanes - 1 - uint32(prim.LeadingZeros(run)), run != 0
}

// isLast reports whether the caller is the last live lane.
func isLast(t Thread, live uint64) bool {
	return prim.Lane(prim.Thread(t)) == maxLanes-1-uint32(prim.LeadingZeros(live))
}

// previousLane returns the v of the live lane before the caller's.
func previousLane[T Number](t Thread, live uint64, v T) (before T, found bool) {
	from, found := lastLane(live, 0, prim.Lane(prim.Thread(t)))
	return prim.Shuffle(prim.Thread(t), v, from), found
}

func join[T Number](own, other T, otherFirst bool, f func(x, y T) T) T {
	if otherFirst {
		own, other = other, own
	}
	return f(own, other)
}

func reduceLanes[T Number](t Thread, live uint64, v T, f func(x, y T) T, commutes bool) T {
	p := prim.Thread(t)
	lane := prim.Lane(p)
	if isFull(t, live) {
		run := uint32(1)
		for pairs := prim.WarpSize(p) / 2; pairs > 0; pairs /= 2 {
			v = join(v, prim.Shuffle(p, v, lane^run), !commutes && lane&run != 0, f)
			run *= 2
		}
		return v
	}
	for run := uint32(1); live>>run != 0; run *= 2 {
		from, found := lastLane(live, (lane^run)&-run, run)
		if other := prim.Shuffle(p, v, from); found {
			v = join(v, other, !commutes && lane&run != 0, f)
		}
	}
	return v
}

func scanLanes[T Number](t Thread, live uint64, v T, f func(x, y T) T) T {
	p := prim.Thread(t)
	lane := prim.Lane(p)
	if isFull(t, live) {
		run := uint32(1)
		for pairs := prim.WarpSize(p) / 2; pairs > 0; pairs /= 2 {
			if before := prim.Shuffle(p, v, lane&-(2*run)|(run-1)); lane&run != 0 {
				v = f(before, v)
			}
			run *= 2
		}
		return v
	}
	for run := uint32(1); live>>run != 0; run *= 2 {
		from, found := lastLane(live, lane&-(2*run), run)
		if before := prim.Shuffle(p, v, from); found && lane&run != 0 {
			v = f(before, v)
		}
	}
	return v
}

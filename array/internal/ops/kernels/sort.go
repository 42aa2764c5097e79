package kernels

import "github.com/kiln/kiln/gpu"

// A merge sort. A kernel leaves its entries in "to", or if that is empty, writes the result.

// SortTiles sorts rows in pieces, each by a team of 1<<teamBits threads. Only a whole block leaves a row in several.
//
//kiln:block Sorters
func SortTiles[E Entry[E, K], K, U Bits](t gpu.Thread, values []U, indices []int, to []E, in []U, r Rows, teamBits, pieces uint32) {
	shared, me, block := gpu.Shared[sortMemory[E]](t), uint32(t.ThreadIdx().X), uint32(t.BlockIdx().X)
	team := uint32(1) << (teamBits % 32)
	row, first := int(block/pieces)*int(Sorters>>(teamBits%32))+int(me>>(teamBits%32)), block%pieces*sortTile
	member, n := me&(team-1), uint32(r.N)
	if row >= r.Count {
		n = 0
	}
	var own [Items]E
	for k := range own {
		own[k] = own[k].last()
		if i := first + member + uint32(k)*team; i < n {
			own[k] = entryOf[E, K](r, in[row*r.N+int(i)], i)
		}
	}
	sortTeams[E, K](t, shared, me, team, &own)
	for k := member; k < team*Items && first+k < n; k += team {
		deliver[E, K](values, indices, to, in, r, row, int(first+k), shared[(me-member)*Items+k])
	}
}

// MergeTiles joins the pairs of sorted runs of each row. A run has so many tiles, a power of two, and a block makes one tile.
//
//kiln:block Sorters
func MergeTiles[E Entry[E, K], K, U Bits](t gpu.Thread, values []U, indices []int, to, from []E, in []U, r Rows, run, pieces uint32) {
	shared, me, block := gpu.Shared[sortMemory[E]](t), uint32(t.ThreadIdx().X), uint32(t.BlockIdx().X)
	row, n := int(block/pieces), uint32(r.N)
	entries, first := from[row*r.N:], block%pieces*sortTile
	left, count := block%pieces&-(2*run)*sortTile, min(sortTile, n-first)
	right := left + min(run*sortTile, n-left)
	end := right + min(run*sortTile, n-right)

	taken := gpu.Shared[[2]uint32](t)
	for side := me; side < 2; side += Sorters {
		taken[side] = split[E, K](entries, left, right, end, first-left+side*count)
	}
	t.Barrier()
	lefts := taken[1] - taken[0]
	i, j := left+taken[0], right+first-left-taken[0]-lefts
	var own [Items]E
	for k := range own {
		at := min(me+uint32(k)*Sorters, count-1)
		if at < lefts {
			at += i
		} else {
			at += j
		}
		own[k] = entries[at]
	}
	for k, e := range own {
		shared[me+uint32(k)*Sorters] = e
	}
	t.Barrier()
	mergeItems[E, K](&own, shared, 0, lefts, count, min(me*Items, count))
	publish(t, shared, me, &own)
	for k := me; k < count; k += Sorters {
		deliver[E, K](values, indices, to, in, r, row, int(first+k), shared[k])
	}
}

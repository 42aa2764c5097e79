package kernels

import (
	"math/bits"

	"github.com/kiln/kiln/gpu"
)

// A CPU sorts by spreading entries over buckets that divide the range of their keys evenly, and so on within each bucket that
// is not small. Then no entry is far from its place, and comparing each with its near neighbours, in vectors, finds that.
// Nothing branches on a comparison, and equal keys never change their order.

const (
	bucketBits = 12
	// smallBucket is the most entries that are left in one. A whole list may have twice as many.
	smallBucket = 24
	// settled is how many entries are placed at a time.
	settled = 256
	// Glance is how many elements are tested at a time against a limit.
	Glance = 64
	// sampled elements of a row decide how it is divided among blocks.
	sampled = 512
)

// Sharing says who sorts what. A block has so many rows, or else one of so many parts of a row's keys. It holds so many entries
// at a time, which is a whole row unless that has room for what is kept and a glance.
type Sharing struct{ Rows, Parts, Room int }

// sifter is a block's memory.
type sifter[E Entry[E, K], K Bits] struct {
	// An entry is collected in loose, and ends in sorted.
	loose, sorted []E
	*tables[K]
}

type tables[K Bits] struct {
	counts [1 << bucketBits]uint32
	// keys has a margin on each side.
	keys [settled + 4*smallBucket]K
}

func keyOf[E Entry[E, K], K Bits](e E) K {
	key, _ := e.parts()
	return key
}

// sort orders the first n loose entries.
func (s sifter[E, K]) sort(n int) {
	largest := n
	if n > 2*smallBucket {
		largest = s.spreadAll(n)
	}
	for start := 0; start < n; start += settled {
		s.settle(start, n, largest-1)
	}
}

// spreadAll returns the size of the largest bucket that is out of order. Those that are still to be spread form a list: each
// has its end and the start of the next in its first sorted entry.
func (s sifter[E, K]) spreadAll(n int) (largest int) {
	var link E
	s.sorted[0] = link.with(K(n), uint32(n))
	for next := uint32(0); int(next) < n; {
		start := next
		end, after := s.sorted[start].parts()
		next = after
		from := start
		for _, count := range s.counts[:s.spread(s.loose[start:end], s.sorted[start:end])] {
			to := start + count
			if to-from > smallBucket {
				s.sorted[from], next = link.with(K(to), next), from
			} else {
				largest = max(largest, int(to-from))
			}
			from = to
		}
	}
	return largest
}

// spread orders entries by their buckets, and leaves the ends of those in counts. It returns their number, or 0 if all keys are equal.
func (s sifter[E, K]) spread(entries, spare []E) int {
	low, high := ^K(0), K(0)
	for _, e := range entries {
		low, high = min(low, keyOf(e)), max(high, keyOf(e))
	}
	if low == high {
		return 0
	}
	shift := uint(max(bits.Len64(uint64(high-low))-min(bits.Len(uint(len(entries))), bucketBits), 0)) % 64
	bucket := func(key K) uint64 { return uint64(key-low) >> shift }
	counts := s.counts[:bucket(high)+1]
	for i := range counts {
		counts[i] = 0
	}
	for i, e := range entries {
		spare[i] = e
		counts[bucket(keyOf(e))]++
	}
	var sum uint32
	for i, count := range counts {
		counts[i], sum = sum, sum+count
	}
	for _, e := range spare {
		own := bucket(keyOf(e))
		entries[counts[own]], counts[own] = e, counts[own]+1
	}
	return len(counts)
}

// settle moves some of n loose entries to their sorted places, from which none is further than reach.
func (s sifter[E, K]) settle(start, n, reach int) {
	const margin, vector = 2 * smallBucket, 16
	count := min(n-start, settled)
	whole, before, after := (count+vector-1)&-vector, min(start, margin), min(n-start, settled+margin)
	for i := range margin {
		s.keys[i] = 0
	}
	for i := whole - vector; i < whole+margin; i++ {
		s.keys[margin+i] = ^K(0)
	}
	for i, e := range s.loose[start-before : start+after] {
		s.keys[margin-before+i] = keyOf(e)
	}
	var moves [settled]K
	for distance := 1; distance <= reach; distance++ {
		own, later, earlier := s.keys[margin:], s.keys[margin+distance:], s.keys[margin-distance:]
		for i := range whole {
			moves[i] += one[K](later[i] < own[i]) - one[K](earlier[i] > own[i])
		}
	}
	for i, e := range s.loose[start:][:count] {
		s.sorted[start+i+int(int32(moves[i]))] = e
	}
}

func one[T gpu.Number](b bool) (x T) {
	if b {
		x = 1
	}
	return x
}

// collectBelow adds to so many entries the elements of a row, from next on, whose keys are below a limit. It goes on while there is
// room for a glance, and returns the new count and next.
func collectBelow[E Entry[E, K], K, U Bits](to []E, row []U, r Rows, count, next int, limit K) (int, int) {
	for ; next < len(row) && count+Glance <= len(to); next += Glance {
		some, least := row[next:min(next+Glance, len(row))], ^K(0)
		for _, element := range some {
			least = min(least, keyOf(entryOf[E, K](r, element, 0)))
		}
		for i := 0; i < len(some) && least < limit; i++ {
			e := entryOf[E, K](r, some[i], uint32(next+i))
			to[count] = e
			count += one[int](keyOf(e) < limit)
		}
	}
	return count, next
}

// boundary returns the entry that starts a part of a row: a sample that has the right share of the others before it.
func boundary[E Entry[E, K], K Bits](samples *[sampled]E, part, parts int) (found E) {
	if part == parts {
		return found.last()
	}
	for i := 0; i < sampled && part > 0; i++ {
		rank := 0
		for _, other := range samples {
			rank += one[int](other.before(samples[i]))
		}
		if rank == part*sampled/parts {
			return samples[i]
		}
	}
	return found
}

// collectPart puts a part of a row's entries where they will end up. It returns the rank of the first, and their number.
func collectPart[E Entry[E, K], K, U Bits](to []E, samples *[sampled]E, row []U, r Rows, part, parts int) (first, count int) {
	for i := range samples {
		at := i * len(row) / sampled
		samples[i] = entryOf[E, K](r, row[at], uint32(at))
	}
	low, high := boundary[E, K](samples, part, parts), boundary[E, K](samples, part+1, parts)
	var below, end uint32
	for i, element := range row {
		e := entryOf[E, K](r, element, uint32(i))
		below, end = below+one[uint32](e.before(low)), end+one[uint32](e.before(high))
	}
	for i, next := 0, below; next < end; i++ {
		e := entryOf[E, K](r, row[i], uint32(i))
		to[next] = e
		next += one[uint32](e.before(high)) - one[uint32](e.before(low))
	}
	return int(below), int(end - below)
}

// SortBuckets sorts rows. Each block, or each row that is in parts, has twice its room in memory.
//
//kiln:block 1
func SortBuckets[E Entry[E, K], K, U Bits](t gpu.Thread, values []U, indices []int, memory []E, in []U, r Rows, share Sharing) {
	team, part := t.Index()/share.Parts, t.Index()%share.Parts
	own := memory[2*team*share.Room:][:2*share.Room]
	s := sifter[E, K]{own[:share.Room], own[share.Room:], gpu.Shared[tables[K]](t)}
	for i := team * share.Rows; i < min((team+1)*share.Rows, r.Count); i++ {
		row, first, count, next := in[i*r.N:][:r.N], 0, share.Room, share.Room
		if share.Parts > 1 {
			first, count = collectPart[E, K](s.loose, gpu.Shared[[sampled]E](t), row, r, part, share.Parts)
			s.loose, s.sorted = s.loose[first:], s.sorted[first:]
		} else {
			for j, element := range row[:count] {
				s.loose[j] = entryOf[E, K](r, element, uint32(j))
			}
		}
		for {
			if s.sort(count); next >= r.N {
				break
			}
			copy(s.loose, s.sorted[:r.Kept])
			count, next = collectBelow[E, K](s.loose, row, r, r.Kept, next, keyOf(s.sorted[r.Kept-1]))
		}
		for j := range min(count, r.Kept-first) {
			emit[E, K](values, indices, in, r, i, first+j, s.sorted[j])
		}
	}
}

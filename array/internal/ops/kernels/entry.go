package kernels

import "github.com/kiln/kiln/gpu"

// Sorting works on entries: a key that has an element's order, and then the element's index in its row.
// No two entries of a row are equal, so ties keep their order however the work is done.

// Each compile sets these.
const (
	// Floats says that the elements are floats.
	Floats = 0
	// Items is how many entries a thread sorts. It is odd, which spreads the threads over the banks.
	Items = 9
	// Sorters is the threads of a block, which holds a tile of entries. It is a power of two, and less only on a small device.
	Sorters = 256
)

const sortTile = Sorters * Items

// Bits is an element of any type, as it is stored.
type Bits interface {
	uint8 | uint16 | uint32 | uint64
}

// Entry is the constraint of [Short] and [Long].
type Entry[E any, K Bits] interface {
	with(key K, index uint32) E
	parts() (key K, index uint32)
	before(E) bool
	// last comes after every entry of a row.
	last() E
}

// Short is the entry of an element of up to 32 bits.
type Short uint64

func (Short) with(key, index uint32) Short { return Short(key)<<32 | Short(index) }
func (e Short) parts() (uint32, uint32)    { return uint32(e >> 32), uint32(e) }
func (e Short) before(f Short) bool        { return e < f }
func (Short) last() Short                  { return 1<<64 - 1 }

// Long is the entry of an element of 64 bits.
type Long struct{ Key, Index uint64 }

func (Long) with(key uint64, index uint32) Long { return Long{key, uint64(index)} }
func (e Long) parts() (uint64, uint32)          { return e.Key, uint32(e.Index) }
func (Long) last() Long                         { return Long{1<<64 - 1, 1<<32 - 1} }
func (e Long) before(f Long) bool {
	return e.Key < f.Key || e.Key == f.Key && uint32(e.Index) < uint32(f.Index)
}

var (
	_ Entry[Short, uint32] = Short(0)
	_ Entry[Long, uint64]  = Long{}
)

// Rows describes a sort of rows of N elements, of which the first Kept are wanted.
type Rows struct {
	Count, N, Kept int
	// Sign and Infinity are bits of a float. Flip has the bits of a key that are inverted.
	Sign, Infinity, Flip uint64
}

// entryOf gives both zeros one key, and every NaN the last.
func entryOf[E Entry[E, K], K, U Bits](r Rows, element U, index uint32) (e E) {
	key := K(element)
	if Floats == 0 {
		return e.with(key^K(r.Flip), index)
	}
	size := key &^ K(r.Sign)
	if key != size {
		key = -size
	}
	if key = (key + K(r.Sign)) ^ K(r.Flip); size > K(r.Infinity) {
		key = ^K(0)
	}
	return e.with(key, index)
}

// emit writes the result at a rank of a row. Values or indices is empty if it is not wanted.
func emit[E Entry[E, K], K, U Bits](values []U, indices []int, in []U, r Rows, row, rank int, e E) {
	key, index := e.parts()
	if len(indices) > 0 {
		indices[row*r.Kept+rank] = int(index)
	}
	if len(values) == 0 {
		return
	}
	element, sign := key^K(r.Flip), K(r.Sign)
	switch {
	case Floats == 0:
	case element == sign || key == ^K(0):
		element = K(in[row*r.N+int(index)])
	case element > sign:
		element -= sign
	default:
		element = (sign - element) | sign
	}
	values[row*r.Kept+rank] = U(element)
}

// deliver leaves an entry in "to", or if that is empty, writes the result.
func deliver[E Entry[E, K], K, U Bits](values []U, indices []int, to []E, in []U, r Rows, row, rank int, e E) {
	if len(to) > 0 {
		to[row*r.N+rank] = e
	} else if rank < r.Kept {
		emit[E, K](values, indices, in, r, row, rank, e)
	}
}

// sortMemory is a block's entries.
type sortMemory[E any] [sortTile]E

// split returns how many of the first n entries of the merge of two sorted runs are from the left one.
func split[E Entry[E, K], K Bits](entries []E, left, right, end, n uint32) uint32 {
	low, high := n-min(n, end-right), min(n, right-left)
	for low < high {
		if middle := (low + high) / 2; entries[left+middle].before(entries[right+n-1-middle]) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// mergeItems sets own to the entries, from the n'th on, of the merge of two sorted runs that are neighbours.
func mergeItems[E Entry[E, K], K Bits](own *[Items]E, shared *sortMemory[E], left, right, end, n uint32) {
	taken := split[E, K](shared[:], left, right, end, n)
	i, j := left+taken, right+n-taken
	// What is read past the end of a run is not used.
	x, y := shared[min(i, sortTile-1)], shared[min(j, sortTile-1)]
	for k := range own {
		fromLeft := j >= end || i < right && x.before(y)
		next := j + 1
		if own[k] = y; fromLeft {
			own[k], next = x, i+1
		}
		if e := shared[min(next, sortTile-1)]; fromLeft {
			x, i = e, next
		} else {
			y, j = e, next
		}
	}
}

// publish puts each thread's entries in its place, once all have read what they need.
func publish[E any](t gpu.Thread, shared *sortMemory[E], me uint32, own *[Items]E) {
	t.Barrier()
	for k, e := range own {
		shared[me*Items+uint32(k)] = e
	}
	t.Barrier()
}

// sortTeams sorts the entries of each team of threads, whose size is a power of two, into shared memory.
func sortTeams[E Entry[E, K], K Bits](t gpu.Thread, shared *sortMemory[E], me, team uint32, own *[Items]E) {
	order := func(k int) {
		if own[k+1].before(own[k]) {
			own[k], own[k+1] = own[k+1], own[k]
		}
	}
	for range (Items + 1) / 2 {
		for k := range Items / 2 {
			order(2 * k)
		}
		for k := range Items / 2 {
			order(2*k + 1)
		}
	}
	for threads := uint32(1); ; threads *= 2 {
		if publish(t, shared, me, own); threads >= team {
			return
		}
		left := me & -(2 * threads) * Items
		mergeItems[E, K](own, shared, left, left+threads*Items, left+2*threads*Items, me*Items-left)
	}
}

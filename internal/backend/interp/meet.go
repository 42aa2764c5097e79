package interp

import "slices"

// meetAtOnce holds a meeting if all who must be there are running.
func (m *machine) meetAtOnce(at *segment) bool {
	here := &m.running.threads
	if at.exit == meetBlock {
		if m.debug && *here == m.live {
			m.debugger.blockMet(at, here.first())
		}
		return *here == m.live
	}
	if m.debug {
		m.debugger.warpReached(at)
	}
	if *here != m.live && m.wholeWarps(here) != *here {
		return false
	}
	m.exchange(here)
	return true
}

// wholeWarps returns the members of a set whose warps have no other live thread.
func (m *machine) wholeWarps(s *threadSet) (whole threadSet) {
	for start := 0; start < m.threads; start += m.warpSize {
		if members := s.warp(start, m.warpSize); members == m.live.warp(start, m.warpSize) {
			whole[start/64] |= members << (start % 64)
		}
	}
	return whole
}

// exchange keeps what whole warps have offered, since some of their threads may offer again before others have looked.
func (m *machine) exchange(warps *threadSet) {
	offered := elements[uint64](m, m.offered)
	for start := 0; start < m.threads; start += m.warpSize {
		if members := warps.warp(start, m.warpSize); members != 0 {
			copy(m.given[start:start+m.warpSize], offered[start:])
			m.met[start/64] ^= (m.met.warp(start, m.warpSize) ^ members) << (start % 64)
			if m.debug {
				m.debugger.warpMet(start)
			}
		}
	}
}

// release readies the waiting threads whose meetings are complete.
func (m *machine) release() {
	var at [finish]threadSet
	for i := range m.waiting {
		at[m.segments[m.waiting[i].segment].exit].include(&m.waiting[i].threads)
	}
	freed := at[meetBlock]
	if freed != m.live {
		freed = m.wholeWarps(&at[meetWarp])
		m.exchange(&freed)
	} else if m.debug {
		m.debugger.blockMet(m.waitsAt(freed.first()), freed.first())
	}
	if freed.empty() && len(m.ready) == 0 {
		m.deadlock(&at[meetWarp], &at[meetBlock])
	}
	for i := range m.waiting {
		w := &m.waiting[i]
		going := group{m.segments[w.segment].next, w.threads}
		w.threads.exclude(&freed)
		if going.threads.exclude(&w.threads); !going.threads.empty() {
			m.enlist(&m.ready, going, w.cells)
		}
		if w.threads.empty() {
			m.spareCells = append(m.spareCells, w.cells)
		}
	}
	m.waiting = slices.DeleteFunc(m.waiting, func(w suspended) bool { return w.threads.empty() })
}

// deadlock reports a warp that has threads at both kinds of meeting, which is the only way for all to be stuck.
func (m *machine) deadlock(atWarp, atBarrier *threadSet) {
	one := atWarp.first()
	start := int(one) / m.warpSize * m.warpSize
	var mates threadSet
	mates[start/64] = atBarrier.warp(start, m.warpSize) << (start % 64)
	other := mates.first()
	m.fail(one, m.waitsAt(one).pos, "deadlock: this thread waits for its warp, but %s of that warp waits at the barrier at %v",
		m.name(other), m.waitsAt(other).pos)
}

func (m *machine) waitsAt(i lane) *segment {
	w := slices.IndexFunc(m.waiting, func(w suspended) bool { return w.threads.warp(int(i), 1) != 0 })
	return m.segments[m.waiting[w].segment]
}

var shuffles = [...]action{1: shuffle[uint8], 2: shuffle[uint16], 4: shuffle[uint32], 8: shuffle[uint64]}

func shuffle[T unsigned](m *machine, s *step, lanes []lane) {
	d, source, within := elements[T](m, s.d), read[uint32](m, s.a), lane(m.warpSize-1)
	for _, i := range lanes {
		d[i] = T(m.given[i&^within|lane(source.at(i))&within])
	}
}

func ballot(m *machine, s *step, lanes []lane) {
	d, start, votes := elements[uint64](m, s.d), -1, uint64(0)
	for _, i := range lanes {
		if first := int(i) &^ (m.warpSize - 1); first != start {
			start, votes = first, 0
			for n, vote := range m.given[start : start+m.warpSize] {
				votes |= vote & 1 << n
			}
			votes &= m.met.warp(start, m.warpSize)
		}
		d[i] = votes
	}
}

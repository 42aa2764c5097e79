package interp

import (
	"runtime"
	"slices"

	"github.com/kiln/kiln/internal/backend/host"
)

// Threads that part at a branch form groups. The group that is earliest in the
// program runs, and the others are parked until it catches up with them. That is
// the order in which a uniform register is right for all who read it.
//
// A group that must wait for a later one leaves that order: it is suspended, with
// a copy of the uniform registers, and goes on when all the rest have stopped.

// patience is how often a group goes round a loop that may be a wait, before the others get a turn.
const patience = 8

// group is threads at the start of one segment, or, while they wait to meet others, at its end.
type group struct {
	segment int
	threads threadSet
}

type suspended struct {
	group
	cells []uint64
}

type scheduler struct {
	// words is how much of a threadSet the block fills.
	words          int
	everyone, live threadSet

	running group
	// lanes lists the running threads. It is nil from when they change until it is needed.
	lanes  []lane
	buffer [host.MaxThreads]lane
	// parked is in falling order of segment.
	parked         []group
	waiting, ready []suspended
	spareCells     [][]uint64
	spun           uint

	// given holds what each warp's threads offered when they last met, and met who they were.
	given [host.MaxThreads]uint64
	met   threadSet
}

// schedule runs a block to its end.
func (m *machine) schedule() {
	m.live, m.running, m.lanes = m.everyone, group{0, m.everyone}, allLanes[:m.threads]
	m.parked, m.waiting, m.ready = m.parked[:0], m.waiting[:0], m.ready[:0]
	for {
		s := m.segments[m.running.segment]
		if len(s.steps) > 0 {
			m.runSteps(s.steps)
		}
		if !m.leave(s) && !m.switchGroup() {
			return
		}
	}
}

func (m *machine) runSteps(steps []step) {
	if m.lanes == nil {
		m.lanes = m.running.threads.appendTo(m.buffer[:0])
	}
	for i := range steps {
		if s := &steps[i]; s.once {
			s.do(m, s, allLanes[:1])
		} else {
			s.do(m, s, m.lanes)
		}
	}
}

// leave takes the running group past the end of a segment, and reports whether it still runs.
func (m *machine) leave(s *segment) bool {
	next := s.next
	switch s.exit {
	case branch:
		next = m.branch(s)
	case repeat, spin:
		if m.stopped.Load() {
			panic(errStopped)
		}
		if s.exit == spin && m.yields() {
			m.running.segment = next
			m.suspend(&m.ready)
			return false
		}
	case meetBlock, meetWarp:
		if !m.meetAtOnce(s) {
			m.suspend(&m.waiting)
			return false
		}
	case finish:
		if m.debug {
			m.debugger.threadsEnded(s)
		}
		m.live.exclude(&m.running.threads)
		return false
	}
	m.running.segment = next
	if n := len(m.parked); n > 0 && m.parked[n-1].segment <= next {
		m.park(&m.running)
		return false
	}
	return true
}

// branch returns where the running threads go. If they disagree, those that go further are parked.
func (m *machine) branch(s *segment) int {
	bools := elements[byte](m, s.condition)
	if s.condition.uniform() {
		if bools[0]&1 != 0 {
			return s.next
		}
		return s.otherwise
	}
	var yes threadSet
	var anyYes, anyNo uint64
	for w, word := range m.running.threads[:m.words] {
		if word != 0 {
			yes[w] = word & pack((*[64]byte)(bools[64*w:]))
			anyYes, anyNo = anyYes|yes[w], anyNo|(word^yes[w])
		}
	}
	switch {
	case anyNo == 0:
		return s.next
	case anyYes == 0:
		return s.otherwise
	}
	m.running.threads.exclude(&yes)
	near, far := group{s.next, yes}, group{s.otherwise, m.running.threads}
	if near.segment > far.segment {
		near, far = far, near
	}
	m.park(&far)
	m.running.threads, m.lanes = near.threads, nil
	return near.segment
}

func (m *machine) park(g *group) {
	i := len(m.parked)
	for i > 0 && m.parked[i-1].segment < g.segment {
		i--
	}
	if i > 0 && m.parked[i-1].segment == g.segment {
		m.parked[i-1].threads.include(&g.threads)
	} else {
		m.parked = slices.Insert(m.parked, i, *g)
	}
}

// yields reports whether a group that may be waiting in a loop should let the rest of its block run.
func (m *machine) yields() bool {
	if m.spun++; m.spun%(32*patience) == 0 {
		runtime.Gosched() // It may be waiting for another block.
	}
	return m.spun%patience == 0 && m.running.threads != m.live
}

func (m *machine) suspend(list *[]suspended) { m.enlist(list, m.running, m.cells) }

// enlist adds threads to a list: to a group that is in the same state, if there is one.
func (m *machine) enlist(list *[]suspended, g group, cells []uint64) {
	for i := range *list {
		if other := &(*list)[i]; other.segment == g.segment && m.agree(g.segment, other.cells, cells) {
			other.threads.include(&g.threads)
			return
		}
	}
	var room []uint64
	if n := len(m.spareCells); n > 0 {
		room, m.spareCells = m.spareCells[n-1], m.spareCells[:n-1]
	}
	*list = append(*list, suspended{g, append(room[:0], cells...)})
}

// agree compares the uniform registers that are in use at either end of a segment.
func (m *machine) agree(segment int, a, b []uint64) bool {
	start, end := m.segments[segment].at, m.segments[segment+1].at
	for i, r := range m.uniforms {
		if a[i] != b[i] && (r.first <= start && start <= r.last || r.first <= end && end <= r.last) {
			return false
		}
	}
	return true
}

// switchGroup finds the next threads to run, and reports whether there are any.
func (m *machine) switchGroup() bool {
	m.lanes = nil
	if n := len(m.parked); n > 0 {
		m.running, m.parked = m.parked[n-1], m.parked[:n-1]
		return true
	}
	if len(m.waiting) > 0 {
		m.release()
	}
	if len(m.ready) == 0 {
		return false
	}
	m.running = m.ready[0].group
	copy(m.cells, m.ready[0].cells)
	m.spareCells = append(m.spareCells, m.ready[0].cells)
	m.ready = slices.Delete(m.ready, 0, 1)
	return true
}

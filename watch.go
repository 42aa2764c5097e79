package kiln

import (
	"maps"
	"math"
	"slices"
	"sync/atomic"

	"github.com/kiln/kiln/internal/report"
)

// watch is a run of one queue's launches that share a fault. That holds only the first failure, so the launches
// after it count as failed too. They are, since each uses what the one before it wrote. The device's mu guards it,
// but for what is atomic, which the peers that have copied its results read too.
type watch struct {
	q *queue
	// box is nil once the queue has moved on, and in the watch of a ledger.
	box *mailbox[report.Fault]
	// cleared is the last step that is known not to have failed.
	cleared atomic.Uint64
	failure atomic.Pointer[failure]
	// place is where inherit last put it.
	place int
	// kept says that a graph's kernels have the fault, and replay is the first that is not known to be done.
	kept   bool
	replay uint64
}

// someReplay is the step that a native graph's kernels report, since their arguments are the same in each replay.
const someReplay = math.MaxUint64

// keep makes the watch a graph's, in the place of the one that it had.
func (w *watch) keep(place **watch, step uint64) {
	if old := *place; old != nil {
		old.kept = false
	}
	if *place != w {
		w.box.contents.Blank()
	}
	if *place != w || w.box.last <= w.cleared.Load() {
		w.replay = step
	}
	*place, w.kept = w, true
}

// watchFor returns the watch that a graph keeps, or the one whose last launch a launch depends on, or else the last idle one, or nil.
func (q *queue) watchFor(uses []use, kept **watch) *watch {
	if kept != nil {
		if w := *kept; w != nil && w.q == q && w.box != nil {
			return w
		}
		uses = nil
	}
	for _, u := range uses {
		for _, c := range slices.Backward(u.causes) {
			if w := c.watch; w.q == q && w.box != nil && !w.kept && c.open() && c.step == w.box.last {
				return w
			}
		}
	}
	if idle := q.inbox.idle; len(idle) > 0 {
		return idle[len(idle)-1]
	}
	return nil
}

// addWatch sees to it that one is idle. The queue is locked, and its last step is stamped but not yet submitted.
func (q *queue) addWatch() error {
	const between = 32
	d, in := q.dev, &q.inbox
	count := func() (open, idle int) {
		d.mu.Lock()
		defer d.mu.Unlock()
		return len(in.open), len(in.idle)
	}
	if open, _ := count(); open > 0 && open%between == 0 {
		if err := q.noteProgress(); err != nil {
			return err
		}
		if _, idle := count(); idle > 0 {
			return nil
		}
	}
	box, err := d.reports.faults.get(d)
	if err == nil {
		in.used.Store(true)
		d.mu.Lock()
		defer d.mu.Unlock()
		in.idle = append(in.idle, &watch{q: q, box: box})
	}
	return err
}

// noteProgress reviews the steps up to the point that it last recorded, if they are done, and then records another.
// So a queue has about twice as many watches as a driver holds launches, at most, even if nobody waits for it.
func (q *queue) noteProgress() (err error) {
	p := &q.inbox.progress
	if p.event == nil {
		if p.event, err = q.dev.events.get(false); err != nil {
			return err
		}
	}
	if p.q != nil {
		if done, err := p.event.Done(); !done || err != nil {
			return err
		}
		p.reached()
		q.reviewFaults()
	}
	if err = p.record(q); err == nil {
		p.step--
	}
	return err
}

// reviewFaults looks for failures among the steps that are known to be done.
func (q *queue) reviewFaults() {
	d, in := q.dev, &q.inbox
	d.mu.Lock()
	ended := q.ended.Load() // If so, passed is final.
	passed := q.passed.Load()
	retire := func(w *watch) { in.spent, w.box = append(in.spent, w.box), nil }
	in.open = slices.DeleteFunc(in.open, func(w *watch) bool {
		switch w.inspect(passed); {
		case w.failure.Load() != nil:
			// A fault is never reset under queued kernels: they poll it, and a GPU's swap is not atomic for the host.
			d.reports.add(w.failure.Load())
			retire(w)
		case w.box.last <= passed && (!w.kept || ended):
			in.idle = append(in.idle, w)
		default:
			return false
		}
		return true
	})
	if ended {
		for _, w := range in.idle {
			retire(w)
		}
		in.idle = nil
	}
	var free []*mailbox[report.Fault]
	in.spent = slices.DeleteFunc(in.spent, func(box *mailbox[report.Fault]) bool {
		if box.last <= passed {
			free = append(free, box)
		}
		return box.last <= passed
	})
	d.mu.Unlock()
	for _, box := range free {
		*box.contents = report.Fault{}
		d.reports.faults.put(box)
	}
}

// inspect looks for a failure among the steps up to passed.
func (w *watch) inspect(passed uint64) {
	// Step is 0 until the winning thread has set it, and the rest is whole once that step is done.
	step := atomic.LoadUint64(&w.box.contents.Step)
	// A fault that is half written is that of a replay which is still running.
	if step == someReplay && (w.box.last <= passed || w.box.contents.Whole()) {
		step = max(w.replay, w.cleared.Load()+1)
	}
	if step != 0 && step <= passed {
		w.failure.Store(&failure{err: explain(w.box), q: w.q, step: step})
		return
	}
	w.cleared.Store(passed)
	const kept = 32
	if len(w.box.senders) > kept {
		maps.DeleteFunc(w.box.senders, func(_ uint64, s sender) bool { return s.step <= passed })
	}
}

package kiln

import (
	"context"
	"sync"

	"github.com/kiln/kiln/driver"
)

// point is an event and the step that it follows.
type point struct {
	q     *queue
	event driver.Event
	step  uint64
	// after holds the steps of other queues that it follows too.
	after []position
}

type position struct {
	q    *queue
	step uint64
}

// record is the end of a step that somebody will wait for. The queue is locked.
func (p *point) record(q *queue) error {
	if err := q.native.Record(p.event); err != nil {
		return err
	}
	p.q, p.step, p.after = q, q.queued.Load(), p.after[:0]
	for other, step := range q.seen {
		if step > other.passed.Load() {
			p.after = append(p.after, position{other, step})
		} else {
			delete(q.seen, other)
		}
	}
	return nil
}

// reached notes that the event is done.
func (p *point) reached() {
	// The others come first: whoever sees this step as done may rely on them.
	for _, other := range p.after {
		other.q.pass(other.step)
	}
	p.q.pass(p.step)
}

// pass notes that the steps up to one are done.
func (q *queue) pass(step uint64) {
	for {
		if was := q.passed.Load(); was >= step || q.passed.CompareAndSwap(was, step) {
			return
		}
	}
}

// finish waits for the work of a queue that is open.
func (q *queue) finish(ctx context.Context) error { return q.finishWith(ctx, nil) }

// finishWith waits too for what a step with these uses would.
func (q *queue) finishWith(ctx context.Context, uses []use) error {
	return q.waitAt(ctx, ending{uses: uses})
}

// drain is finish for a queue that may be sealed or closed. It lets the driver
// see the wait, since a pool counts memory as free only after one.
func (q *queue) drain(ctx context.Context) error { return q.waitAt(ctx, ending{draining: true}) }

// ending is the kind of point that a wait is for.
type ending struct {
	uses     []use
	draining bool
}

// mark records the point, unless the queue is closed and draining.
func (e ending) mark(q *queue, p *point) error {
	if e.draining {
		q.mu.Lock()
	} else if err := q.begin(e.uses); err != nil {
		return err
	}
	defer q.mu.Unlock()
	switch {
	case q.native == nil:
		return nil
	case q.sealed.Load() || q.dropped.Load():
		return q.dev.draining.pass(func() error { return p.record(q) })
	}
	return p.record(q)
}

// points keep a wait from allocating.
var points = sync.Pool{New: func() any { return new(point) }}

func (q *queue) waitAt(ctx context.Context, end ending) error {
	d := q.dev
	e, err := d.events.get(false)
	if err != nil {
		return err
	}
	p := points.Get().(*point)
	p.event = e
	if q.mayBlock(ctx) {
		if err := q.promptly(ctx, func() error { return end.mark(q, p) }, func() { d.recycle(p) }); err != nil {
			return err
		}
	} else if err = ctx.Err(); err == nil {
		err = end.mark(q, p)
	}
	defer d.recycle(p)
	if err != nil || p.q == nil {
		return err
	}
	if err := d.await(ctx, p); err != nil || !end.draining {
		return err
	}
	d.polling.Lock()
	defer d.polling.Unlock()
	return e.Wait()
}

func (d *Device) recycle(p *point) {
	d.events.put(p.event, false)
	clear(p.after)
	*p = point{after: p.after[:0]}
	points.Put(p)
}

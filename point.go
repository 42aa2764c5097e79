package kiln

import (
	"context"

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

func (q *queue) pass(step uint64) {
	for {
		if was := q.passed.Load(); was >= step || q.passed.CompareAndSwap(was, step) {
			return
		}
	}
}

// finish waits for the work of a queue that is open.
func (q *queue) finish(ctx context.Context) error {
	return q.waitAt(ctx, false, func(p *point) error {
		return q.submit(nil, func(driver.Stream) error { return p.record(q) })
	})
}

// drain is finish for a queue that may be sealed or closed. It lets the driver
// see the wait, since a pool counts memory as free only after one.
func (q *queue) drain(ctx context.Context) error {
	return q.waitAt(ctx, true, func(p *point) error {
		q.mu.Lock()
		defer q.mu.Unlock()
		if q.native == nil {
			return nil
		}
		return p.record(q)
	})
}

// waitAt waits for the point that mark records, if it records one.
func (q *queue) waitAt(ctx context.Context, tellDriver bool, mark func(*point) error) error {
	d := q.dev
	e, err := d.events.get(false)
	if err != nil {
		return err
	}
	p := &point{event: e}
	done := func() { d.events.put(e, false) }
	if err := q.promptly(ctx, func() error { return mark(p) }, done); err != nil {
		return err
	}
	defer done()
	if p.q == nil {
		return nil
	}
	if err := d.await(ctx, p); err != nil || !tellDriver {
		return err
	}
	return e.Wait()
}

package kiln

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/kiln/kiln/driver"
)

// Event is a point in a stream, with the device's time there. It needs no closing.
type Event struct {
	point point
}

// Record returns an event at the present end of the stream.
func (s *Stream) Record() (*Event, error) {
	e := new(Event)
	err := s.call("record", func(q *queue) error {
		pool := &q.dev.events
		native, err := pool.get(true)
		if err != nil {
			return err
		}
		e.point.event = native
		runtime.AddCleanup(e, func(native driver.Event) { pool.put(native, true) }, native)
		return q.submit(nil, func(driver.Stream) error { return e.point.record(q) })
	})
	if err != nil {
		return nil, err
	}
	return e, nil
}

// After makes the stream's later work wait for an event. It does not wait itself.
func (s *Stream) After(e *Event) error {
	defer runtime.KeepAlive(e)
	return s.call("after", func(q *queue) error {
		if err := e.check(q.dev); err != nil {
			return err
		}
		return q.submit(nil, func(native driver.Stream) error {
			err := native.Await(e.point.event)
			if err == nil {
				q.saw(e.point.q, e.point.step)
				for _, other := range e.point.after {
					q.saw(other.q, other.step)
				}
			}
			return err
		})
	})
}

var errNoEvent = errors.New("the event is nil, or was not made by Record")

func (e *Event) check(d *Device) error {
	if e == nil || e.point.q == nil {
		return errNoEvent
	}
	if e.point.q.dev != d {
		return errors.New("the event is of another device")
	}
	return nil
}

func (e *Event) call(subject string, body func(d *Device) error) error {
	if e == nil || e.point.q == nil {
		return fmt.Errorf("kiln: %s: %w", subject, errNoEvent)
	}
	defer runtime.KeepAlive(e)
	d := e.point.q.dev
	return d.call(subject, func() error { return body(d) })
}

// Done reports, without waiting, whether the stream has reached the event.
func (e *Event) Done() (done bool, err error) {
	err = e.call("query event", func(*Device) (err error) {
		done, err = e.point.event.Done()
		return err
	})
	return done, err
}

// Wait returns once the stream has reached the event. It reports a [*CheckError] of the stream's work until then.
func (e *Event) Wait(ctx context.Context) error {
	return e.call("wait", func(d *Device) error {
		if err := d.await(ctx, &e.point); err != nil {
			return err
		}
		return e.waited()
	})
}

func (e *Event) waited() error { return e.point.q.waited(e.point.step) }

// Since waits for both events, as Wait does, and returns the device's time from start to e.
func (e *Event) Since(ctx context.Context, start *Event) (elapsed time.Duration, err error) {
	defer runtime.KeepAlive(start)
	err = e.call("time events", func(d *Device) error {
		if err := start.check(d); err != nil {
			return err
		}
		if err := cmp.Or(d.await(ctx, &start.point), d.await(ctx, &e.point)); err != nil {
			return err
		}
		if err := errors.Join(start.waited(), e.waited()); err != nil {
			return err
		}
		elapsed, err = e.point.event.Since(start.point.event)
		return err
	})
	return elapsed, err
}

// eventPool reuses native events, and closes them only with their device.
type eventPool struct {
	device driver.Device

	mu           sync.Mutex
	all          []driver.Event
	timed, plain []driver.Event
}

func (p *eventPool) idle(timed bool) *[]driver.Event {
	if timed {
		return &p.timed
	}
	return &p.plain
}

func (p *eventPool) get(timed bool) (driver.Event, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if idle := p.idle(timed); len(*idle) > 0 {
		last := len(*idle) - 1
		e := (*idle)[last]
		*idle = (*idle)[:last]
		return e, nil
	}
	e, err := p.device.NewEvent(timed)
	if err == nil {
		p.all = append(p.all, e)
	}
	return e, err
}

func (p *eventPool) put(e driver.Event, timed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.idle(timed)
	*idle = append(*idle, e)
}

func (p *eventPool) close() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range p.all {
		err = cmp.Or(err, e.Close())
	}
	p.all, p.timed, p.plain = nil, nil, nil
	return err
}

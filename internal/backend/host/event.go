package host

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/clock"
)

// point is the end of a stream's first so many tasks. The zero point has been passed.
type point struct {
	stream *stream
	tasks  uint64
}

func (p point) passed() bool { return p.stream == nil || p.stream.passed.Load() >= p.tasks }

// sleeper is a goroutine that waits for a point.
type sleeper struct {
	point
	woken chan struct{}
}

var sleepers = sync.Pool{New: func() any { return &sleeper{woken: make(chan struct{}, 1)} }}

// wait reports whether the point was passed before cancel was closed.
func (p point) wait(cancel <-chan struct{}) bool {
	if p.passed() {
		return true
	}
	s, me := p.stream, sleepers.Get().(*sleeper)
	defer sleepers.Put(me)
	s.mu.Lock()
	if me.point = p; p.passed() {
		s.mu.Unlock()
		return true
	}
	s.sleepers = append(s.sleepers, me)
	s.mu.Unlock()
	select {
	case <-me.woken:
		return true
	case <-cancel:
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.passed() {
		<-me.woken
		return true
	}
	s.sleepers = slices.DeleteFunc(s.sleepers, func(other *sleeper) bool { return other == me })
	return false
}

// wake reports whether any sleeper's point has been passed. The stream is locked.
func (s *stream) wake() bool {
	before := len(s.sleepers)
	s.sleepers = slices.DeleteFunc(s.sleepers, func(other *sleeper) bool {
		passed := other.passed()
		if passed {
			other.woken <- struct{}{}
		}
		return passed
	})
	return len(s.sleepers) < before
}

type event struct {
	dev   *Device
	timed bool

	mu    sync.Mutex
	point point
	time  time.Time
}

// NewEvent makes an event.
func (d *Device) NewEvent(timed bool) (driver.Event, error) { return &event{dev: d, timed: timed}, nil }

func (s *stream) Record(native driver.Event) error {
	e, idle := native.(*event), s.idle()
	p := point{s, s.queued}
	if idle {
		p = point{}
	} else if e.timed {
		p.tasks++
	}
	e.mu.Lock()
	e.point = p
	e.mu.Unlock()
	switch {
	case !e.timed:
	case idle:
		e.stamp(p)
	default:
		s.push(task{event: e, point: p, do: func(_ *stream, t *task) { t.event.stamp(t.point) }})
	}
	return nil
}

// stamp notes the time, unless the event has been recorded elsewhere since.
func (e *event) stamp(p point) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.point == p {
		e.time = clock.Now()
	}
}

func (s *stream) Await(e driver.Event) error {
	if p, _ := e.(*event).state(); !p.passed() {
		s.push(task{point: p, do: func(_ *stream, t *task) { t.point.wait(nil) }})
	}
	return nil
}

func (e *event) state() (point, time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.point, e.time
}

func (e *event) Done() (bool, error) {
	p, _ := e.state()
	if !p.passed() {
		// A caller that polls competes with the work for the cores. This hands over its own, which is quicker than waking another.
		if runtime.Gosched(); !p.passed() {
			return false, nil
		}
	}
	return true, e.dev.failed()
}

func (e *event) Wait() error { return e.Sleep(context.Background()) }

func (e *event) Sleep(ctx context.Context) error {
	if p, _ := e.state(); !p.wait(ctx.Done()) {
		return ctx.Err()
	}
	return e.dev.failed()
}

func (e *event) Since(start driver.Event) (time.Duration, error) {
	_, from := start.(*event).state()
	_, to := e.state()
	return to.Sub(from), nil
}

func (e *event) Close() error { return nil }

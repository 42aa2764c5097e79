package host

import (
	"runtime"
	"sync"
	"time"

	"github.com/kiln/kiln/driver"
)

// point is the end of a stream's first so many tasks. The zero point has been passed.
type point struct {
	stream *stream
	tasks  uint64
}

func (p point) passed() bool { return p.stream == nil || p.stream.passed.Load() >= p.tasks }

func (p point) wait() {
	if p.passed() {
		return
	}
	p.stream.mu.Lock()
	defer p.stream.mu.Unlock()
	for !p.passed() {
		p.stream.moved.Wait()
	}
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
	p := point{s, s.queued + 1}
	if idle {
		p = point{}
	}
	e.mu.Lock()
	e.point = p
	e.mu.Unlock()
	if idle {
		e.stamp(p)
	} else {
		s.push(task{event: e, point: p, do: func(_ *stream, t *task) { t.event.stamp(t.point) }})
	}
	return nil
}

// stamp notes the time, unless the event has been recorded elsewhere since.
func (e *event) stamp(p point) {
	if !e.timed {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.point == p {
		e.time = time.Now()
	}
}

func (s *stream) Await(e driver.Event) error {
	if p, _ := e.(*event).state(); !p.passed() {
		s.push(task{point: p, do: func(_ *stream, t *task) { t.point.wait() }})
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

func (e *event) Wait() error {
	p, _ := e.state()
	p.wait()
	return e.dev.failed()
}

func (e *event) Since(start driver.Event) (time.Duration, error) {
	_, from := start.(*event).state()
	_, to := e.state()
	return to.Sub(from), nil
}

func (e *event) Close() error { return nil }

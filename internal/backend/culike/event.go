package culike

import (
	"sync/atomic"
	"time"

	"github.com/kiln/kiln/driver"
)

type event struct {
	dev    *device
	handle uintptr
	// stream is where it was last recorded, if the vendor's events read their streams.
	stream atomic.Pointer[stream]
}

func (d *device) NewEvent(timed bool) (driver.Event, error) {
	flags := uintptr(eventBlockingSync)
	if !timed {
		flags |= eventNoTiming
	}
	handle, err := get[uintptr](d, &d.eventCreate, flags)
	if err != nil {
		return nil, err
	}
	return &event{dev: d, handle: handle}, nil
}

func (s *stream) Record(target driver.Event) error {
	e := target.(*event)
	if s.dev.vendor.eventsReadStreams {
		e.stream.Store(s)
	}
	return s.dev.queue(&s.dev.eventRecord, e.handle, s.handle)
}

// orphaned reports whether the driver must not be asked about the event. It is then done, since only idle streams are closed.
func (e *event) orphaned() bool {
	s := e.stream.Load()
	return s != nil && s.closed.Load()
}

func (s *stream) Await(target driver.Event) error {
	e := target.(*event)
	if e.orphaned() {
		return nil
	}
	return s.dev.queue(&s.dev.streamAwait, s.handle, e.handle, 0)
}

func (e *event) Done() (done bool, err error) {
	if e.orphaned() {
		return true, nil
	}
	d := e.dev
	err = d.Do(func() error {
		code := status(d.eventQuery.address.CallPinned(e.handle))
		if done = code == success; done || code == notReady {
			return nil
		}
		return d.failure(&d.eventQuery, code)
	})
	return done, err
}

func (e *event) Wait() error {
	if e.orphaned() {
		return nil
	}
	return e.dev.do(&e.dev.eventWait, e.handle)
}

func (e *event) Since(start driver.Event) (time.Duration, error) {
	milliseconds, err := get[float32](e.dev, &e.dev.elapsed, start.(*event).handle, e.handle)
	return time.Duration(float64(milliseconds) * float64(time.Millisecond)), err
}

func (e *event) Close() error { return e.dev.do(&e.dev.eventDestroy, e.handle) }

package kiln

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/kiln/kiln/driver"
)

// Stream is a queue of work that runs in order, beside the device's other
// streams. Work that shares a buffer is ordered across streams too: a read
// comes after the queued writes, and a write after the queued reads and writes.
//
// A stream that becomes unreachable is closed, once its work is done.
type Stream struct {
	q *queue
	// owner is nil for a device's own streams, and for that of a recording.
	owner *owner
}

// Place is where work is queued: a [*Stream], or a [*Device] for its own stream.
type Place interface {
	stream() *Stream
}

func (s *Stream) stream() *Stream { return s }

func (d *Device) stream() *Stream {
	if d == nil {
		return nil
	}
	return d.main
}

// streamOf returns nil for a nil place of any type.
func streamOf(at Place) *Stream {
	if at == nil {
		return nil
	}
	return at.stream()
}

var (
	errNoPlace     = errors.New("the device or stream is nil")
	errOtherDevice = errors.New("the stream is of another device")
)

// deviceOf returns nil for a nil place, and for a zero Stream.
func deviceOf(at Place) *Device {
	if s := streamOf(at); s != nil && s.q != nil {
		return s.q.dev
	}
	return nil
}

// StreamOption is a setting of a new stream.
type StreamOption func(*queue)

// Unordered makes a stream whose work does not wait for other streams' use of
// its buffers, as when streams fill separate parts of one buffer. Events order
// it instead. It still waits for [Alloc] and [Upload], and frees wait for it.
func Unordered() StreamOption { return func(q *queue) { q.unordered = true } }

// NewStream makes a stream. For CUDA it is non-blocking: it is not ordered against stream 0.
// On a full device it makes room as [Alloc] does.
func (d *Device) NewStream(options ...StreamOption) (*Stream, error) {
	return d.addStream("new stream", d.native.NewStream, options)
}

// AdoptStream wraps another library's native stream, which must outlive the
// result. For CUDA it is a CUstream of the primary context, or 0 for the legacy default stream.
func (d *Device) AdoptStream(handle uintptr, options ...StreamOption) (*Stream, error) {
	return d.addStream("adopt stream", func() (driver.Stream, error) { return d.native.AdoptStream(handle) }, options)
}

// streamBurden is what NVIDIA's driver takes of an H100's memory for a stream. It keeps that for later streams, and never gives it back.
const streamBurden = 512 << 10

// addStream makes a stream that is closed once it is unreachable.
func (d *Device) addStream(subject string, create func() (driver.Stream, error), options []StreamOption) (s *Stream, err error) {
	err = d.call(subject, func() (err error) {
		err = d.makingRoom(func() (err error) {
			s, err = d.newStream(create, options)
			return err
		})
		if err == nil {
			q := s.q
			q.tracked = &resource{noun: "stream", burden: streamBurden, closing: func() error { q.abandon(); return nil }}
			s.owner = d.track(q.tracked)
		}
		return err
	})
	return s, err
}

func (d *Device) newStream(create func() (driver.Stream, error), options []StreamOption) (*Stream, error) {
	native, err := create()
	if err != nil {
		return nil, err
	}
	q := &queue{dev: d, native: native, handle: native.Handle(), seen: map[*queue]uint64{}}
	if _, q.local = native.(driver.LocalStream); d.timer != nil {
		q.timed = d.timer.wrap(native)
		q.native = q.timed
	}
	for _, set := range options {
		set(q)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.queues[q] = struct{}{}
	return &Stream{q: q}, nil
}

// abandon closes a queue in the background. Its failures are left to the device's next wait.
func (q *queue) abandon() {
	if d := q.dev; !q.ended.Load() {
		q.dropped.Store(true)
		d.gate.spawn(func() { d.note(q.close()) })
	}
}

// call is Device.call for a method that uses the stream.
func (s *Stream) call(subject string, body func(q *queue) error) error {
	if s == nil || s.q == nil {
		return fmt.Errorf("kiln: %s: %w", subject, errNoPlace)
	}
	defer runtime.KeepAlive(s)
	return s.q.dev.call(subject, func() error { return body(s.q) })
}

// Device returns the stream's device.
func (s *Stream) Device() *Device { return s.q.dev }

// Handle returns the native stream: for CUDA, a CUstream. It is valid while s is open and reachable.
func (s *Stream) Handle() uintptr { return s.q.handle }

// Wait returns once the work that was queued before the call is done.
// It reports a [*CheckError] of that work. If ctx ends first, the work goes on.
func (s *Stream) Wait(ctx context.Context) error {
	return s.call("wait", func(q *queue) error {
		if err := q.finish(ctx); err != nil {
			return err
		}
		return q.waited(anyStep)
	})
}

// Close waits for the stream's work and releases it. Buffers that were made on
// it stay usable, on the device's stream. It returns a [*CheckError] that nothing
// has reported. Closing twice, or closing nil or the stream of a recording, does nothing.
func (s *Stream) Close() error {
	if s == nil || s.q == nil {
		return nil
	}
	d := s.q.dev
	if s == d.main {
		return errors.New("kiln: a device's own stream is closed with the device")
	}
	if s.q.recording != nil || !d.gate.enter() {
		return nil
	}
	defer d.gate.leave()
	if err := errors.Join(d.diagnose(s.q.close()), s.owner.close(), d.takeFailures(s.q, anyStep, true)); err != nil {
		return fmt.Errorf("kiln: close stream: %w", err)
	}
	return nil
}

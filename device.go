package kiln

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/bridge"
	"github.com/kiln/kiln/internal/nvtx"
)

// Device is an open device. It lives until it is closed.
type Device struct {
	info   Info
	config deviceConfig
	native driver.Device
	// local says that native is a driver.LocalDevice.
	local bool
	// serial is higher for a device that was opened later.
	serial uint64

	gate      gate
	closeOnce sync.Once
	closed    chan struct{}
	closeErr  error
	// fault is the first error that poisoned the device.
	fault      atomic.Pointer[fault]
	lastKernel atomic.Pointer[driver.Kernel]

	// main takes the work that names no stream. reaper takes frees that must wait for several streams.
	main, reaper *Stream
	// crossing is held by the one goroutine that may lock more than one stream.
	crossing sync.Mutex
	// sweeping is held while unreachable resources are released.
	sweeping sync.Mutex
	// room is shared by allocations, and held alone by one that has failed, so that no other takes what it frees.
	room sync.RWMutex

	// mu guards the fields below, and the state of every resource. No other lock is taken under it.
	mu        sync.Mutex
	queues    map[*queue]struct{}
	resources []*resource
	used      int64
	pacer     pacer
	counters  Counters
	// freeing has a channel for each unpooled buffer that is closed, which is closed in turn once the driver has it back.
	freeing []chan struct{}

	// observed says that there is a timer, or a profiler that takes ranges.
	observed bool
	timer    *timer

	// guest holds the device's arrays, and operators the kernels and the library of those that are not fused.
	guest     atomic.Pointer[bridge.Guest]
	operators atomic.Pointer[io.Closer]

	// batch is the kernel of BatchPointers, once that has needed it.
	batch atomic.Pointer[Kernel]
	// dumpTo is dumper, which is not asked until the first launch.
	dumpTo func() *Compiler

	events  eventPool
	staging staging
	reports reports
	// waiters holds a token for each thread that is waiting for the device.
	waiters chan struct{}
	// Thousands of things may be closed at once, each by a goroutine. A release may wait for all streams, so a stream's end does not queue behind those.
	releasing, draining turnstile
	// polling is held by the one goroutine without a token that asks the driver about an event.
	polling sync.Mutex
}

// openDevices keeps each device reachable until it is closed, since the driver holds addresses of its memory.
var openDevices sync.Map

var lastDevice atomic.Uint64

// ownStreams are main and reaper.
const ownStreams = 2

// startDevice opens the native device, and gives it its two streams.
func startDevice(info Info, config deviceConfig) (*Device, error) {
	name, index, _ := parseDevice(info.Name)
	family, _ := driver.Lookup(name)
	native, err := family.Open(index)
	if err != nil {
		return nil, err
	}
	d := &Device{
		info: info, config: config, native: native, serial: lastDevice.Add(1),
		gate:      gate{empty: make(chan struct{})},
		closed:    make(chan struct{}),
		queues:    map[*queue]struct{}{},
		waiters:   make(chan struct{}, maxWaitingThreads),
		releasing: newTurnstile(),
		draining:  newTurnstile(),
	}
	d.dumpTo = sync.OnceValue(d.dumper)
	_, d.local = native.(driver.LocalDevice)
	d.events.device, d.staging.dev = native, d
	openDevices.Store(d, nil)
	if err = d.startTimer(); err == nil {
		d.observed = d.timer != nil || nvtx.Active()
		d.main, err = d.newStream(native.NewStream, nil)
	}
	if err == nil {
		d.reaper, err = d.newStream(native.NewStream, nil)
	}
	if err == nil && d.timer != nil {
		err = d.timer.setClock(d.main.q.timed)
	}
	if err != nil {
		_ = d.Close() // the stream's error is the cause
		return nil, err
	}
	d.sweepAfterGC()
	return d, nil
}

// Info describes the device.
func (d *Device) Info() Info { return d.info }

// String returns the device's name and model.
func (d *Device) String() string { return fmt.Sprintf("%s (%s)", d.info.Name, d.info.Model) }

// Stream returns the stream of the calls that name none. It is closed with the device.
func (d *Device) Stream() *Stream { return d.main }

// enter admits a call, which must end with d.gate.leave.
func (d *Device) enter() error {
	if !d.gate.enter() {
		return fmt.Errorf("device %s is %w", d.info.Name, ErrClosed)
	}
	if first := d.fault.Load(); first != nil {
		d.gate.leave()
		return first
	}
	return nil
}

// call runs the body of an exported method, and gives its error a subject.
func (d *Device) call(subject string, body func() error) error {
	err := d.enter()
	if err == nil {
		defer d.gate.leave()
		err = body()
	}
	if err != nil {
		return fmt.Errorf("kiln: %s: %w", subject, d.diagnose(err))
	}
	return nil
}

// Wait returns once every stream has done the work that was queued before the call.
// It reports each stream's [*CheckError].
func (d *Device) Wait(ctx context.Context) error {
	return d.call("wait", func() error {
		if err := d.drain(ctx); err != nil {
			return err
		}
		return d.takeFailures(nil, anyStep, false)
	})
}

func (d *Device) drain(ctx context.Context) error {
	for _, q := range d.appendQueues(make([]*queue, 0, 16)) {
		if err := q.drain(ctx); err != nil {
			return err
		}
		q.review()
	}
	return nil
}

func (d *Device) appendQueues(list []*queue) []*queue {
	d.mu.Lock()
	defer d.mu.Unlock()
	for q := range d.queues {
		list = append(list, q)
	}
	return list
}

// Check reports whether the device still works, by running a fill on a stream
// of its own. After a fault the error wraps [ErrPoisoned] and gives the first cause.
func (d *Device) Check(ctx context.Context) error {
	return d.call("check", func() error {
		// NewStream may sweep, and that may wait for a stream that is stuck.
		s, err := d.newStream(d.native.NewStream, nil)
		if err != nil {
			return err
		}
		q := s.q
		defer q.abandon()
		// A full device is healthy, and making room could outlast ctx.
		if o, err := q.tryAllocate(4, true); err == nil {
			defer o.close()
		} else if !errors.Is(err, ErrOutOfMemory) {
			return err
		}
		return q.finish(ctx)
	})
}

// Context returns the native context: for CUDA, the primary CUcontext.
func (d *Device) Context() uintptr { return d.native.Context() }

// Close is Shutdown with no deadline.
func (d *Device) Close() error { return d.Shutdown(context.Background()) }

// Shutdown refuses new calls, waits for running calls and queued work, and
// releases all that belongs to the device. If ctx ends first, that goes on in the
// background. It returns a [*CheckError] that nothing has reported.
func (d *Device) Shutdown(ctx context.Context) error {
	d.closeOnce.Do(func() {
		empty := d.gate.shut()
		go func() {
			<-empty
			if err := d.teardown(); err != nil {
				d.closeErr = fmt.Errorf("kiln: close %s: %w", d.info.Name, d.diagnose(err))
			}
			openDevices.Delete(d)
			close(d.closed)
		}()
	})
	select {
	case <-d.closed:
		return d.closeErr
	case <-ctx.Done():
		return fmt.Errorf("kiln: close %s: %w", d.info.Name, ctx.Err())
	}
}

// teardown runs with the gate empty. It releases what it can whatever fails.
func (d *Device) teardown() error {
	background := context.Background()
	errs := []error{d.drain(background)}
	for _, r := range d.resources {
		if r.release != nil {
			errs = append(errs, r.release())
		} else if r.size > 0 {
			errs = append(errs, d.reaper.q.native.Free(r.address))
		}
	}
	d.mu.Lock()
	d.resources, d.used = nil, 0
	d.mu.Unlock()
	if operators := d.operators.Load(); operators != nil {
		errs = append(errs, d.native.Do((*operators).Close))
	}
	for _, q := range d.appendQueues(nil) {
		errs = append(errs, q.close())
	}
	if d.timer != nil {
		d.timer.stop()
	}
	errs = append(errs, d.staging.trim(), d.reports.faults.close(), d.reports.outputs.close(), d.events.close(), d.native.Close())
	if failed := d.takeFailures(nil, anyStep, true); failed != nil {
		return errors.Join(failed, cmp.Or(errs...))
	}
	return cmp.Or(errs...) // Later failures follow from the first.
}

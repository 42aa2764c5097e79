package kiln

import (
	"context"
	"runtime"
	"time"

	"github.com/kiln/kiln/driver"
)

// WaitMode is how a goroutine waits for a device. In every mode at most 16
// threads wait at once; further goroutines poll on a timer and hold none.
type WaitMode int

const (
	// WaitAuto spins for a millisecond, and then blocks. It is the default.
	// A device that is no GPU needs the core, so there it blocks at once.
	WaitAuto WaitMode = iota
	// WaitSpin polls without pause: the least delay, for a whole core.
	WaitSpin
	// WaitYield polls, and lets other goroutines run in between.
	WaitYield
	// WaitBlock sleeps until the driver wakes it: the least CPU time.
	WaitBlock
)

const (
	maxWaitingThreads = 16
	spinTime          = time.Millisecond
	longestPoll       = time.Millisecond
	// shortBacklog is a number of steps that no driver's queue is too small for.
	shortBacklog = 128
)

// turnstile bounds the goroutines that are in the driver for some purpose, since each holds a thread there.
type turnstile chan struct{}

func newTurnstile() turnstile { return make(turnstile, maxWaitingThreads) }

func (t turnstile) pass(call func() error) error {
	t <- struct{}{}
	defer func() { <-t }()
	return call()
}

// await waits until a point is reached.
func (d *Device) await(ctx context.Context, p *point) (err error) {
	if local, ok := p.event.(driver.LocalEvent); ok && (d.config.wait == WaitAuto || d.config.wait == WaitBlock) {
		err = local.Sleep(ctx)
	} else {
		select {
		case d.waiters <- struct{}{}:
			err = d.occupy(ctx, p)
		default:
			err = d.poll(ctx, p)
		}
	}
	if err == nil {
		if p.reached(); d.timer != nil {
			d.timer.collect()
		}
	}
	return err
}

// occupy waits on a thread, and gives back the caller's token when that is free again.
func (d *Device) occupy(ctx context.Context, p *point) error {
	if done, err := d.spin(ctx, p); done || err != nil {
		<-d.waiters
		return err
	}
	event := p.event
	sleep := func() error {
		defer func() { <-d.waiters }()
		return event.Wait()
	}
	if ctx.Done() == nil {
		return sleep()
	}
	// Events live as long as the device, so an abandoned sleeper is harmless.
	woke := make(chan error, 1)
	d.gate.spawn(func() { woke <- sleep() })
	select {
	case err := <-woke:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *Device) spin(ctx context.Context, p *point) (done bool, err error) {
	mode, start := d.config.wait, time.Now()
	for {
		if done, err := p.event.Done(); done || err != nil {
			return done, err
		}
		if err := ctx.Err(); err != nil || mode == WaitBlock || mode == WaitAuto && (!d.info.GPU || time.Since(start) > spinTime) {
			return false, err
		}
		if mode == WaitYield {
			runtime.Gosched()
		}
	}
}

func (d *Device) poll(ctx context.Context, p *point) error {
	for pause := 20 * time.Microsecond; ; pause = min(2*pause, longestPoll) {
		d.polling.Lock()
		done, err := p.event.Done()
		d.polling.Unlock()
		if done || err != nil {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// promptly calls submit, but returns when ctx ends. A driver holds up calls on
// a stream that is full, so where that may be, submit runs in the background.
// If promptly fails, it calls undo, once submit has returned.
func (q *queue) promptly(ctx context.Context, submit func() error, undo func()) error {
	err := ctx.Err()
	if err == nil && q.mayBlock(ctx) {
		result := make(chan error)
		q.dev.gate.spawn(func() {
			select {
			case result <- submit():
			case <-ctx.Done():
				undo()
			}
		})
		select {
		case err = <-result:
		case <-ctx.Done():
			return ctx.Err()
		}
	} else if err == nil {
		err = submit()
	}
	if err != nil {
		undo()
	}
	return err
}

// mayBlock reports whether queueing a step could outlast ctx.
func (q *queue) mayBlock(ctx context.Context) bool { return ctx.Done() != nil && q.dev.congested() }

// congested reports whether any stream may be full: a step can need another stream's lock.
func (d *Device) congested() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	for q := range d.queues {
		if passed := q.passed.Load(); q.queued.Load()-passed > shortBacklog && q != d.reaper.q {
			return true
		}
	}
	return false
}

package nccl

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/kiln/kiln"
)

// aborted checks that a communicator can only be closed, and that its device works.
func aborted(t *testing.T, c *Comm, cause error) {
	t.Helper()
	start, x := time.Now(), upload[int32](c, 5)
	is(t, AllReduce(t.Context(), c, x, x, Sum), ErrAborted, cause)
	is(t, c.Err(), ErrAborted, cause)
	is(t, c.Close(), ErrAborted, cause)
	is(t, c.Err(), kiln.ErrClosed)
	holds(t, x, 5)
	t.Log("closing took", time.Since(start))
}

func TestAPeerThatNeverComes(t *testing.T) {
	dev, patience := device(t, gpus(t)[0]), 50*time.Millisecond
	if onGPU {
		patience = 3 * time.Second // NCCL is then waiting, and no longer starting.
	}
	id := must(NewID())
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	start := time.Now()
	is(t, second(New(ctx, dev, id, 0, 2)), context.DeadlineExceeded)
	t.Log("it returned late by", time.Since(start)-patience)
	c := must(New(t.Context(), dev, must(NewID()), 0, 1))
	sums[int32](t, c, 4, 4)
	is(t, c.Close(), nil)
}

// connected returns ranks that have done an all-reduce, so that NCCL queues the next without the others.
func connected(t *testing.T) []*Comm {
	comms := world(t, 2)
	ok(Group(t.Context(), func(ctx context.Context) (err error) {
		for _, c := range comms {
			x := zeros[int32](c, 1)
			err = errors.Join(err, AllReduce(ctx, c, x, x, Sum))
		}
		return err
	}))
	for _, c := range comms {
		ok(c.Wait(t.Context()))
	}
	return comms
}

// stuck has a connected rank queue an all-reduce that the others do not.
func stuck(t *testing.T, c *Comm) {
	ctx, cancel := context.WithCancel(t.Context())
	before, x, derived := upload[int32](c, 1), zeros[int32](c, 1), zeros[int32](c, 1)
	ok(AllReduce(ctx, c, x, before, Sum))
	ok(kiln.Copy(derived.On(must(c.Device().NewStream())), x))
	time.AfterFunc(50*time.Millisecond, cancel)
	start := time.Now()
	is(t, second(derived.Download()), ErrAborted, context.Canceled)
	t.Log("the download returned late by", time.Since(start)-50*time.Millisecond)
	is(t, second(x.Download()), ErrAborted)
	holds(t, before, 1)
	is(t, c.Device().Wait(t.Context()), ErrAborted)
	is(t, c.Device().Wait(t.Context()), nil)
}

func TestAContextAbortsItsStuckOperation(t *testing.T) {
	comms := connected(t)
	stuck(t, comms[0])
	for _, c := range comms {
		aborted(t, c, context.Canceled)
	}
}

func TestWhatElseEndsAStuckOperation(t *testing.T) {
	for name, end := range map[string]func(*testing.T, *Comm, context.CancelFunc) error{
		"Wait":     func(t *testing.T, c *Comm, _ context.CancelFunc) error { return c.Wait(brief(t)) },
		"Shutdown": func(t *testing.T, c *Comm, _ context.CancelFunc) error { return c.Shutdown(brief(t)) },
		"Close": func(_ *testing.T, c *Comm, cancel context.CancelFunc) error {
			time.AfterFunc(20*time.Millisecond, cancel)
			return c.Close()
		},
		"Device.Close": func(_ *testing.T, c *Comm, cancel context.CancelFunc) error {
			time.AfterFunc(20*time.Millisecond, cancel)
			return c.Device().Close()
		},
	} {
		t.Run(name, func(t *testing.T) {
			comms := connected(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			x := zeros[int32](comms[0], 1)
			ok(AllReduce(ctx, comms[0], x, x, Sum))
			is(t, end(t, comms[0], cancel), ErrAborted)
			for _, c := range comms[1:] {
				is(t, c.Close(), ErrAborted)
			}
			_ = comms[0].Close() // It may be closed already.
		})
	}
}

func TestAContextThatEndsAfterItsOperationIsHarmless(t *testing.T) {
	c := must(NewAll(t.Context(), device(t, gpus(t)[0])))[0]
	for range 20 {
		ctx, cancel := context.WithCancel(t.Context())
		x := zeros[int32](c, 1)
		ok(AllReduce(ctx, c, x, upload[int32](c, 3), Sum))
		holds(t, x, 3)
		cancel()
		is(t, AllReduce(ctx, c, x, x, Sum), context.Canceled)
		is(t, c.Wait(ctx), nil)
	}
	is(t, c.Device().Close(), nil)
	is(t, c.Close(), nil)
}

func TestAPeerThatNeverConnects(t *testing.T) {
	needFake(t)
	comms := world(t, 2)
	fake("fakeStall", 1)
	defer fake("fakeStall", 0)
	x := zeros[int32](comms[0], 1)
	is(t, Receive(brief(t), comms[0], x, 1), ErrAborted, context.DeadlineExceeded)
	is(t, second(x.Download()), ErrAborted)
	is(t, comms[0].Device().Wait(t.Context()), ErrAborted)
	for _, c := range comms {
		aborted(t, c, context.DeadlineExceeded)
	}
}

func TestAnErrorInTheBackground(t *testing.T) {
	needFake(t)
	comms := world(t, 2)
	done, x := zeros[int32](comms[0], 1), zeros[int32](comms[0], 1)
	ok(Send(t.Context(), comms[1], upload[int32](comms[1], 8), 0))
	ok(Receive(t.Context(), comms[0], done, 1))
	ok(comms[0].Device().Wait(t.Context()))
	ok(Receive(t.Context(), comms[0], x, 1))
	fake("fakeLosePeers")
	says(t, second(x.Download()), "remote process exited")
	holds(t, done, 8)
	for _, c := range comms {
		says(t, c.Close(), "remote process exited")
	}
}

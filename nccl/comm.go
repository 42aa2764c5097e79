// Package nccl joins NVIDIA GPUs, of one process or of many, with NVIDIA's NCCL, which it loads at run time.
//
// An operation is queued as a [kiln.Copy] is: on the stream of its destination, or for [Send] of its source, and
// ordered with other work by its buffers. Every rank must queue the same collectives, in the same order and
// with the same lengths. An operation's context covers it until the GPU has done it, and not just the
// call: if the context ends before that, the communicator is aborted.
package nccl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/bridge"
	"github.com/kiln/kiln/internal/ffi"
)

// Comm is one rank of a communicator, on one GPU. It lives until it is closed.
type Comm struct {
	lib        *library
	dev        *kiln.Device
	rank, size int
	// serial is the order in which the locks of several are taken.
	serial uint64
	// siblings are the ranks that are aborted together, this one among them.
	siblings []*Comm
	ledger   bridge.Ledger[kiln.Memory]
	// turn has a token while work is being queued, or the Comm is being closed.
	turn chan struct{}
	// tended says that a goroutine is looking after the queued work.
	tended atomic.Bool

	// mu is held over NCCL's calls with the handle, which is zero once it is being released, for a reason.
	mu      sync.Mutex
	handle  uintptr
	reason  error
	scratch [1]status
	// released is closed once NCCL has let go, with releaseErr set.
	released   chan struct{}
	releaseErr error
}

var lastComm atomic.Uint64

// about gives an error a subject.
func about(subject string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("nccl: %s: %w", subject, err)
}

func checkRank(noun string, rank, size int) error {
	if size < 1 || size > math.MaxInt32 {
		return fmt.Errorf("a communicator cannot have %d ranks", size)
	}
	if rank < 0 || rank >= size {
		return fmt.Errorf("the %s is %d, and the ranks are 0 to %d", noun, rank, size-1)
	}
	return nil
}

func checkDevice(dev *kiln.Device) error {
	if dev == nil {
		return errors.New("the device is nil")
	}
	if !strings.HasPrefix(dev.Info().Name, "cuda") {
		return fmt.Errorf("NCCL needs an NVIDIA GPU, and the device is %v", dev)
	}
	return nil
}

// New makes a device one of size ranks, and waits for the others, which give the same id. Each needs a GPU of its own.
// The context covers only this call.
func New(ctx context.Context, dev *kiln.Device, id ID, rank, size int) (*Comm, error) {
	err := cmp.Or(checkDevice(dev), checkRank("rank", rank, size), ctx.Err())
	if err == nil && id == (ID{}) {
		err = errors.New("the id is zero; one rank makes it with NewID")
	}
	var c *Comm
	if err == nil {
		ffi.KeepSignals(func() { c, err = join(ctx, dev, id, rank, size) })
	}
	return c, about(fmt.Sprintf("join as rank %d of %d", rank, size), err)
}

func join(ctx context.Context, dev *kiln.Device, id ID, rank, size int) (*Comm, error) {
	lib, err := load()
	if err != nil {
		return nil, err
	}
	c := &Comm{
		lib: lib, dev: dev, rank: rank, size: size, serial: lastComm.Add(1),
		ledger: bridge.NewLedger.(func(*kiln.Device) bridge.Ledger[kiln.Memory])(dev),
		turn:   make(chan struct{}, 1), released: make(chan struct{}),
	}
	c.siblings = []*Comm{c}
	err = dev.Do(func() (err error) {
		c.handle, err = lib.begin(id, rank, size)
		return err
	})
	if err == nil {
		err = poll(ctx, spinTime, longestPause, c.ready)
	}
	if err == nil {
		return c, nil
	}
	if c.handle != 0 {
		abortAll(c.siblings, err)
		select {
		case <-c.released:
		case <-time.After(time.Second): // It has queued nothing, so the rest can go on unseen.
		}
	}
	return nil, err
}

// NewAll makes a communicator of this process's devices, which are its ranks in order. Queue an operation
// for all of them in one [Group], or from a goroutine each. When one is aborted, all are.
func NewAll(ctx context.Context, devices ...*kiln.Device) ([]*Comm, error) {
	err := checkRank("rank", 0, len(devices))
	for i, dev := range devices {
		same := func(other *kiln.Device) bool { return other.Info().Name == dev.Info().Name }
		if err = cmp.Or(err, checkDevice(dev)); err == nil && slices.ContainsFunc(devices[:i], same) {
			err = fmt.Errorf("%s is given twice, and each rank needs a GPU of its own", dev.Info().Name)
		}
	}
	if err != nil {
		return nil, about("join", err)
	}
	id, err := NewID()
	if err != nil {
		return nil, err
	}
	comms := make([]*Comm, len(devices))
	joins, ctx := errgroup.WithContext(ctx)
	for rank, dev := range devices {
		joins.Go(func() (err error) {
			comms[rank], err = New(ctx, dev, id, rank, len(devices))
			return err
		})
	}
	if err := joins.Wait(); err != nil {
		abortAll(slices.DeleteFunc(comms, func(c *Comm) bool { return c == nil }), err)
		return nil, err
	}
	siblings := slices.Clone(comms)
	for _, c := range comms {
		c.siblings = siblings
	}
	return comms, nil
}

// Rank returns the number of this rank, from 0.
func (c *Comm) Rank() int { return c.rank }

// Size returns the number of ranks.
func (c *Comm) Size() int { return c.size }

// Device returns the device of this rank, which has its buffers.
func (c *Comm) Device() *kiln.Device { return c.dev }

var errNoComm = errors.New("the communicator is nil, or was not made by New")

func (c *Comm) check() error {
	if c == nil || c.lib == nil {
		return errNoComm
	}
	return nil
}

// Wait returns once the operations that were queued before the call are done. If ctx ends first, it aborts them.
func (c *Comm) Wait(ctx context.Context) error {
	err := c.check()
	if err == nil {
		err = c.finish(ctx)
	}
	return about("wait", err)
}

func (c *Comm) finish(ctx context.Context) error {
	_, end, err := c.review()
	if err == nil {
		err = poll(ctx, spinTime, longestPause, func() (bool, error) {
			first, _, err := c.review()
			return first >= end, err
		})
	}
	if err != nil {
		return c.fail(err)
	}
	return nil
}

// Close is Shutdown with no deadline but those of the queued operations.
func (c *Comm) Close() error { return c.Shutdown(context.Background()) }

// Shutdown waits for the queued operations, and releases the rank. NCCL may wait for the node's other processes to
// do the same. If ctx ends first, the operations are aborted, and the release goes on in the background. It
// returns the cause of an abort, now or earlier. Closing twice, or closing nil, does nothing.
func (c *Comm) Shutdown(ctx context.Context) error {
	if c.check() != nil {
		return nil
	}
	err := c.takeTurn(ctx)
	if err == nil {
		defer c.endTurn()
		err = c.finish(ctx)
	} else {
		err = c.fail(err)
	}
	c.mu.Lock()
	handle, reason := c.handle, c.reason
	c.handle, c.reason = 0, errClosed
	c.mu.Unlock()
	if errors.Is(reason, errClosed) {
		return nil
	}
	if handle != 0 {
		c.lib.release(destroy, []uintptr{handle}, c.letGo)
	}
	select {
	case <-c.released:
		return about("close", cmp.Or(err, reason, c.releaseErr))
	case <-ctx.Done():
		return about("close", cmp.Or(err, reason, ctx.Err()))
	}
}

var errClosed = fmt.Errorf("the communicator is %w", kiln.ErrClosed)

func (c *Comm) letGo(err error) {
	c.releaseErr = err
	close(c.released)
}

func (c *Comm) takeTurn(ctx context.Context) error {
	select {
	case c.turn <- struct{}{}:
		return nil
	default:
	}
	select {
	case c.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Comm) endTurn() { <-c.turn }

const spinTime, longestPause = time.Millisecond, time.Millisecond

// poll calls done until it is true or fails: without pause for a while, and then with pauses that grow.
func poll(ctx context.Context, spin, longest time.Duration, done func() (bool, error)) error {
	for start := time.Now(); ; {
		ended := ctx.Err()
		if ok, err := done(); ok || err != nil {
			return err
		}
		if ended != nil {
			return ended
		}
		if waited := time.Since(start); waited >= spin {
			time.Sleep(min(waited/8, longest))
		} else {
			yield()
		}
	}
}

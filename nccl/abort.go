package nccl

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// ErrAborted is wrapped, with the cause, by the errors of a communicator that has been aborted. So is that of
// the next download of what its unfinished operations were to write, and of the next wait for their streams.
// The device still works, and the communicator can only be closed.
var ErrAborted = errors.New("NCCL's communicator was aborted")

// Err returns why the communicator no longer works, if it does not. It does not wait.
func (c *Comm) Err() error {
	err := c.check()
	if err == nil {
		if _, _, err = c.review(); err != nil {
			err = c.fail(err)
		}
	}
	return about("check", err)
}

// ready reports whether NCCL has done what it was doing in the background.
func (c *Comm) ready() (bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reason != nil {
		return false, c.reason
	}
	return c.lib.state(c.handle, c.scratch[:])
}

// review is that of the ledger, and also fails if the communicator has.
func (c *Comm) review() (first, next uint64, err error) {
	if _, err := c.ready(); err != nil {
		return 0, 0, err
	}
	first, next, err = c.ledger.Review()
	// An abort empties the ledger too.
	return first, next, cmp.Or(c.ended(), err)
}

func (c *Comm) ended() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.reason
}

// tend sees to it that queued work is aborted if it must be, even while the user waits for something else.
func (c *Comm) tend() {
	const pause = 2 * time.Millisecond
	if c.tended.Swap(true) {
		return
	}
	go func() {
		for {
			time.Sleep(pause)
			// Work that is listed after this starts another goroutine, and work before it is seen here.
			c.tended.Store(false)
			first, next, err := c.review()
			if err != nil {
				abortAll([]*Comm{c}, err)
			}
			if err != nil || first == next || c.tended.Swap(true) {
				return
			}
		}
	}()
}

// fail aborts the communicator if it still works, and returns the error for the user.
func (c *Comm) fail(cause error) error {
	abortAll([]*Comm{c}, cause)
	c.ledger.Told()
	return c.ended()
}

func bySerial(a, b *Comm) int { return cmp.Compare(a.serial, b.serial) }

// abortAll stops those of some communicators that still work, with their siblings. It does not wait for NCCL.
func abortAll(comms []*Comm, cause error) {
	if !errors.Is(cause, ErrAborted) {
		cause = fmt.Errorf("%w: %w", ErrAborted, cause)
	}
	var all, stopped []*Comm
	for _, c := range comms {
		if c.ended() == nil {
			all = append(all, c.siblings...)
		}
	}
	var handles []uintptr
	// The results are marked as spoilt before any kernel is let go, which would end a download's wait.
	slices.SortFunc(all, bySerial)
	for _, c := range slices.Compact(all) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.reason == nil {
			c.ledger.Spoil(cause)
			stopped, handles = append(stopped, c), append(handles, c.handle)
			c.handle, c.reason = 0, cause
		}
	}
	if len(stopped) > 0 {
		stopped[0].lib.release(abort, handles, func(err error) {
			for _, c := range stopped {
				c.letGo(err)
			}
		})
	}
}

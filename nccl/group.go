package nccl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/bridge"
)

// operation is a call of NCCL's whose arguments have been checked.
type operation struct {
	bridge.Transfer[kiln.Memory]
	comm     *Comm
	function function
	// args are all but the last two: the communicator and the stream.
	args   []uintptr
	stream uintptr
}

// group collects operations, so that NCCL gets them all from one thread.
type group struct {
	mu         sync.Mutex
	operations []operation
	// err is the first operation that was refused.
	err   error
	ended bool
}

type groupKey struct{}

// Group queues, as one, the operations that f makes with the context that it is given, from any goroutines. They
// make progress together, as sends and receives that wait for each other must, and the ranks of one goroutine.
// None may use what another writes. Nothing is queued until f returns, and nothing at all if it or any of
// them fails. Group's own context covers them. A group within another is part of that.
func Group(ctx context.Context, f func(context.Context) error) error {
	if f == nil {
		return errors.New("nccl: group: the function is nil")
	}
	if outer, ok := ctx.Value(groupKey{}).(*group); ok {
		return outer.add(f(ctx))
	}
	g := new(group)
	err := f(context.WithValue(ctx, groupKey{}, g))
	g.mu.Lock()
	g.ended = true
	g.mu.Unlock()
	if err = cmp.Or(err, g.err); err != nil {
		return err
	}
	return about("group", queue(ctx, "NCCL group", g.operations))
}

func (g *group) add(refusal error, operations ...operation) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ended {
		return errors.New("nccl: the context is that of a group that has ended")
	}
	g.operations, g.err = append(g.operations, operations...), cmp.Or(g.err, refusal)
	return refusal
}

// submit queues an operation that is not refused, or adds it to the context's group.
func submit(ctx context.Context, subject string, o operation, refusal error) error {
	if g, ok := ctx.Value(groupKey{}).(*group); ok {
		return g.add(about(subject, refusal), o)
	}
	if refusal != nil {
		return about(subject, refusal)
	}
	return about(subject, queue(ctx, symbols[o.function], []operation{o}))
}

// queue hands operations to NCCL. A failure aborts their communicators, unless NCCL has seen none of them.
func queue(ctx context.Context, name string, operations []operation) error {
	if err := ctx.Err(); err != nil || len(operations) == 0 {
		return err
	}
	slices.SortStableFunc(operations, func(a, b operation) int { return bySerial(a.comm, b.comm) })
	b := &batch{ctx: ctx, name: name, operations: operations}
	for _, o := range operations {
		if !slices.Contains(b.comms, o.comm) {
			b.comms = append(b.comms, o.comm)
		}
	}
	for _, c := range b.comms {
		if err := checkSelf(c, operations); err != nil {
			return err
		}
		if err := c.takeTurn(ctx); err != nil {
			return err
		}
		defer c.endTurn()
	}
	err := b.lend(operations)
	for _, c := range b.comms {
		switch {
		case err == nil:
			c.tend()
		case b.begun:
			abortAll(b.comms, err)
			err = c.fail(err)
		case c.ended() != nil:
			return c.fail(err)
		}
	}
	return err
}

// checkSelf refuses what a rank sends to itself and does not receive, or the reverse.
func checkSelf(c *Comm, operations []operation) error {
	var sent, received []uintptr
	for _, o := range operations {
		switch {
		case o.comm != c:
		case o.function == send && o.args[peerArg] == uintptr(c.rank):
			sent = append(sent, o.args[bytesArg])
		case o.function == receive && o.args[peerArg] == uintptr(c.rank):
			received = append(received, o.args[bytesArg])
		}
	}
	if !slices.Equal(sent, received) {
		return fmt.Errorf("rank %d sends itself messages of %v bytes and receives %v; they must pair up within one group", c.rank, sent, received)
	}
	return nil
}

// batch is operations on their way to NCCL, sorted by their communicators, whose turns it has.
type batch struct {
	ctx        context.Context
	name       string
	operations []operation
	comms      []*Comm
	// begun says that NCCL has been called.
	begun bool
}

// lend gets the streams of the rest of the operations, a communicator at a time, and with all of them calls NCCL.
func (b *batch) lend(rest []operation) error {
	if len(rest) == 0 {
		return b.launch()
	}
	var transfers []bridge.Transfer[kiln.Memory]
	for _, o := range rest {
		if o.comm == rest[0].comm {
			transfers = append(transfers, o.Transfer)
		}
	}
	return rest[0].comm.ledger.Queue(b.ctx, b.name, transfers, func(streams []uintptr) (bool, error) {
		for i, stream := range streams {
			rest[i].stream = stream
		}
		err := b.lend(rest[len(streams):])
		return b.begun, err
	})
}

// launch returns once NCCL's own thread has put the work on the streams, or never will.
func (b *batch) launch() error {
	err := b.call()
	for _, c := range b.comms {
		if err == nil {
			err = poll(b.ctx, spinTime, longestPause, c.ready)
		}
	}
	if err != nil && b.begun {
		abortAll(b.comms, err)
		for _, c := range b.comms {
			<-c.released
		}
	}
	return err
}

func (b *batch) call() error {
	for _, c := range b.comms {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.reason != nil {
			return c.reason
		}
	}
	b.begun = true
	lib := b.comms[0].lib
	return lib.together(func() error {
		for _, o := range b.operations {
			if err := lib.call(o.function, append(o.args, o.comm.handle, o.stream)...); err != nil {
				return err
			}
		}
		return nil
	})
}

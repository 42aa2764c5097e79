package lazy

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/scalar"
)

// span is a range of addresses.
type span struct{ start, end kiln.Pointer }

func (s span) overlaps(o span) bool { return max(s.start, o.start) < min(s.end, o.end) }

// span returns what a view of a node in memory may reach.
func (n *node) span(l Layout) span {
	first, end := l.extent()
	return span{n.buffer.Pointer() + kiln.Pointer(first*n.t.Size()), n.buffer.Pointer() + kiln.Pointer(end*n.t.Size())}
}

func (d *edge) span() span {
	if d.from.kind == taking && d == &d.from.edges[0] {
		return d.to.span(Layout{Shape: d.to.shape})
	}
	return d.to.span(d.Layout)
}

// readersOf appends the nodes that read a range of a node's memory through it.
func (n *node) readersOf(s span, list []*node) []*node {
	for d := n.readers; d != nil; d = d.next {
		if d.span().overlaps(s) {
			list = append(list, d.from)
		}
	}
	return list
}

func (w *watch) readers(s span, list []*node) []*node {
	for _, n := range w.nodes {
		list = n.readersOf(s, list)
	}
	return list
}

// largeWork is a size of results, in bytes, that is always worth a collection to avoid.
const largeWork = 8 << 20

// protect evaluates until find gives no more nodes that read what is about to be written.
//
// Most of those belong to the dead parts of expressions that have been evaluated. Only a collection tells, and then
// only what the user still holds is evaluated. Where that would cost more than it saves, the readers themselves are.
func (e *engine) protect(ctx context.Context, stream *kiln.Stream, find func() []*node) error {
	readers, size := find(), 0
	if readers == nil {
		return nil
	}
	for _, n := range readers {
		size += n.bytes()
	}
	if size >= largeWork || time.Now().After(e.nextCollection) {
		e.collect()
		if err := e.eval(ctx, stream, func() ([]job, error) { return jobsFor(e.heldAbove(find())), nil }); err != nil {
			return err
		}
	}
	for find() != nil {
		if err := e.eval(ctx, stream, func() ([]job, error) { return jobsFor(find()), nil }); err != nil {
			return err
		}
	}
	return nil
}

// heldAbove returns the nearest nodes that cells hold, of some nodes and all that read them.
func (e *engine) heldAbove(pending []*node) (held []*node) {
	e.mark++
	for len(pending) > 0 {
		n := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; n.mark == e.mark {
			continue
		}
		if n.mark = e.mark; n.held {
			held = append(held, n)
		}
		for d := n.readers; d != nil && !n.held; d = d.next {
			pending = append(pending, d.from)
		}
	}
	return held
}

// Assignment writes one view to another of the same shape and type, or adds it.
type Assignment struct {
	To, From Value
	Add      bool
}

// Write assigns, in order, as if all the sources had been copied first.
func Write(ctx context.Context, h Home, writes ...Assignment) error {
	e := engineOf(h.Stream.Device())
	if !e.mayOverlap(writes) {
		return e.writeTogether(ctx, h, writes)
	}
	writes = slices.Clone(writes)
	for i := range writes {
		from, err := Cast(Home{Stream: h.Stream}, writes[i].From, writes[i].From.Type)
		if err != nil {
			return err
		}
		defer from.Close()
		writes[i].From = from
	}
	for i := range writes {
		if err := e.writeTogether(ctx, h, writes[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

// mayOverlap reports whether two targets are in one storage or one buffer. It says no if any is unfit, which leaves that to be reported.
func (e *engine) mayOverlap(writes []Assignment) bool {
	if len(writes) < 2 {
		return false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	targets := map[writable]bool{}
	for _, a := range writes {
		if _, err := e.target(a); err != nil {
			return false
		}
		targets[writableOf(a.To)] = true
	}
	return len(targets) < len(writes)
}

func (e *engine) target(a Assignment) (*node, error) {
	switch {
	case a.To.ticket == nil:
		return nil, errors.New("a constant cannot be written to")
	case a.To.repeats() && a.To.Size() > 0:
		return nil, errors.New("a broadcast view cannot be written to")
	}
	return e.nodeOf(&a.To)
}

// writable is a buffer of the user's, or else a cell.
type writable struct {
	watch *watch
	cell  *cell
}

func writableOf(v Value) writable {
	if w := v.ticket.node.watch; w != nil {
		return writable{watch: w}
	}
	return writable{cell: v.ticket.cell}
}

// takeTurn waits for the other writes to the targets. One that came between reading a target and writing it would be lost.
func (e *engine) takeTurn(ctx context.Context, writes []Assignment) (leave func(), err error) {
	var targets []writable
	for len(targets) < len(writes) {
		a := writes[len(targets)]
		if _, err := e.target(a); err != nil {
			return nil, err
		}
		targets = append(targets, writableOf(a.To))
		if busy := e.writers[writableOf(a.To)]; busy != nil {
			e.mu.Unlock()
			select {
			case <-busy:
			case <-ctx.Done():
			}
			if e.mu.Lock(); ctx.Err() != nil {
				return nil, ctx.Err()
			}
			targets = targets[:0]
		}
	}
	done := make(chan struct{})
	for _, target := range targets {
		e.writers[target] = done
	}
	return func() {
		for _, target := range targets {
			delete(e.writers, target)
		}
		close(done)
	}, nil
}

func (e *engine) writeTogether(ctx context.Context, h Home, writes []Assignment) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	leave, err := e.takeTurn(ctx, writes)
	if err != nil {
		return err
	}
	defer leave()
	var all []*writing
	defer func() {
		for _, w := range all {
			w.source.held = false
			e.release(w.source)
		}
	}()
	for _, a := range writes {
		w, err := e.newWriting(a)
		if err != nil {
			return err
		}
		all = append(all, w)
	}
	return e.write(ctx, h.Stream, all)
}

// writing is an assignment whose source has a node of its own.
type writing struct {
	to     Value
	source *node
	// replaces says that the target's cell takes the source's node, and leaves its own to those who read it.
	replaces bool
}

func (e *engine) newWriting(a Assignment) (*writing, error) {
	source, operands := operation{kind: casting, t: a.To.Type, shape: a.To.Shape}, []Value{a.From}
	if a.Add {
		source.kind, source.function, operands = calling, scalar.Lookup("add"), []Value{a.To, a.From}
		if a.To.Type == scalar.Bool {
			source.function = scalar.Lookup("logical_or")
		}
	}
	n, err := e.newNode(source, operands...)
	if err != nil {
		return nil, err
	}
	n.held = true
	return &writing{to: a.To, source: n}, nil
}

func (e *engine) write(ctx context.Context, stream *kiln.Stream, all []*writing) error {
	var targets []Value
	for _, w := range all {
		n := w.to.ticket.node
		whole := w.to.Contiguous() && w.to.Size() == product(n.shape)
		if w.replaces = whole && n.watch == nil && (n.kind != inMemory || len(w.endangered()) > 0); !w.replaces {
			targets = append(targets, w.to)
		}
	}
	if err := e.evalValues(ctx, stream, targets); err != nil {
		return err
	}
	find := func() (readers []*node) {
		for _, w := range all {
			if !w.replaces && w.to.ticket.node != nil {
				readers = append(readers, w.endangered()...)
			}
		}
		return readers
	}
	// Others may build or close arrays whenever the lock is let go, so each round looks again.
	for done := false; !done; {
		if err := e.protect(ctx, stream, find); err != nil {
			return err
		}
		err := e.eval(ctx, stream, func() ([]job, error) {
			if done = find() == nil; !done {
				return nil, nil
			}
			return e.jobsOf(all)
		})
		if err != nil {
			return err
		}
	}
	for _, w := range all {
		if c := w.to.ticket.cell; w.replaces {
			w.source.shape = c.node.shape
			c.node, w.source = w.source, c.node
		}
	}
	return nil
}

// endangered lists the nodes that read the target. The source does not count if it reads each element just where it is written.
func (w *writing) endangered() []*node {
	n := w.to.ticket.node
	if n.kind != inMemory {
		return nil
	}
	s := n.span(w.to.Layout)
	readers := n.readersOf(s, nil)
	if n.watch != nil {
		readers = n.watch.readers(s, nil)
	}
	shifted := slices.ContainsFunc(w.source.edges, func(d edge) bool {
		return d.to != nil && d.to.kind == inMemory && d.to.span(d.Layout).overlaps(s) && (d.to != n || !d.same(w.to.Layout))
	})
	if readers = slices.DeleteFunc(readers, func(r *node) bool { return r == w.source && !shifted }); len(readers) == 0 {
		return nil
	}
	return readers
}

func (e *engine) jobsOf(all []*writing) (jobs []job, err error) {
	for _, w := range all {
		target, err := e.nodeOf(&w.to)
		switch {
		case err != nil:
			return nil, err
		case w.replaces:
			jobs = append(jobs, jobsFor([]*node{w.source})...)
			continue
		case w.source.kind == inMemory:
			// It has been evaluated to be safe from a write, and now needs copying.
			from := w.source
			w.source = &node{operation: operation{kind: casting, t: from.t, shape: from.shape}, held: true, edges: []edge{{Layout: Layout{Shape: from.shape}, to: from, t: from.t}}}
			w.source.edges[0].attach(w.source)
			from.held = false
		}
		jobs = append(jobs, job{w.source, target, w.to.Layout})
	}
	return jobs, nil
}

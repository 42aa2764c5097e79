package lazy

import (
	"context"
	"errors"
	"slices"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/scalar"
)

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
		if err := e.checkTarget(a); err != nil {
			return false
		}
		targets[writableOf(a.To)] = true
	}
	return len(targets) < len(writes)
}

func (e *engine) checkTarget(a Assignment) error {
	switch {
	case a.To.ticket == nil:
		return errors.New("a constant cannot be written to")
	case a.To.repeats() && a.To.Size() > 0:
		return errors.New("a broadcast view cannot be written to")
	}
	_, err := e.nodeOf(&a.To)
	return err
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
		if r := recordingOn(h.Stream); r != nil {
			// Each replay must find the target in the same place.
			w.thrifty = true
			e.claim(a.To.ticket.node, r)
			e.claim(w.source, r)
		}
	}
	if err = e.write(ctx, h.Stream, all); isOutOfMemory(err) && !errors.Is(err, errPartlyWritten) {
		e.collect()
		for _, w := range all {
			w.thrifty = true
		}
		err = e.write(ctx, h.Stream, all)
	}
	return err
}

// writing is an assignment whose source has a node of its own.
type writing struct {
	to     Value
	source *node
	// replaces says that the target's cell takes the source's node, and leaves its own to those who read it.
	// That spares evaluating them, or a collection to learn that they are dead, but takes memory.
	replaces bool
	// thrifty says that there is no memory for that.
	thrifty bool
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

func (w *writing) whole() bool {
	return w.to.Contiguous() && w.to.Size() == product(w.to.ticket.node.shape)
}

// readyTargets decides which targets are replaced, and puts the others in memory.
func (e *engine) readyTargets(ctx context.Context, stream *kiln.Stream, all []*writing) error {
	var targets []Value
	for _, w := range all {
		n, err := e.nodeOf(&w.to)
		if err != nil {
			return err
		}
		// A buffer keeps a failed check through a write.
		tainted := n.doubtful && n.readers == nil
		r := recordingOn(stream)
		mayMove := w.whole() && n.watch == nil && (r == nil || n.claimedBy(r))
		if w.replaces = mayMove && (n.kind != inMemory || !w.thrifty && (tainted || len(w.endangered()) > 0)); !w.replaces {
			targets = append(targets, w.to)
		}
	}
	for _, w := range all {
		if err := e.shed(ctx, stream, w.to.ticket.node, w.thrifty); err != nil {
			return err
		}
	}
	return e.evalValues(ctx, stream, targets)
}

func (e *engine) write(ctx context.Context, stream *kiln.Stream, all []*writing) error {
	if err := e.readyTargets(ctx, stream, all); err != nil {
		return err
	}
	find := func() (readers []*node) {
		for _, w := range all {
			if n := w.to.ticket.node; n != nil {
				if w.replaces = w.replaces && n.watch == nil; !w.replaces {
					readers = append(readers, w.endangered()...)
				}
			}
		}
		return readers
	}
	// Others may build or close arrays, or take their buffers, whenever the lock is let go. So each round looks again.
	for done := false; !done; {
		if err := e.protect(ctx, stream, find, all[0].thrifty); err != nil {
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
		e.settle(w)
	}
	return nil
}

// settle brings the graph up to date with a write that has been queued.
func (e *engine) settle(w *writing) {
	c := w.to.ticket.cell
	if w.replaces {
		w.source.shape = c.node.shape
		w.source.succeed(c.node)
		c.node, w.source = w.source, c.node
		return
	}
	if w.whole() {
		c.node.failure = nil
	}
	if c.node.watch == nil {
		c.node.inherit(w.source)
	}
	if n := w.twin(); n != nil {
		// Its inputs may have been overwritten.
		e.unlink(n)
		n.operation = operation{kind: casting, t: n.t, shape: n.shape, origin: n.origin}
		n.copies(c.node, w.to.Layout)
	}
}

// copies makes a view of another node the only input.
func (n *node) copies(from *node, view Layout) {
	n.edges = append(n.few[:0], edge{Layout: view, to: from, t: n.t})
	n.edges[0].attach(n)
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
			w.source = e.blankNode(operation{kind: casting, t: from.t, shape: from.shape, origin: from.origin})
			w.source.copies(from, Layout{Shape: from.shape})
			w.source.held, w.source.claims, from.held = true, slices.Clone(from.claims), false
		}
		jobs = append(jobs, job{w.source, target, w.to.Layout})
	}
	return jobs, nil
}

package lazy

import (
	"context"
	"slices"
	"time"

	"github.com/kiln/kiln"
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

// aliases lists the nodes that are in the same buffer, with the node itself.
func (n *node) aliases() []*node {
	if n.watch != nil {
		return n.watch.nodes
	}
	return []*node{n}
}

func (w *watch) readers(s span) (list []*node) {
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
func (e *engine) protect(ctx context.Context, stream *kiln.Stream, find func() []*node, thrifty bool) error {
	readers, size := find(), 0
	if readers == nil {
		return nil
	}
	for _, n := range readers {
		size += n.bytes()
	}
	if thrifty || recordingOn(stream) != nil || size >= largeWork || time.Now().After(e.nextCollection) {
		e.collect()
		if err := e.eval(ctx, stream, func() ([]job, error) { return forcing(e.lastingAbove(find())), nil }); err != nil {
			return err
		}
	}
	for find() != nil {
		if err := e.eval(ctx, stream, func() ([]job, error) { return forcing(find()), nil }); err != nil {
			return err
		}
	}
	return nil
}

// lastingAbove returns the nearest nodes that are reductions or that cells hold, of some nodes and all that read them.
func (e *engine) lastingAbove(pending []*node) (lasting []*node) {
	e.mark++
	for len(pending) > 0 {
		n := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; n.mark == e.mark {
			continue
		}
		if n.mark = e.mark; n.held || n.kind == reducing {
			lasting = append(lasting, n)
			continue
		}
		for d := n.readers; d != nil; d = d.next {
			pending = append(pending, d.from)
		}
	}
	return lasting
}

// minShed is the least size of an array whose old values are kept track of.
const minShed = 16 << 10

// succeed notes that a node has replaced another in its cell.
func (n *node) succeed(old *node) {
	if old.kind == inMemory && old.bytes() >= minShed {
		n.older, old.older, old.retired = append(old.older, old), nil, true
	}
}

// shed frees the old values of an array once they have piled up, by evaluating the smaller arrays that still read them.
func (e *engine) shed(ctx context.Context, stream *kiln.Stream, n *node, thrifty bool) error {
	if n == nil || len(n.older) == 0 {
		return nil
	}
	most := max(minGrowth/n.bytes(), 2)
	if len(n.older) < most && !thrifty {
		return nil
	}
	if n.older = slices.DeleteFunc(n.older, func(old *node) bool { return !old.retired }); len(n.older) <= most/2 && !thrifty {
		return nil
	}
	older := n.older
	n.older = nil
	e.collect()
	for _, old := range older {
		err := e.eval(ctx, stream, func() ([]job, error) {
			if !old.retired {
				return nil, nil
			}
			jobs, size := forcing(e.lastingAbove(old.readersOf(old.span(Layout{Shape: old.shape}), nil))), 0
			for _, j := range jobs {
				size += j.node.bytes()
			}
			if size >= old.bytes() {
				return nil, nil
			}
			return jobs, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

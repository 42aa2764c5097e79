package lazy

import "slices"

// twin returns the lazy node, if any, whose value the target of a thrifty write is to have. It can become a copy of the target.
func (w *writing) twin() *node {
	if w.thrifty && w.source.kind == casting && w.source.edges[0].passesThrough() {
		return w.source.edges[0].to
	}
	return nil
}

// passesThrough reports whether an edge takes each element of an element-wise node, in its own place.
func (d *edge) passesThrough() bool {
	n := d.to
	return n != nil && (n.kind == calling || n.kind == casting) && d.Contiguous() && slices.Equal(d.Shape, n.shape)
}

// inStep lists the nodes that are computed element by element with the source, and need not last beyond the write.
func (w *writing) inStep() []*node {
	nodes := []*node{w.source}
	if !w.thrifty {
		return nodes
	}
	seen := map[*node]bool{}
	for i := 0; i < len(nodes); i++ {
		for k := range nodes[i].edges {
			if d := &nodes[i].edges[k]; d.passesThrough() && !seen[d.to] && (!d.to.held || d.to == w.twin()) {
				nodes, seen[d.to] = append(nodes, d.to), true
			}
		}
	}
	return nodes
}

// endangered lists the nodes that would see the write. Those that are in step with it, and read each element just where it is written, would not.
func (w *writing) endangered() (nodes []*node) {
	target := w.to.ticket.node
	if target.kind != inMemory {
		return nil
	}
	// safe has the nodes that are in step, and is set for those that read the target.
	safe, s := map[*node]bool{}, target.span(w.to.Layout)
	for _, n := range w.inStep() {
		safe[n] = false
	}
	var pending []*node
	visit := func(d *edge, inPlace bool) {
		if reads, inStep := safe[d.from]; !inStep || !inPlace {
			nodes = append(nodes, d.from)
		} else if !reads {
			safe[d.from], pending = true, append(pending, d.from)
		}
	}
	for _, n := range target.aliases() {
		for d := n.readers; d != nil; d = d.next {
			if d.span().overlaps(s) {
				visit(d, n == target && slices.Equal(d.Shape, w.to.Shape) && d.same(w.to.Layout))
			}
		}
	}
	for ; len(pending) > 0; pending = pending[1:] {
		for d := pending[0].readers; d != nil; d = d.next {
			visit(d, d.passesThrough())
		}
	}
	return nodes
}

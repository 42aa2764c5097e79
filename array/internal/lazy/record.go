package lazy

import (
	"encoding/binary"
	"errors"
	"reflect"
	"slices"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/bridge"
	"github.com/kiln/kiln/internal/scalar"
)

// A graph's replays repeat the work that was built while it was recorded, and that something on its stream uses. An array from
// before has a value already, so it is evaluated at once. All memory that the graph uses is watched, which keeps it in its place.

// timing is how a node stands to recordings.
type timing struct {
	// built is the number of the last recording that had begun by then, and replayed that of one that has evaluated it.
	built, replayed uint64
	// claims are the numbers of the recordings whose work it is.
	claims []uint64
	// forced says that it was evaluated for a write's sake, or at once although it was a recording's work.
	forced bool
}

func (t *timing) claimedBy(r *bridge.Recording) bool { return slices.Contains(t.claims, r.Number) }

// Varying is how a constant follows a variable in a graph.
type Varying struct {
	Variable *bridge.Variable
	// Bits converts a value, as for Constant.
	Bits func(reflect.Value) (int64, error)
}

// Variable is Constant for one that may vary.
func Variable(t scalar.Type, bits int64, varying *Varying) Value {
	return Value{Type: t, constant: constant{bits, varying}}
}

// Bits is what Constant was given.
func (v Value) Bits() int64 { return v.bits }

// Current returns a stream, or for that of a recording that has ended, the device's own. It also says whether the result is being recorded.
func Current(s *kiln.Stream) (_ *kiln.Stream, recorded bool) {
	r := root.Recording(s)
	if r != nil && r.Ended.Load() {
		return s.Device().Stream(), false
	}
	return s, r != nil
}

// PlaceOf returns where an array of a buffer belongs: on the buffer's stream if that is being recorded, and else on the device's own.
func PlaceOf(b *kiln.Buffer[byte]) *kiln.Stream {
	if s := root.Home(b); recordingOn(s) != nil {
		return s
	}
	return b.Device().Stream()
}

// recordingOn is nil for a stream that is not being recorded.
func recordingOn(s *kiln.Stream) *bridge.Recording {
	if r := root.Recording(s); r != nil && !r.Ended.Load() {
		return r
	}
	return nil
}

// claim makes a node part of a recording's work, with those that it reads and that were built meanwhile.
func (e *engine) claim(n *node, r *bridge.Recording) {
	for pending := []*node{n}; r != nil && len(pending) > 0; {
		n, pending = pending[len(pending)-1], pending[:len(pending)-1]
		switch {
		case n == nil:
		case n.kind == inMemory:
			e.show(n)
		case n.built >= r.Number && !n.claimedBy(r):
			n.claims = append(n.claims, r.Number)
			for i := range n.edges {
				pending = append(pending, n.edges[i].to)
			}
		}
	}
}

var (
	errBuiltBefore = errors.New("the array was built before the recording, so replays could not change it; build it within")
	errOvertaken   = errors.New("an array was built in the recording, but has taken its value elsewhere, for a write to its input or an evaluation on another stream; build it from an input that is On the recording's stream, and evaluate it there")
)

// claimResults is claim for values that the user asks to have evaluated. It refuses a call that would seem to be recorded, and not be.
func (e *engine) claimResults(values []Value, r *bridge.Recording) error {
	old, recorded := false, false
	for i := 0; i < len(values) && r != nil; i++ {
		n, err := e.nodeOf(&values[i])
		switch {
		case err != nil:
			return err
		case n == nil:
		case n.built < r.Number:
			old = old || n.kind != inMemory
		case n.overtaken(r) || n.replayed != 0 && n.replayed != r.Number:
			return errOvertaken
		default:
			recorded = true
			e.claim(n, r)
		}
	}
	if old && !recorded {
		return errBuiltBefore
	}
	return nil
}

// overtaken reports whether a node could have been a recording's work, had something else not evaluated it unasked.
func (n *node) overtaken(r *bridge.Recording) bool {
	return n.forced && n.kind == inMemory && n.built >= r.Number && n.replayed != r.Number
}

// forcing is jobsFor for nodes that nobody has asked for.
func forcing(nodes []*node) []job {
	jobs := jobsFor(nodes)
	for _, j := range jobs {
		j.node.forced = true
	}
	return jobs
}

// place returns the jobs to do next, and their stream. For a recording, the lazy nodes that are not its work come first, on the device's own.
func (e *engine) place(jobs []job, stream *kiln.Stream) ([]job, *kiln.Stream, error) {
	r := recordingOn(stream)
	if r == nil {
		return jobs, stream, nil
	}
	others, err := e.outside(jobs, r)
	if others != nil {
		return others, e.dev.Stream(), nil
	}
	return jobs, stream, err
}

// outside returns the lazy nodes that some jobs need, and that are not the recording's work.
func (e *engine) outside(jobs []job, r *bridge.Recording) ([]job, error) {
	var pending, others []*node
	for _, j := range jobs {
		pending = append(pending, j.node, j.into)
	}
	for e.mark++; len(pending) > 0; pending = pending[1:] {
		n := pending[0]
		if n == nil || n.mark == e.mark {
			continue
		}
		switch n.mark = e.mark; {
		case n.overtaken(r):
			return nil, errOvertaken
		case n.kind == inMemory:
			e.show(n)
		case !n.claimedBy(r):
			others = append(others, n)
		default:
			for i := range n.edges {
				pending = append(pending, n.edges[i].to)
			}
		}
	}
	return jobsFor(others), nil
}

// record is launch for a kernel on the stream of a recording. Its arguments are in the executor's call.
func (e *engine) record(s *step, stream *kiln.Stream) error {
	addresses := make([]bridge.Address, len(s.addresses))
	for i, a := range s.addresses {
		addresses[i] = bridge.Address{At: a.at, Buffer: a.from}
	}
	var scalars []bridge.Scalar
	for _, a := range s.constants {
		if v := e.constants[a.from].varying; v != nil {
			scalars = append(scalars, bridge.Scalar{Variable: v.Variable, At: a.at, Encode: v.encode})
		}
	}
	used := make([]buffer, len(e.used))
	for i, m := range s.memories {
		var err error
		if used[i], err = e.reached(m, e.used[i]); err != nil {
			return err
		}
	}
	return root.Record(s.loaded, s.label, stream, &e.call, used, s.written, addresses, scalars)
}

func (v *Varying) encode(dst []byte, value reflect.Value) error {
	bits, err := v.Bits(value)
	binary.LittleEndian.PutUint64(dst, uint64(bits))
	return err
}

// reached narrows the buffer of a surveyed node to the part that the evaluation uses, so that a graph can bind a view of an array.
func (e *engine) reached(m int, b buffer) (buffer, error) {
	if m >= len(e.nodes) || e.nodes[m].kind != inMemory {
		return b, nil
	}
	n, all := e.nodes[m], span{start: ^kiln.Pointer(0)}
	add := func(s span) {
		if s.start < s.end {
			all = span{min(all.start, s.start), max(all.end, s.end)}
		}
	}
	for d := n.readers; d != nil; d = d.next {
		if d.from.mark == e.mark {
			add(d.span())
		}
	}
	for _, j := range e.surveyed {
		if j.into == n {
			add(n.span(j.at))
		}
	}
	if all.end == 0 {
		return b, nil
	}
	return b.Slice(int(all.start-b.Pointer()), int(all.end-b.Pointer()))
}

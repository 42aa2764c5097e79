package kiln

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/bridge"
)

// Record calls f with a stream on which nothing runs: its launches, copies, fills and array
// evaluations are kept as a graph. Work on any other stream runs as usual, and is not recorded.
//
// The stream cannot be waited for, read from or given events, and it is closed when f returns. A [Buffer.Write]
// on it keeps a copy of the values. Memory that is allocated on it is as new in each replay, and
// holds zeros until the first. If f closes such memory, the graph uses it again for later allocations.
func Record(dev *Device, f func(*Stream) error) (*Graph, error) {
	if dev == nil || f == nil {
		return nil, errors.New("kiln: record: the device or the function is nil")
	}
	var r *recording
	err := dev.call("record", func() error {
		r = dev.newRecording()
		return nil
	})
	if err != nil {
		return nil, err
	}
	complete := false
	defer func() {
		if r.end(); !complete {
			dev.note(r.graph.Close())
		}
	}()
	if err := f(&Stream{q: r.q}); err != nil {
		return nil, err
	}
	complete = true
	return r.graph, nil
}

// recording is a graph that is being made. Its queue has no native stream, and its mu guards the graph.
type recording struct {
	bridge.Recording
	q     *queue
	graph *Graph
	// known finds the graph's operands, and following its followers.
	known     map[location]*operand
	following map[*bridge.Variable]*follower
	// parts has the operands in each of its allocations.
	parts map[*resource][]*operand
	// spares are its allocations that have been closed, by size. The device's mu guards them.
	spares  map[int64][]*resource
	overlap overlap
}

type location struct {
	owner   *owner
	address Pointer
	size    int64
}

func (v *view) location() location { return location{v.owner, v.address, v.size} }

var errRecording = errors.New("the stream is being recorded, so nothing on it runs until a replay")

// graphBurden is what NVIDIA's driver takes of an H100's memory for a small graph.
const graphBurden = 128 << 10

func (d *Device) newRecording() *recording {
	d.keepPace()
	kept := &keepsakes{holds: map[*resource]int{}}
	g := &Graph{kept: kept, owner: d.track(&resource{noun: "graph", burden: graphBurden, closing: func() error { return kept.dropAll(d) }, release: kept.release})}
	g.own = []use{{g.owner.resource, replays}}
	r := &recording{
		graph: g, known: map[location]*operand{}, following: map[*bridge.Variable]*follower{},
		parts: map[*resource][]*operand{}, spares: map[int64][]*resource{},
	}
	r.Number, r.q = bridge.Recordings.Add(1), &queue{dev: d, recording: r}
	return r
}

// end leaves out the memory whose place has been taken, since that now stands for it.
func (r *recording) end() {
	d, g := r.q.dev, r.graph
	r.q.mu.Lock()
	defer r.q.mu.Unlock()
	r.q.sealed.Store(true)
	r.Ended.Store(true)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, u := range g.own {
		u.spares = nil
	}
	g.own = slices.DeleteFunc(g.own, func(u use) bool { return u.access != replays && g.kept.holds[u.resource] == 0 })
	_, native := d.native.(driver.GraphDevice)
	g.listed = !native || len(g.steps) == 0
	// Buffers and arrays go on pointing to the stream.
	r.graph, r.known, r.following, r.parts, r.spares = nil, nil, nil, nil, nil
}

// need is a step's use of a view.
type need struct {
	view
	access access
	demands
}

// whileOpen calls f with the queue's and the device's mu held, unless the recording has ended.
func (r *recording) whileOpen(f func() error) error {
	r.q.mu.Lock()
	defer r.q.mu.Unlock()
	if r.q.sealed.Load() {
		return errStreamClosed
	}
	r.q.dev.mu.Lock()
	defer r.q.dev.mu.Unlock()
	return f()
}

// add appends the step that build makes of its operands. Without build, it only checks them.
func (r *recording) add(needs []need, build func(g *Graph, operands []*operand) *step) error {
	return r.whileOpen(func() error {
		for _, n := range needs {
			if err := n.owner.usableOn(r.q.dev); err != nil {
				return err
			}
		}
		if build == nil {
			return nil
		}
		operands := make([]*operand, len(needs))
		for i, n := range needs {
			operands[i] = r.operand(n)
		}
		r.graph.steps = append(r.graph.steps, build(r.graph, operands))
		return nil
	})
}

func (r *recording) operand(n need) *operand {
	o := r.known[n.location()]
	parts, own := r.parts[n.owner.resource]
	if o == nil {
		n.home = nil
		o = &operand{recorded: n.view, now: n.view, access: n.access, demands: demands{align: 1}}
		r.known[n.location()], r.graph.operands = o, append(r.graph.operands, o)
		if r.graph.kept.hold(n.owner.resource); own {
			r.parts[n.owner.resource] = append(parts, o)
		}
	}
	switch {
	case n.access == reads:
	case own: // It is as new in each replay, so it keeps no failure of the last.
		o.access = writes
	case o.access == reads:
		o.access = updates
	}
	o.demands = demands{max(o.align, n.align), o.launched || n.launched, o.fixed || n.fixed}
	return o
}

// work records a step that is no launch. It is given the views as they are bound. Only another library's has a label.
func (r *recording) work(label string, do func(native driver.Stream, views []view) error, needs ...need) error {
	return r.add(needs, func(g *Graph, operands []*operand) *step {
		views := make([]view, len(operands))
		for _, o := range operands {
			o.sites = append(o.sites, site{step: len(g.steps)})
		}
		return &step{label: label, Step: driver.Step{After: r.overlap.place(len(g.steps), needs, false), Work: func(native driver.Stream) error {
			for i, o := range operands {
				views[i] = o.now
			}
			return do(native, views)
		}}}
	})
}

// launch records a call, whose buffers are the first of needs.
func (r *recording) launch(k *Kernel, label string, call *driver.Call, needs []need, addresses []bridge.Address, scalars []bridge.Scalar) error {
	needs = append(needs, need{view: view{owner: k.module.owner}, access: k.module.access})
	if slices.Contains(call.Grid[:], 0) {
		return r.add(needs, nil)
	}
	return r.add(needs, func(g *Graph, operands []*operand) *step {
		s := &step{Step: driver.Step{Function: k.native, Call: *call}, kernel: k.function, label: label}
		s.Call.Args, s.After = slices.Clone(call.Args), r.overlap.place(len(g.steps), needs, k.keepsToBuffers(call, addresses))
		for _, a := range addresses {
			o := operands[a.Buffer]
			offset := Pointer(binary.LittleEndian.Uint64(call.Args[a.At:])) - o.recorded.address
			o.sites = append(o.sites, site{len(g.steps), a.At, offset})
		}
		for _, scalar := range scalars {
			f := r.following[scalar.Variable]
			if f == nil {
				f = &follower{variable: scalar.Variable}
				r.following[f.variable], g.followers = f, append(g.followers, f)
			}
			f.scalars, f.steps = append(f.scalars, scalar), append(f.steps, len(g.steps))
		}
		if k.reports() && !slices.Contains(g.reporters, k.function) {
			g.reporters = append(g.reporters, k.function)
		}
		g.last = k.description
		return s
	})
}

// upload records a copy from a buffer that has the values.
func (r *recording) upload(ctx context.Context, to *view, src []byte) error {
	main := r.q.dev.main.q
	o, err := main.allocate(to.size, false)
	if err != nil {
		return fmt.Errorf("the graph's copy of the values: %w", err)
	}
	saved := new(o.whole(nil))
	if err = main.upload(ctx, saved, src); err == nil {
		o.settle()
		err = r.q.copy(to, saved)
	}
	return errors.Join(err, saved.close())
}

// allocate gives memory that the graph holds.
func (r *recording) allocate(size int64, zero bool) (*owner, error) {
	o, err := r.reuse(size)
	if o == nil && err == nil {
		if o, err = r.q.dev.main.q.allocate(size, true); err == nil {
			err = r.whileOpen(func() error {
				r.own(o.resource, nil)
				return nil
			})
		}
	}
	if err == nil && zero && size > 0 {
		err = r.q.fill(new(o.whole(nil)), []byte{0})
	}
	if err != nil && o != nil {
		return nil, errors.Join(err, o.close())
	}
	return o, err
}

// own makes an allocation the graph's, with the operands that it has taken over. Both locks are held.
func (r *recording) own(memory *resource, parts []*operand) {
	memory.spares, r.parts[memory], r.graph.own = r.spares, parts, append(r.graph.own, use{memory, writes})
	r.graph.kept.hold(memory)
}

// reuse moves the memory of a closed allocation to a new one, if only this recording has used it. Its operands
// go along, so that a Bind of the new one also moves the steps that used the memory before.
func (r *recording) reuse(size int64) (o *owner, err error) {
	var old *resource
	err = r.whileOpen(func() error {
		if old = r.takeSpare(size); old == nil {
			return nil
		}
		o = r.q.dev.trackLocked(&resource{noun: old.noun, address: old.address, size: size, born: old.born})
		r.own(o.resource, r.parts[old])
		for _, part := range r.parts[old] {
			delete(r.known, part.recorded.location())
			part.recorded.owner, part.now.owner = o, o
			r.known[part.recorded.location()] = part
			r.graph.kept.hold(o.resource)
		}
		delete(r.parts, old)
		delete(r.graph.kept.holds, old)
		old.size = 0
		return nil
	})
	if old == nil {
		return nil, err
	}
	return o, old.letGo()
}

func (r *recording) takeSpare(size int64) *resource {
	for list := r.spares[size]; len(list) > 0; list = r.spares[size] {
		last := list[len(list)-1]
		if r.spares[size] = list[:len(list)-1]; last.holds == 1 && len(last.stamps) == 1 && last.stamps[0] == last.born {
			return last
		}
	}
	return nil
}

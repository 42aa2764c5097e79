package kiln

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// operand is a range of memory that a graph uses, or a module.
type operand struct {
	recorded, now view
	// access stands for that of all the steps.
	access access
	demands
	sites []site
	// binding is nil until it has been bound.
	binding *binding
}

// demands are what steps assume of an address.
type demands struct {
	align Pointer
	// launched says that a kernel has it, and fixed that a function of the user's does.
	launched, fixed bool
}

// arrayAlignment is the most that the kernels of package array make use of.
const arrayAlignment = 16

// site is a step that uses an operand. A launch has the operand's address, plus an offset, at a place among its arguments.
type site struct {
	step, at int
	offset   Pointer
}

// binding is a recorded view, the one that now stands for it, and the operands within it.
type binding struct {
	recorded, now view
	operands      []*operand
	written       bool
}

func (v *view) same(other *view) bool { return v.location() == other.location() }

func (v *view) overlaps(other *view) bool {
	return v.owner == other.owner && v.meets(other)
}

// Bind makes later replays use now wherever the recording used recorded, or a part of it. The two have one type
// and length. They may be views of one buffer, which moves an offset. To bind again, name the same recorded view.
//
// Memory that arrays use must keep its distance from a multiple of 16 bytes. A replay
// is refused while a bound view overlaps other memory of the graph, and either is written.
func (g *Graph) Bind(recorded, now Memory) error {
	return g.call("bind", func(d *Device) error {
		from, fromErr := viewOf(recorded)
		to, toErr := viewOf(now)
		switch {
		case fromErr != nil || toErr != nil:
			return errNoBuffer
		case reflect.TypeOf(recorded) != reflect.TypeOf(now):
			return fmt.Errorf("a %v cannot stand for a %v", reflect.TypeOf(now), reflect.TypeOf(recorded))
		case from.size != to.size:
			return fmt.Errorf("a view of %d bytes cannot stand for one of %d", to.size, from.size)
		case from.size == 0:
			return nil
		}
		b, err := g.bindingOf(from)
		if err != nil {
			return err
		}
		for _, o := range b.operands {
			align := o.align
			if from.owner.watcher.Load() != nil && o.launched {
				align = max(align, arrayAlignment)
			}
			if off := (to.address - from.address) % align; off != 0 {
				return fmt.Errorf("the recorded steps need a view that is a multiple of %d bytes from theirs, not %d more; record a Copy from the view to a buffer of their own", align, off)
			}
		}
		d.mu.Lock()
		if err = to.owner.usableOn(d); err == nil {
			g.kept.hold(to.owner.resource)
		}
		d.mu.Unlock()
		if err != nil {
			return err
		}
		return g.move(b, to)
	})
}

// bindingOf returns one that is not yet among the graph's, if the view has never been bound.
func (g *Graph) bindingOf(recorded *view) (*binding, error) {
	if i := slices.IndexFunc(g.bindings, func(b *binding) bool { return b.recorded.same(recorded) }); i >= 0 {
		return g.bindings[i], nil
	}
	b := &binding{recorded: *recorded}
	for _, o := range g.operands {
		switch r := &o.recorded; {
		case !r.overlaps(recorded):
			continue
		case r.address < recorded.address || r.address+Pointer(r.size) > recorded.address+Pointer(recorded.size):
			return nil, fmt.Errorf("a step uses %d bytes of which the view holds only some; bind all that it uses", r.size)
		case o.binding != nil:
			return nil, errors.New("the view overlaps another that has been bound; name that one again")
		case o.fixed:
			return nil, errors.New("the view was given to Stream.Do, whose function knows its address")
		}
		b.operands, b.written = append(b.operands, o), b.written || o.access.changes()
	}
	if b.operands == nil {
		return nil, errors.New("the recording did not use the first view")
	}
	return b, nil
}

// move takes over a hold of the new view.
func (g *Graph) move(b *binding, to *view) error {
	previous := b.now.owner
	if previous == nil {
		g.bindings = append(g.bindings, b)
	}
	b.now, g.uses = *to, g.uses[:0]
	for _, o := range b.operands {
		o.binding, o.now = b, to.part(int64(o.recorded.address-b.recorded.address), o.recorded.size)
		for _, site := range o.sites {
			s := g.steps[site.step]
			if s.Moves = true; s.Work == nil {
				binary.LittleEndian.PutUint64(s.Call.Args[site.at:], uint64(o.now.address+site.offset))
			}
			g.touch(site.step)
		}
	}
	if previous == nil {
		return nil
	}
	return g.kept.drop(previous.resource)
}

// followBindings lists the uses, if a Bind has changed them. Fused kernels
// and copies count on which of their operands overlap, so that must stay as it was.
func (g *Graph) followBindings() error {
	if len(g.uses) > 0 {
		return nil
	}
	for _, b := range g.bindings {
		for _, o := range g.operands {
			moved := !b.now.same(&b.recorded) || !o.now.same(&o.recorded)
			if moved && o.binding != b && (b.written || o.access.changes()) && o.now.overlaps(&b.now) {
				return errors.New("a bound view overlaps other memory of the graph, and one of them is written")
			}
		}
	}
	g.uses = append(g.uses, g.own...)
	for _, o := range g.operands {
		g.uses = append(g.uses, use{o.now.owner.resource, o.access})
	}
	return nil
}

package lower

import (
	"cmp"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/ir"
)

// Pointers sorts a kernel's pointers into classes: two that can flow into one
// variable or selection are of one class, and so are all that are kept in memory.
type Pointers struct {
	// parents is a forest over the instructions, then the variables, then memory's contents.
	parents []int32
	classes []class
	vars    int32
}

type class struct {
	// spaces has a bit for each space that the class points into.
	spaces uint8
	// nullable says that the class holds nil, stored that it is kept in memory, and read that it is read through.
	nullable, stored, read bool
	// write is an instruction that writes through it, and atomic one that is atomic.
	write, atomic *ir.Instr
}

// AnalyzePointers takes linear time.
func AnalyzePointers(k *ir.Kernel) *Pointers {
	contents := int32(k.Instrs + len(k.Vars))
	p := &Pointers{make([]int32, contents+1), make([]class, contents+1), int32(k.Instrs)}
	for i := range p.parents {
		p.parents[i] = int32(i)
	}
	p.classes[contents].stored = true
	ir.Walk(k.Body, func(in *ir.Instr) {
		if in.Op == ir.Store || in.Op.IsAtomic() && in.Op != ir.AtomicLoad {
			p.class(in.Args[0].ID).write = in
		}
		if in.Op == ir.Load || in.Op.IsAtomic() {
			p.class(in.Args[0].ID).read = true
		}
		if in.Op.IsAtomic() {
			p.class(in.Args[0].ID).atomic = in
		}
		switch {
		case in.Op == ir.Set && in.Var.Type == ir.Ptr:
			p.flow(p.vars+in.Var.ID, in.Args[0])
		case in.Op == ir.Store && in.Args[1].Type == ir.Ptr:
			p.flow(contents, in.Args[1])
		case in.Type != ir.Ptr:
		case in.Op == ir.Param:
			p.class(in.ID).spaces |= 1 << ir.Global
		case in.Op == ir.Address:
			p.class(in.ID).spaces |= 1 << in.Memory.Space
		case in.Op == ir.Get:
			p.flow(p.vars+in.Var.ID, in)
		case in.Op == ir.Load:
			p.flow(contents, in)
		case in.Op == ir.Select:
			p.flow(in.ID, in.Args[1])
			p.flow(in.ID, in.Args[2])
		case in.Op != ir.Const:
			p.flow(in.ID, in.Args[0])
		}
	})
	return p
}

func (p *Pointers) find(id int32) int32 {
	for p.parents[id] != id {
		p.parents[id] = p.parents[p.parents[id]]
		id = p.parents[id]
	}
	return id
}

func (p *Pointers) class(id int32) *class { return &p.classes[p.find(id)] }

func (p *Pointers) flow(to int32, from *ir.Instr) {
	a, b := p.class(to), *p.class(from.ID)
	if from.Op == ir.Const {
		a.nullable = true
		return
	}
	a.spaces, a.nullable, a.stored = a.spaces|b.spaces, a.nullable || b.nullable, a.stored || b.stored
	a.write, a.atomic, a.read = cmp.Or(a.write, b.write), cmp.Or(a.atomic, b.atomic), a.read || b.read
	p.parents[p.find(from.ID)] = p.find(to)
}

// Space returns the only space that a pointer's class points into, with Dynamic
// counted as Shared. There is none if the class needs addresses that are valid everywhere.
func (p *Pointers) Space(x *ir.Instr) (ir.Space, bool) { return p.class(x.ID).space() }

// SpaceOfVar is Space for a variable.
func (p *Pointers) SpaceOfVar(v *ir.Var) (ir.Space, bool) { return p.class(p.vars + v.ID).space() }

func (c *class) space() (ir.Space, bool) {
	switch {
	case c.stored:
	case c.spaces == 1<<ir.Global:
		return ir.Global, true
	case c.nullable || c.spaces == 0:
	case c.spaces&^(1<<ir.Shared|1<<ir.Dynamic) == 0:
		return ir.Shared, true
	case c.spaces == 1<<ir.Local:
		return ir.Local, true
	case c.spaces == 1<<ir.Table:
		return ir.Table, true
	}
	return 0, false
}

// markConstant sets Const and Unread on what the parameters point to.
// It refuses the accesses that a kind of memory does not allow.
func markConstant(k *ir.Kernel) (err error) {
	p, used := AnalyzePointers(k), map[int]usage{}
	ir.Walk(k.Body, func(in *ir.Instr) {
		switch write, atomic := p.class(in.ID).write, p.class(in.ID).atomic; {
		case atomic != nil && in.Op == ir.Address && in.Memory.Space == ir.Local:
			err = &driver.CompileError{
				File: atomic.Pos.File, Line: atomic.Pos.Line, Message: "this atomic may work on a local variable",
				Hint: "Atomics are for buffers and shared memory. No other thread sees a local variable.",
			}
		case in.Op == ir.Param:
			used[int(in.N)] = used[int(in.N)].with(usage{p.class(in.ID).read, write != nil})
		case write != nil && in.Op == ir.Address && in.Memory.Space == ir.Table:
			err = &driver.CompileError{
				File: write.Pos.File, Line: write.Pos.Line, Message: "this may write to a package-level variable",
				Hint: "Those are read-only in a kernel. Copy it to a local array, or pass a buffer.",
			}
		}
	})
	offsets, _ := k.Layout()
	for i, param := range k.Params {
		markType(param.Type, offsets[i], used)
	}
	return err
}

type usage struct{ read, written bool }

func (u usage) with(o usage) usage { return usage{u.read || o.read, u.written || o.written} }

func markType(t *driver.Type, offset int, used map[int]usage) {
	switch t.Kind {
	case driver.Slice, driver.Address:
		elem := *t.Elem
		elem.Const, elem.Unread, t.Elem = !used[offset].written, !used[offset].read, &elem
	case driver.Struct:
		for _, f := range t.Fields {
			markType(f.Type, offset+f.Offset, used)
		}
	case driver.Array:
		// The elements share a type, so an access through any one counts for all.
		folded := map[int]usage{}
		for at, u := range used {
			if offset <= at && at < offset+t.Size {
				at = (at - offset) % t.Elem.Size
				folded[at] = folded[at].with(u)
			}
		}
		markType(t.Elem, 0, folded)
	}
}

package gofront

import (
	"cmp"
	"slices"

	"github.com/kiln/kiln/internal/ir"
)

// Each inlined copy of a variable has one piece of memory, which serves in place of a heap unless
// a loop makes the variable again while a pointer to the old one is kept. That is refused.

// lifetime is one iteration of a loop. Nil is the whole kernel.
type lifetime struct{ outer *lifetime }

func (l *lifetime) outlives(other *lifetime) bool {
	for l != nil && l != other {
		l = l.outer
	}
	return l != other
}

// local describes Local memory.
type local struct {
	name string
	// life is how long pointers to it are good for, and holds how long it keeps its contents.
	// They differ for the variables of a for clause, which hand their values on to the next iteration.
	life, holds *lifetime
}

// flow finds the local memories that each pointer may point into.
type flow struct {
	*compiler
	instrs   map[*ir.Instr][]*ir.Memory
	vars     map[*ir.Var][]*ir.Memory
	contents map[*ir.Memory][]*ir.Memory
	changed  bool
}

func (c *compiler) checkLifetimes() {
	inLoop := false
	for _, l := range c.locals {
		inLoop = inLoop || l.life != nil
	}
	if !inLoop {
		return
	}
	var code []*ir.Instr
	ir.Walk(c.b.Kernel().Body, func(in *ir.Instr) {
		if in.Type == ir.Ptr || (in.Op == ir.Set || in.Op == ir.Store) && in.Args[len(in.Args)-1].Type == ir.Ptr {
			code = append(code, in)
		}
	})
	f := flow{c, map[*ir.Instr][]*ir.Memory{}, map[*ir.Var][]*ir.Memory{}, map[*ir.Memory][]*ir.Memory{}, true}
	for f.changed && c.ctx.Err() == nil {
		f.changed = false
		for _, in := range code {
			f.visit(in)
		}
	}
}

func (f *flow) visit(in *ir.Instr) {
	switch in.Op {
	case ir.Address:
		if in.Memory.Space == ir.Local {
			f.instrs[in] = f.union(f.instrs[in], in.Memory)
		}
	case ir.Offset:
		f.instrs[in] = f.instrs[in.Args[0]]
	case ir.Get:
		f.instrs[in] = f.vars[in.Var]
	case ir.Load:
		for _, m := range f.instrs[in.Args[0]] {
			f.instrs[in] = f.union(f.instrs[in], f.contents[m]...)
		}
	case ir.Set:
		f.vars[in.Var] = f.hold(in, f.vars[in.Var], f.pointerVars[in.Var])
	case ir.Store:
		for _, m := range f.instrs[in.Args[0]] {
			f.contents[m] = f.hold(in, f.contents[m], f.locals[m].holds)
		}
	}
}

// hold adds what an instruction writes to what a variable or a memory holds.
func (f *flow) hold(in *ir.Instr, held []*ir.Memory, life *lifetime) []*ir.Memory {
	for _, m := range f.instrs[in.Args[len(in.Args)-1]] {
		if l := f.locals[m]; life.outlives(l.life) {
			f.b.Pos = in.Pos
			r := refusal{"the address of %s is kept beyond its iteration of the loop, and kernels have no heap", "declare it before the loop, or keep its value instead"}
			f.note(r.with(cmp.Or(l.name, "a literal")))
		} else {
			held = f.union(held, m)
		}
	}
	return held
}

// union adds to a set, which is sorted. It never changes the old set, since sets are shared.
func (f *flow) union(set []*ir.Memory, more ...*ir.Memory) []*ir.Memory {
	for _, m := range more {
		i, found := slices.BinarySearchFunc(set, m, func(a, b *ir.Memory) int { return cmp.Compare(a.ID, b.ID) })
		if !found {
			set, f.changed = slices.Insert(slices.Clip(set), i, m), true
		}
	}
	return set
}

package scalar

import (
	"bytes"
	"slices"
	"sync"

	"github.com/kiln/kiln/internal/gofront"
	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/lower"
)

// instance is a function of a library, for one type.
type instance struct {
	path, name string
	t          ir.Type
}

// instances maps each to a func() *ir.Kernel.
var instances sync.Map

// compiled inlines a function of a library, which it compiles on the process's first use of each type.
func compiled(path, name string) emitter {
	return func(b *ir.Builder, t ir.Type, args []*ir.Instr) *ir.Instr {
		key := instance{path, name, t}
		code, found := instances.Load(key)
		if !found {
			code, _ = instances.LoadOrStore(key, sync.OnceValue(key.compile))
		}
		return inline(b, code.(func() *ir.Kernel)(), args)
	}
}

func (i instance) compile() *ir.Kernel {
	f, err := gofront.LibraryFunction(i.path, i.name, i.t)
	if err != nil {
		// The tests compile every instance.
		panic(err)
	}
	lower.Prune(f.Code)
	return f.Code
}

// inline copies the code of a gofront.Function, and returns its result. Code that has no position gets the builder's.
func inline(b *ir.Builder, code *ir.Kernel, args []*ir.Instr) *ir.Instr {
	c := copier{
		Builder: b, args: args,
		instrs: make([]*ir.Instr, code.Instrs), vars: make([]*ir.Var, len(code.Vars)), memories: make([]*ir.Memory, len(code.Memories)),
	}
	body, store := code.Body[:len(code.Body)-1], code.Body[len(code.Body)-1]
	c.list(body)
	return c.instrs[store.Args[1].ID]
}

type copier struct {
	*ir.Builder
	args []*ir.Instr
	// These hold the copies, by the ID of each original.
	instrs   []*ir.Instr
	vars     []*ir.Var
	memories []*ir.Memory
}

func (c *copier) list(body []*ir.Instr) {
	for _, old := range body {
		if old.Op == ir.Param {
			// Only the exponent of ldexp has another type.
			c.instrs[old.ID] = c.Convert(old.Type, c.args[old.N])
			continue
		}
		in := c.Append(c.New(old.Op, old.Type))
		c.instrs[old.ID], in.N, in.Text = in, old.N, old.Text
		if old.Pos.Line != 0 {
			in.Pos = old.Pos
		}
		for _, arg := range old.Args {
			in.Args = append(in.Args, c.instrs[arg.ID])
		}
		switch {
		case old.Var != nil:
			in.Var = c.variable(old.Var)
		case old.Memory != nil:
			in.Memory = c.memory(old.Memory)
		case old.Target != nil:
			in.Target = c.instrs[old.Target.ID]
		case old.Op >= ir.If:
			c.Into(&in.Body, func() { c.list(old.Body) })
			c.Into(&in.Else, func() { c.list(old.Else) })
		}
	}
}

func (c *copier) variable(old *ir.Var) *ir.Var {
	if c.vars[old.ID] == nil {
		c.vars[old.ID] = c.Var(old.Type)
	}
	return c.vars[old.ID]
}

// memory shares a table with every other copy in the kernel.
func (c *copier) memory(old *ir.Memory) *ir.Memory {
	if c.memories[old.ID] == nil {
		all := c.Kernel().Memories
		if i := slices.IndexFunc(all, func(m *ir.Memory) bool { return old.Space == ir.Table && bytes.Equal(m.Data, old.Data) }); i >= 0 {
			c.memories[old.ID] = all[i]
		} else {
			c.memories[old.ID] = c.Memory(old.Space, old.Size, old.Data)
		}
	}
	return c.memories[old.ID]
}

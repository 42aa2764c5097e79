package gofront

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/kiln/kiln/internal/ir"
)

// require leaves a loop unless a condition holds.
func (c *compiler) require(loop *region, condition *ir.Instr) {
	c.branch(c.not(condition), func() { c.breakFrom(loop) }, nil)
}

// count is a loop from 0 up to n.
func (c *compiler) count(n *ir.Instr, life *lifetime, body func(loop *region, i *ir.Instr)) {
	counter := c.b.Var(n.Type)
	c.b.Set(counter, c.b.Const(n.Type, 0))
	c.loop(life, func(loop *region) {
		i, pos := c.b.Get(counter), c.b.Pos
		c.require(loop, c.b.Op(ir.Lt, ir.Bool, i, n))
		body(loop, i)
		c.b.Pos = pos
		c.b.Set(counter, c.b.Op(ir.Add, n.Type, i, c.b.Const(n.Type, 1)))
	})
}

func (c *compiler) loopBody(loop *region, label string, body *ast.BlockStmt) {
	c.block(func(next *region) {
		c.withJumps(func() { c.statements(body.List) }, c.jumpOut(token.BREAK, label, loop), c.jumpOut(token.CONTINUE, label, next))
	})
}

func (c *compiler) forStmt(s *ast.ForStmt, label string) {
	life := &lifetime{c.life}
	c.stmt(s.Init, "")
	if init, ok := s.Init.(*ast.AssignStmt); ok && init.Tok == token.DEFINE {
		// Each iteration has its own variables. One copy serves, as long as no address outlives an iteration.
		for _, name := range init.Lhs {
			v, _ := c.frame.unit.info.Defs[nameOf(name)].(*types.Var)
			if place := c.frame.vars[v]; place != nil && place.ptr != nil && !place.frozen {
				c.locals[place.ptr.Memory].life = life
			}
		}
	}
	c.loop(life, func(loop *region) {
		if s.Cond != nil {
			for _, test := range conjuncts(s.Cond) {
				c.require(loop, c.condition(test))
			}
		}
		c.loopBody(loop, label, s.Body)
		c.stmt(s.Post, "")
	})
}

func (c *compiler) rangeStmt(s *ast.RangeStmt, label string) {
	t := c.typeOf(s.X)
	switch t.kind {
	case funcKind:
		c.rangeFunc(s, label)
		return
	case stringKind:
		c.refuse(noStrings.with("range over"))
	}
	wantsValue := s.Value != nil && rootName(s.Value) != "_"
	keyType, r := intType, run{}
	c.hoist(s.X)
	switch {
	case t.kind == scalarKind:
		keyType, r.length = t, c.expr(s.X).one()
	case t.kind == sliceKind:
		r = c.runOf(c.ref(s.X))
	case !wantsValue:
		r.length = c.length(value{t: t}, false)
	default:
		x := c.ref(s.X)
		if t.kind == arrayKind && !x.frozen {
			x = c.keep(x)
		}
		r = c.runOf(x)
	}
	c.count(r.length, &lifetime{c.life}, func(loop *region, i *ir.Instr) {
		values := []value{scalarValue(keyType, i)}
		if wantsValue {
			values = append(values, c.read(c.element(r.element, r.start, i)))
		}
		c.rangeVariables(s, values)
		c.loopBody(loop, label, s.Body)
	})
}

func (c *compiler) rangeVariables(s *ast.RangeStmt, values []value) {
	targets := []ast.Expr{s.Key, s.Value}[:len(values)]
	c.hoist(targets...)
	c.assign(targets, values)
}

// rangeFunc calls an iterator with the loop's body as its yield. To leave the loop, the body notes
// why and yields false. Once the iterator has returned, the jump goes on.
func (c *compiler) rangeFunc(s *ast.RangeStmt, label string) {
	iterator, outer := c.evaluate(s.X), c.frame
	// state is 0 while the loop runs, and then 1 more than an index in exits.
	state := c.b.Var(ir.I32)
	c.b.Set(state, c.b.Const(ir.I32, 0))
	running := func() *ir.Instr { return c.b.Op(ir.Eq, ir.Bool, c.b.Get(state), c.b.Const(ir.I32, 0)) }
	var exits []func()

	yield := func(args []value) []value {
		caller, pos, start := c.frame, c.b.Pos, c.mark()
		body := outer.nested()
		body.call = outer.call
		c.enter(body)
		c.at(s.For)
		c.block(func(next *region) {
			body.leave = func(then func()) {
				exits = append(exits, then)
				c.b.Set(state, c.b.Const(ir.I32, int64(len(exits))))
				c.breakFrom(next)
			}
			c.rangeVariables(s, args)
			stop := jump{token.BREAK, label, func() { body.leave(nil) }}
			c.withJumps(func() { c.statements(s.Body.List) }, stop, c.jumpOut(token.CONTINUE, label, next))
		})
		if c.frame, c.b.Pos = caller, pos; len(exits) == 0 {
			return []value{scalarValue(boolType, c.b.Bool(true))}
		}
		if !caller.decl.file.pkg.library && !c.job.Unchecked {
			code := c.cut(start)
			c.b.Check(running(), "range function continued iteration after function for loop body returned false")
			c.paste(code)
		}
		return []value{scalarValue(boolType, running())}
	}
	c.at(s.For)
	c.invoke(iterator, c.funcValue(yield, c.region))
	for i, then := range exits {
		if then != nil {
			c.when(state, i+1, then)
		}
	}
}

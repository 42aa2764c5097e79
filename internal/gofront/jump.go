package gofront

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/kiln/kiln/internal/ir"
)

// jump is what a break, a continue or a goto does at some place.
type jump struct {
	tok   token.Token
	label string
	take  func()
}

func (c *compiler) jumpOut(tok token.Token, label string, r *region) jump {
	return jump{tok, label, func() { c.breakFrom(r) }}
}

func (c *compiler) withJumps(build func(), jumps ...jump) {
	f := c.frame
	outer := f.jumps
	f.jumps = append(outer, jumps...)
	build()
	f.jumps = outer
}

func (c *compiler) branchStmt(s *ast.BranchStmt) {
	if s.Tok == token.FALLTHROUGH {
		return
	}
	for _, j := range slices.Backward(c.frame.jumps) {
		if j.tok == s.Tok && (s.Label == nil || s.Label.Name == j.label) {
			j.take()
			return
		}
	}
	c.frame.leave(func() { c.branchStmt(s) })
}

// landing is a label that a goto names.
type landing struct {
	label string
	// index is that of its statement in a list.
	index    int
	backward bool
}

func (c *compiler) landings(list []ast.Stmt) (all []landing) {
	u := c.frame.unit
	for i, s := range list {
		for l, ok := s.(*ast.LabeledStmt); ok; l, ok = l.Stmt.(*ast.LabeledStmt) {
			if backward, used := u.gotos[u.info.Defs[l.Label]]; used {
				all = append(all, landing{l.Label.Name, i, backward})
			}
		}
	}
	return all
}

// labelled lowers a list that gotos may enter. The statements before each label are a block, so a
// jump forward is a break. A jump back starts the list again, and at once jumps forward.
func (c *compiler) labelled(list []ast.Stmt) {
	landings := c.landings(list)
	if !slices.ContainsFunc(landings, func(l landing) bool { return l.backward }) {
		c.segments(list, landings, func() {})
		return
	}
	resume := c.b.Var(ir.I32)
	c.b.Set(resume, c.b.Const(ir.I32, -1))
	c.loop(c.life, func(loop *region) {
		c.block(func(again *region) {
			var back []jump
			for i, l := range landings {
				back = append(back, jump{token.GOTO, l.label, func() {
					c.b.Set(resume, c.b.Const(ir.I32, int64(i)))
					c.breakFrom(again)
				}})
			}
			dispatch := func() {
				for i, l := range landings {
					if l.backward {
						c.when(resume, i, func() { c.branchStmt(&ast.BranchStmt{Tok: token.GOTO, Label: ast.NewIdent(l.label)}) })
					}
				}
			}
			c.withJumps(func() { c.segments(list, landings, dispatch) }, back...)
			c.breakFrom(loop)
		})
	})
}

func (c *compiler) segments(list []ast.Stmt, landings []landing, first func()) {
	if len(landings) == 0 {
		first()
		c.straight(list)
		return
	}
	last := landings[len(landings)-1]
	c.block(func(before *region) {
		c.withJumps(func() { c.segments(list[:last.index], landings[:len(landings)-1], first) }, c.jumpOut(token.GOTO, last.label, before))
	})
	if last.backward {
		c.life = &lifetime{c.life}
	}
	c.straight(list[last.index:])
}

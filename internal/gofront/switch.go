package gofront

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/kiln/kiln/internal/ir"
)

func (c *compiler) switchStmt(s *ast.SwitchStmt, label string) {
	c.stmt(s.Init, "")
	var tag *value
	if s.Tag != nil {
		x := c.keep(c.evaluate(s.Tag))
		tag = &x
	}
	clauses := make([]*ast.CaseClause, len(s.Body.List))
	for i, clause := range s.Body.List {
		clauses[i] = clause.(*ast.CaseClause)
	}
	c.block(func(end *region) {
		c.withJumps(func() {
			if len(clauses) > maxNestedTests || slices.ContainsFunc(clauses, fallsThrough) {
				c.flatSwitch(tag, clauses)
			} else {
				c.nestedSwitch(tag, clauses, nil)
			}
		}, c.jumpOut(token.BREAK, label, end))
	})
}

func fallsThrough(clause *ast.CaseClause) bool {
	var last ast.Stmt
	for _, s := range clause.Body {
		if _, empty := s.(*ast.EmptyStmt); !empty {
			last = s
		}
	}
	for {
		switch s := last.(type) {
		case *ast.LabeledStmt:
			last = s.Stmt
		case *ast.BranchStmt:
			return s.Tok == token.FALLTHROUGH
		default:
			return false
		}
	}
}

// matches evaluates the cases of a clause until one fits.
func (c *compiler) matches(tag *value, clause *ast.CaseClause) *ir.Instr {
	c.at(clause.Pos())
	match := c.b.Bool(false)
	for _, e := range clause.List {
		match = c.shortCircuit(token.LOR, match, func() *ir.Instr {
			if tag == nil {
				return c.condition(e)
			}
			return c.equality(token.EQL, *tag, c.evaluate(e))
		})
	}
	return match
}

// nestedSwitch is a chain of if and else, which ends with the default clause.
func (c *compiler) nestedSwitch(tag *value, clauses []*ast.CaseClause, otherwise []ast.Stmt) {
	switch {
	case len(clauses) == 0:
		c.statements(otherwise)
	case clauses[0].List == nil:
		c.nestedSwitch(tag, clauses[1:], clauses[0].Body)
	default:
		c.branch(c.matches(tag, clauses[0]), func() { c.statements(clauses[0].Body) }, func() { c.nestedSwitch(tag, clauses[1:], otherwise) })
	}
}

// flatSwitch first finds the number of the clause, and then runs the clauses that have or are given that number.
func (c *compiler) flatSwitch(tag *value, clauses []*ast.CaseClause) {
	chosen := c.b.Var(ir.I32)
	choose := func(i int) { c.b.Set(chosen, c.b.Const(ir.I32, int64(i))) }
	choose(slices.IndexFunc(clauses, func(clause *ast.CaseClause) bool { return clause.List == nil }))
	c.block(func(found *region) {
		for i, clause := range clauses {
			if clause.List != nil && !c.b.Left() {
				c.branch(c.matches(tag, clause), func() {
					choose(i)
					c.breakFrom(found)
				}, nil)
			}
		}
	})
	for i, clause := range clauses {
		c.when(chosen, i, func() {
			if c.statements(clause.Body); fallsThrough(clause) {
				choose(i + 1)
			}
		})
	}
}

// when runs code if an I32 variable has a value.
func (c *compiler) when(v *ir.Var, n int, then func()) {
	c.branch(c.b.Op(ir.Eq, ir.Bool, c.b.Get(v), c.b.Const(ir.I32, int64(n))), then, nil)
}

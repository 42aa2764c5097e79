package gofront

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"

	"github.com/kiln/kiln/internal/ir"
)

func (c *compiler) statements(list []ast.Stmt) {
	if f := c.frame; f.unit.facts[f.decl].hasGoto {
		c.labelled(list)
	} else {
		c.straight(list)
	}
}

// straight lowers statements that no goto enters, as far as control reaches.
func (c *compiler) straight(list []ast.Stmt) {
	for _, s := range list {
		if c.halted || c.b.Left() {
			return
		}
		c.attempt(func() { c.stmt(s, "") })
	}
}

// stmt lowers a statement, which may be nil.
func (c *compiler) stmt(s ast.Stmt, label string) {
	if s == nil {
		return
	}
	c.at(s.Pos())
	c.step()
	switch s := s.(type) {
	case *ast.EmptyStmt:
	case *ast.ExprStmt:
		c.callExpr(ast.Unparen(s.X).(*ast.CallExpr))
	case *ast.DeclStmt:
		c.declStmt(s.Decl.(*ast.GenDecl))
	case *ast.AssignStmt:
		c.assignStmt(s)
	case *ast.IncDecStmt:
		c.incDec(s)
	case *ast.BlockStmt:
		c.statements(s.List)
	case *ast.LabeledStmt:
		c.stmt(s.Stmt, s.Label.Name)
	case *ast.IfStmt:
		c.ifStmt(s)
	case *ast.SwitchStmt:
		c.switchStmt(s, label)
	case *ast.ForStmt:
		c.forStmt(s, label)
	case *ast.RangeStmt:
		c.rangeStmt(s, label)
	case *ast.BranchStmt:
		c.branchStmt(s)
	case *ast.ReturnStmt:
		c.returnStmt(s)
	default:
		c.abandon()
	}
}

func (c *compiler) declStmt(group *ast.GenDecl) {
	if group.Tok != token.VAR {
		return
	}
	for _, spec := range group.Specs {
		spec := spec.(*ast.ValueSpec)
		c.at(spec.Pos())
		c.hoist(spec.Values...)
		values := c.exprs(spec.Values)
		for i, name := range spec.Names {
			v := c.frame.unit.info.Defs[name].(*types.Var)
			if len(values) == 0 {
				c.declare(v, c.zero(c.resolve(v.Type(), c.frame.env)))
			} else {
				c.declare(v, values[i])
			}
		}
	}
}

func (c *compiler) assignStmt(s *ast.AssignStmt) {
	c.hoist(s.Lhs...)
	c.hoist(s.Rhs...)
	if s.Tok == token.ASSIGN || s.Tok == token.DEFINE {
		c.assign(s.Lhs, c.exprs(s.Rhs))
		return
	}
	op := s.Tok - token.ADD_ASSIGN + token.ADD
	place := c.ref(s.Lhs[0])
	x := c.read(place)
	y := c.rightOperand(op, s.Rhs[0])
	c.at(s.TokPos)
	c.write(place, c.binary(op, x, y))
}

// assign finds all the places, which have been hoisted, and then writes or declares each. A nil target is blank.
func (c *compiler) assign(targets []ast.Expr, values []value) {
	info := c.frame.unit.info
	places := make([]value, len(targets))
	for i, e := range targets {
		if len(targets) > 1 {
			values[i] = c.keep(values[i])
		}
		if name, isName := ast.Unparen(e).(*ast.Ident); e != nil && (!isName || info.Uses[name] != nil) {
			places[i] = c.ref(e)
		}
	}
	for i, e := range targets {
		if places[i].t != nil {
			c.write(places[i], values[i])
		} else if v, declared := info.Defs[nameOf(e)].(*types.Var); declared {
			c.declare(v, values[i])
		}
	}
}

func (c *compiler) incDec(s *ast.IncDecStmt) {
	c.hoist(s.X)
	place, op := c.ref(s.X), token.ADD
	if s.Tok == token.DEC {
		op = token.SUB
	}
	c.write(place, c.binary(op, c.read(place), c.constant(place.t, constant.MakeInt64(1))))
}

// condition evaluates a bool. If that fails the value is unknown, so that both branches are still looked at.
func (c *compiler) condition(e ast.Expr) (result *ir.Instr) {
	c.attempt(func() { result = c.evaluate(e).one() })
	if result == nil {
		return c.b.Get(c.b.Var(ir.Bool))
	}
	return result
}

// conjuncts splits a && b && c. Testing them one by one keeps what each says about the code that it guards.
func conjuncts(e ast.Expr) []ast.Expr {
	if and, ok := ast.Unparen(e).(*ast.BinaryExpr); ok && and.Op == token.LAND {
		return append(conjuncts(and.X), and.Y)
	}
	return []ast.Expr{e}
}

// maxNestedTests is the most conditions, or cases of a switch, that become nested Ifs.
const maxNestedTests = 16

func (c *compiler) ifStmt(s *ast.IfStmt) {
	c.stmt(s.Init, "")
	if s.Else != nil {
		c.branch(c.condition(s.Cond), func() { c.statements(s.Body.List) }, func() { c.stmt(s.Else, "") })
	} else if tests := conjuncts(s.Cond); len(tests) <= maxNestedTests {
		c.guarded(tests, s.Body.List)
	} else {
		c.guarded([]ast.Expr{s.Cond}, s.Body.List)
	}
}

func (c *compiler) guarded(tests []ast.Expr, body []ast.Stmt) {
	if len(tests) == 0 {
		c.statements(body)
	} else {
		c.branch(c.condition(tests[0]), func() { c.guarded(tests[1:], body) }, nil)
	}
}

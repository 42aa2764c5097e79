package gofront

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/kiln/kiln/internal/prim"
)

// facts are what the survey found in one declaration.
type facts struct {
	// uses are the names that stand for package-level objects and methods.
	uses     []*ast.Ident
	errors   []types.Error
	refusals []placed
	hasGoto  bool
	// overridable marks the use of a built-in function or a promoted member, which another file may declare anew.
	overridable bool
}

type placed struct {
	pos token.Pos
	refusal
}

// usage is what happens to a variable after its declaration.
type usage uint8

const (
	assigned usage = 1 << iota
	addressed
)

// surveyor walks a declaration that may have type errors.
type surveyor struct {
	*unit
	found *facts
	// allowed holds nodes that would be refused anywhere else.
	allowed map[ast.Node]bool
}

func survey(u *unit, d *decl) {
	if !d.builtIn && u.pkg.path != prim.Path {
		ast.Walk(&surveyor{u, u.facts[d], map[ast.Node]bool{}}, d.node)
	}
}

func (s *surveyor) refuse(node ast.Node, r refusal) {
	if !s.allowed[node] {
		s.found.refusals = append(s.found.refusals, placed{node.Pos(), r})
	}
}

// Visit implements ast.Visitor.
func (s *surveyor) Visit(node ast.Node) ast.Visitor {
	switch node := node.(type) {
	case *ast.Ident:
		s.ident(node)
	case ast.Expr:
		s.expr(node)
	case ast.Stmt:
		s.stmt(node)
	case *ast.FuncDecl:
		if node.Body == nil {
			s.refuse(node, noBody.with(node.Name))
		}
	case *ast.TypeSpec:
		s.constraint(node.Type)
		s.typeParams(node.TypeParams)
	}
	return s
}

func (s *surveyor) ident(id *ast.Ident) {
	obj := s.info.Uses[id]
	switch obj := obj.(type) {
	case nil, *types.PkgName, *types.Label:
		return
	case *types.Builtin:
		s.builtin(id)
	case *types.TypeName:
		if _, isParam := obj.Type().(*types.TypeParam); !isParam && types.IsInterface(obj.Type()) {
			s.refuse(id, noInterfaces)
		}
	}
	if _, isFunc := obj.(*types.Func); isFunc || isPackageLevel(obj) {
		s.found.uses = append(s.found.uses, id)
	}
}

func isPackageLevel(obj types.Object) bool {
	return obj.Pkg() != nil && obj.Parent() == obj.Pkg().Scope()
}

func (s *surveyor) builtin(id *ast.Ident) {
	switch id.Name {
	case "min", "max", "clear", "copy":
		s.found.overridable = true
	case "make", "append", "new":
		s.refuse(id, noAllocation.with(id.Name))
	case "recover":
		s.refuse(id, noRecover)
	case "print", "println":
		s.refuse(id, noPrint.with(id.Name))
	}
}

func (s *surveyor) typeParams(list *ast.FieldList) {
	if list != nil {
		for _, field := range list.List {
			s.constraint(field.Type)
		}
	}
}

// constraint allows a type to be an interface.
func (s *surveyor) constraint(e ast.Expr) {
	switch e := e.(type) {
	case *ast.Ident:
		s.allowed[e] = true
	case *ast.SelectorExpr:
		s.allowed[e.Sel] = true
	case *ast.InterfaceType:
		s.allowed[e] = true
		s.typeParams(e.Methods)
	case *ast.BinaryExpr:
		s.constraint(e.X)
		s.constraint(e.Y)
	case *ast.ParenExpr:
		s.constraint(e.X)
	case *ast.IndexExpr:
		s.constraint(e.X)
	case *ast.IndexListExpr:
		s.constraint(e.X)
	}
}

func (s *surveyor) expr(e ast.Expr) {
	switch e := e.(type) {
	case *ast.MapType:
		s.refuse(e, noMaps)
	case *ast.ChanType:
		s.refuse(e, noChannels)
	case *ast.InterfaceType:
		s.refuse(e, noInterfaces)
	case *ast.FuncType:
		s.funcType(e)
	case *ast.StarExpr:
		// *new(T) is how generic code spells a zero value.
		if call, ok := e.X.(*ast.CallExpr); ok && rootName(call.Fun) == "new" {
			s.allowed[call.Fun] = true
		}
	case *ast.CallExpr:
		if rootName(e.Fun) == "make" && len(e.Args) > 0 {
			// The map or the channel is the trouble then.
			_, isMap := e.Args[0].(*ast.MapType)
			_, isChan := e.Args[0].(*ast.ChanType)
			s.allowed[e.Fun] = isMap || isChan
		}
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			s.mark(e.X, addressed)
		}
	case *ast.SliceExpr:
		if mayBeArray(s.info.TypeOf(e.X)) {
			s.mark(e.X, addressed)
		}
	case *ast.SelectorExpr:
		sel := s.info.Selections[e]
		if sel != nil && len(sel.Index()) > 1 {
			s.found.overridable = true
		}
		if sel != nil && sel.Kind() == types.MethodVal && takesAddress(sel) {
			s.mark(e.X, addressed)
		}
	}
}

func (s *surveyor) funcType(f *ast.FuncType) {
	s.typeParams(f.TypeParams)
	if f.Results != nil {
		for _, field := range f.Results.List {
			for _, name := range field.Names {
				if v, ok := s.info.Defs[name].(*types.Var); ok {
					s.usage[v] |= assigned
				}
			}
		}
	}
}

// takesAddress reports whether x.M is short for (&x).M.
func takesAddress(sel *types.Selection) bool {
	receiver := sel.Obj().(*types.Func).Signature().Recv()
	return receiver != nil && isPointer(receiver.Type()) && !sel.Indirect() && !isPointer(sel.Recv())
}

func isPointer(t types.Type) bool {
	_, ok := t.Underlying().(*types.Pointer)
	return ok
}

// mayBeArray reports whether a type is an array, or a type parameter that may stand for one.
func mayBeArray(t types.Type) bool {
	if t == nil {
		return false
	}
	switch t := t.Underlying().(type) {
	case *types.Array:
		return true
	case *types.Interface:
		for embedded := range t.EmbeddedTypes() {
			if mayBeArray(embedded) {
				return true
			}
		}
	case *types.Union:
		for term := range t.Terms() {
			if mayBeArray(term.Type()) {
				return true
			}
		}
	}
	return false
}

func (s *surveyor) stmt(stmt ast.Stmt) {
	switch stmt := stmt.(type) {
	case *ast.GoStmt:
		s.refuse(stmt, noGo)
	case *ast.DeferStmt:
		s.refuse(stmt, noDefer)
	case *ast.SelectStmt:
		s.refuse(stmt, noChannels)
	case *ast.AssignStmt:
		for _, target := range stmt.Lhs {
			s.mark(target, assigned)
		}
	case *ast.IncDecStmt:
		s.mark(stmt.X, assigned)
	case *ast.RangeStmt:
		s.mark(stmt.Key, assigned)
		s.mark(stmt.Value, assigned)
	case *ast.BranchStmt:
		if label := s.info.Uses[stmt.Label]; stmt.Tok == token.GOTO && label != nil {
			s.found.hasGoto = true
			s.gotos[label] = s.gotos[label] || label.Pos() < stmt.Pos()
		}
	}
}

// mark notes a use of the variable, if any, that an expression is a part of.
func (s *surveyor) mark(e ast.Expr, how usage) {
	switch e := e.(type) {
	case *ast.Ident:
		if v, ok := s.info.Uses[e].(*types.Var); ok && !isPackageLevel(v) {
			s.usage[v] |= how
		} else if ok && how == assigned {
			s.refuse(e, readOnly.with(e.Name))
		}
	case *ast.ParenExpr:
		s.mark(e.X, how)
	case *ast.SelectorExpr:
		if sel := s.info.Selections[e]; sel == nil {
			s.mark(e.Sel, how)
		} else if !sel.Indirect() {
			s.mark(e.X, how)
		}
	case *ast.IndexExpr:
		if mayBeArray(s.info.TypeOf(e.X)) {
			s.mark(e.X, how)
		}
	}
}

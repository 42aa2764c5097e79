package gofront

import (
	"go/ast"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strconv"
	"sync"
)

// pkg is the parsed files of a package. That of a library is shared, and never changed.
type pkg struct {
	path, name string
	// dir is its folder among the user's files.
	dir     string
	library bool
	files   []*file
	// names holds the package-level declarations, and methods the others, by the name of their type.
	names, methods map[string][]*decl
	count          int
	// whole is all of a library, checked.
	whole      *unit
	checkWhole sync.Once
}

func newPkg(importPath, name, dir string) *pkg {
	return &pkg{path: importPath, name: name, dir: dir, names: map[string][]*decl{}, methods: map[string][]*decl{}}
}

type file struct {
	pkg    *pkg
	path   string
	syntax *ast.File
	// named tells a file that the job asks for from one that lies beside it.
	named bool
	decls []*decl
	// imports are by the name that each is likely to have. Dots are those without a qualifier.
	imports map[string]*ast.ImportSpec
	dots    []*ast.ImportSpec
}

// decl is a function, a method or one line of a group of declarations.
type decl struct {
	file *file
	// index orders the declarations of a package.
	index int
	tok   token.Token
	// node is an *ast.FuncDecl, *ast.TypeSpec or *ast.ValueSpec. A constant has its value even if the source implies it.
	node     ast.Node
	pos, end token.Pos
	names    []*ast.Ident
	// receiver names the type of a method.
	receiver string
	iota     int
	// builtIn marks a function whose calls the compiler translates itself.
	builtIn bool

	mentions func() *mentions
	// lazy, for a library's function, fills in all but its file, index, tok and name. The pruner calls it.
	lazy func()
}

func (d *decl) parse() {
	if d.lazy != nil {
		d.lazy()
	}
}

func (d *decl) name() string { return d.names[0].Name }

// add indexes a file. A file that is not named gives way to those that are.
func (p *pkg) add(name string, syntax *ast.File, named bool) {
	f := &file{pkg: p, path: name, syntax: syntax, named: named, imports: map[string]*ast.ImportSpec{}}
	p.files = append(p.files, f)
	for _, spec := range syntax.Imports {
		switch {
		case spec.Name == nil:
			f.imports[likelyName(importPath(spec))] = spec
		case spec.Name.Name == ".":
			f.dots = append(f.dots, spec)
		default:
			f.imports[spec.Name.Name] = spec
		}
	}
	for _, node := range syntax.Decls {
		switch node := node.(type) {
		case *ast.FuncDecl:
			d := f.newDecl(token.FUNC, node, node.Name)
			if node.Recv != nil && len(node.Recv.List) > 0 {
				d.receiver = rootName(node.Recv.List[0].Type)
			}
			f.index(d)
		case *ast.GenDecl:
			f.addGroup(node)
		}
	}
}

func (f *file) addGroup(group *ast.GenDecl) {
	var last *ast.ValueSpec
	for i, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			f.index(f.newDecl(token.TYPE, spec, spec.Name))
		case *ast.ValueSpec:
			d := f.newDecl(group.Tok, spec, spec.Names...)
			if d.iota = i; len(spec.Values) > 0 {
				last = spec
			} else if group.Tok == token.CONST && spec.Type == nil && last != nil {
				d.setNode(&ast.ValueSpec{Names: spec.Names, Type: last.Type, Values: last.Values})
			}
			f.index(d)
		}
	}
}

func (f *file) newDecl(tok token.Token, node ast.Node, names ...*ast.Ident) *decl {
	d := &decl{file: f, index: f.pkg.count, tok: tok, pos: node.Pos(), end: node.End(), names: names}
	f.pkg.count++
	d.setNode(node)
	return d
}

func (d *decl) setNode(node ast.Node) {
	d.node, d.mentions = node, sync.OnceValue(func() *mentions { return mentionsOf(node) })
}

func (f *file) index(d *decl) {
	f.decls = append(f.decls, d)
	for _, name := range d.names {
		table, key := f.pkg.names, name.Name
		if d.receiver != "" {
			table, key = f.pkg.methods, d.receiver
		}
		hides := func(other *decl) bool { return other.file.named && (d.receiver == "" || other.name() == name.Name) }
		if name.Name != "_" && (f.named || !slices.ContainsFunc(table[key], hides)) {
			table[key] = append(table[key], d)
		}
	}
}

func importPath(spec *ast.ImportSpec) string {
	text, _ := strconv.Unquote(spec.Path.Value)
	return text
}

var majorVersion = regexp.MustCompile(`/v\d+$`)

func likelyName(importPath string) string {
	return path.Base(majorVersion.ReplaceAllLiteralString(importPath, ""))
}

// rootName returns the name that an expression such as *T[U] or x.f[i] starts with, or "".
func rootName(e ast.Expr) string {
	for {
		switch x := e.(type) {
		case *ast.Ident:
			return x.Name
		case *ast.ParenExpr:
			e = x.X
		case *ast.StarExpr:
			e = x.X
		case *ast.SelectorExpr:
			e = x.X
		case *ast.SliceExpr:
			e = x.X
		case *ast.IndexExpr:
			e = x.X
		case *ast.IndexListExpr:
			e = x.X
		default:
			return ""
		}
	}
}

// mentions are the names in a declaration. Scopes are ignored, so they name more than it uses.
type mentions struct {
	names     map[string]bool
	selectors map[selector]bool
	// tooDeep is where the syntax nests past the limit, if it does.
	tooDeep token.Pos
	depth   int
}

// selector is x.name. X is empty unless it is a plain name.
type selector struct{ x, name string }

func mentionsOf(node ast.Node) *mentions {
	m := &mentions{names: map[string]bool{}, selectors: map[selector]bool{}}
	ast.Walk(m, node)
	return m
}

// has reports whether a name is mentioned, with or without a qualifier.
func (m *mentions) has(name string) bool {
	for s := range m.selectors {
		if s.name == name {
			return true
		}
	}
	return m.names[name]
}

// Visit implements ast.Visitor.
func (m *mentions) Visit(node ast.Node) ast.Visitor {
	if node == nil {
		m.depth--
		return nil
	}
	if m.depth >= maxSyntaxDepth {
		m.tooDeep = node.Pos()
		return nil
	}
	m.depth++
	switch node := node.(type) {
	case *ast.Ident:
		m.names[node.Name] = true
	case *ast.SelectorExpr:
		s := selector{name: node.Sel.Name}
		if x, ok := node.X.(*ast.Ident); ok {
			s.x = x.Name
		}
		m.selectors[s] = true
		return m.only(node.X)
	case *ast.Field:
		return m.only(node.Type)
	case *ast.InterfaceType:
		// A type must keep the methods that a constraint asks for.
		for _, method := range node.Methods.List {
			for _, name := range method.Names {
				m.selectors[selector{name: name.Name}] = true
			}
		}
	}
	return m
}

// only visits one child of a node.
func (m *mentions) only(child ast.Node) ast.Visitor {
	ast.Walk(m, child)
	m.depth--
	return nil
}

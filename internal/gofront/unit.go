package gofront

import (
	"cmp"
	"encoding/binary"
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/kiln/kiln/internal/prim"
)

// unit is the part of a package that the pruner took, checked and surveyed. That of a job is not changed once made.
type unit struct {
	id      uint64
	pkg     *pkg
	types   *types.Package
	imports map[*ast.ImportSpec]*unit
	info    *types.Info
	// decls are by the position of each name that they declare.
	decls map[token.Pos]*decl
	facts map[*decl]*facts
	usage map[*types.Var]usage
	// gotos holds the labels that a goto names, and whether one jumps back.
	gotos map[types.Object]bool
	// loose are type errors that belong to no one declaration.
	loose []types.Error
}

var (
	unitIDs atomic.Uint64
	// libraryUnits are by package, declarations and imported units.
	libraryUnits = must(lru.New[string, *unit](128))
	// libraryChecks counts the units that were made for that cache.
	libraryChecks atomic.Int64
)

// Checking the libraries whole takes as long as about this many parts of them. A process that
// has needed that many is likely to need more, and then never waits for one again.
const checksBeforeWhole = 16

// wholeUnit checks all of a library, once.
func wholeUnit(p *pkg) *unit {
	p.checkWhole.Do(func() {
		var decls []*decl
		imports := map[*ast.ImportSpec]*unit{}
		for _, f := range p.files {
			for _, d := range f.decls {
				if d.parse(); p.path != prim.Path || d.tok == token.TYPE || d.tok == token.FUNC && d.names[0].IsExported() {
					decls = append(decls, d)
				}
			}
			for _, spec := range f.syntax.Imports {
				if load := libraries()[importPath(spec)]; load != nil && p.path != prim.Path {
					imports[spec] = wholeUnit(load())
				}
			}
		}
		p.whole = newUnit(p, decls, imports, libraryFiles)
	})
	return p.whole
}

// checker makes the units of a pruned program.
type checker struct {
	*pruner
	// units holds nil for a package whose imports are being checked.
	units map[*pkg]*unit
}

func (c *checker) unit(p *pkg) *unit {
	if u, started := c.units[p]; started {
		return u
	}
	if c.takesWhole(p) {
		c.units[p] = wholeUnit(p)
		for _, from := range c.units[p].imports {
			c.unit(from.pkg)
		}
		return c.units[p]
	}
	c.units[p] = nil
	decls := c.decls[p]
	slices.SortFunc(decls, func(a, b *decl) int { return cmp.Compare(a.index, b.index) })
	key := []byte(p.path + "\x00")
	imports := map[*ast.ImportSpec]*unit{}
	for _, f := range p.files {
		for _, spec := range f.syntax.Imports {
			if from := c.imports[spec]; from != nil && c.unit(from) != nil {
				imports[spec] = c.units[from]
				key = binary.AppendUvarint(key, imports[spec].id)
			} else {
				key = append(key, 0)
			}
		}
	}
	if !p.library {
		c.units[p] = newUnit(p, decls, imports, c.loader.fset)
		return c.units[p]
	}
	for _, d := range decls {
		key = binary.AppendUvarint(key, uint64(d.index))
	}
	u, found := libraryUnits.Get(string(key))
	if !found {
		u = newUnit(p, decls, imports, libraryFiles)
		libraryUnits.Add(string(key), u)
		libraryChecks.Add(1)
	}
	c.units[p] = u
	return u
}

// importer serves go/types the units that a package imports.
type importer map[string]*types.Package

// Import implements types.Importer.
func (i importer) Import(path string) (*types.Package, error) { return i[path], nil }

var sizes = types.SizesFor("gc", "amd64")

func newUnit(p *pkg, decls []*decl, imports map[*ast.ImportSpec]*unit, fset *token.FileSet) *unit {
	u, add := growingUnit(p, decls, imports, fset)
	add(decls)
	return u
}

// growingUnit returns an empty unit with room for some declarations, and the function that checks more into it.
func growingUnit(p *pkg, room []*decl, imports map[*ast.ImportSpec]*unit, fset *token.FileSet) (u *unit, add func([]*decl)) {
	u = &unit{id: unitIDs.Add(1), pkg: p, types: types.NewPackage(p.path, p.name), imports: imports,
		decls: map[token.Pos]*decl{}, facts: map[*decl]*facts{}, usage: map[*types.Var]usage{}, gotos: map[types.Object]bool{}}
	bytes := 0
	for _, d := range room {
		bytes += int(d.end - d.pos)
	}
	u.info = &types.Info{
		// The sizes are those of usual code, and save most of the growing.
		Types:      make(map[ast.Expr]types.TypeAndValue, min(bytes/5, 1<<18)),
		Uses:       make(map[*ast.Ident]types.Object, min(bytes/10, 1<<17)),
		Defs:       map[*ast.Ident]types.Object{},
		Selections: map[*ast.SelectorExpr]*types.Selection{},
		Instances:  map[*ast.Ident]types.Instance{},
	}
	packages := importer{}
	config := types.Config{Importer: packages, Sizes: sizes, DisableUnusedImportCheck: true}
	checker := types.NewChecker(&config, fset, u.types, u.info)
	return u, func(decls []*decl) {
		for _, d := range decls {
			u.facts[d] = new(facts)
			for _, name := range d.names {
				if name.Name != "_" {
					u.decls[name.Pos()] = d
				}
			}
		}
		for spec, from := range imports {
			packages[importPath(spec)] = from.types
		}
		config.Error = func(err error) {
			// A message that starts with a tab continues the one before it.
			if e := (types.Error{}); errors.As(err, &e) && !strings.HasPrefix(e.Msg, "\t") {
				e.Msg = strings.TrimSuffix(e.Msg, ":")
				u.blame(decls, e)
			}
		}
		// The errors have all been seen.
		_ = checker.Files(assemble(p, decls, imports))
		for _, d := range decls {
			survey(u, d)
		}
	}
}

func (u *unit) blame(decls []*decl, e types.Error) {
	if i := slices.IndexFunc(decls, func(d *decl) bool { return d.pos <= e.Pos && e.Pos <= d.end }); i >= 0 {
		u.facts[decls[i]].errors = append(u.facts[decls[i]].errors, e)
	} else {
		u.loose = append(u.loose, e)
	}
}

// assemble makes files that hold only some declarations and imports. They share their nodes with the whole files.
func assemble(p *pkg, decls []*decl, imports map[*ast.ImportSpec]*unit) (files []*ast.File) {
	made := map[*file]*ast.File{}
	for _, d := range decls {
		f := made[d.file]
		if f == nil {
			whole := d.file.syntax
			group := &ast.GenDecl{Tok: token.IMPORT}
			for _, spec := range whole.Imports {
				if imports[spec] != nil {
					group.Specs = append(group.Specs, spec)
				}
			}
			f = &ast.File{Package: whole.Package, Name: &ast.Ident{NamePos: whole.Name.Pos(), Name: p.name},
				FileStart: whole.FileStart, FileEnd: whole.FileEnd, Decls: []ast.Decl{group}}
			made[d.file], files = f, append(files, f)
		}
		if spec, ok := d.node.(ast.Spec); ok {
			addSpec(f, d, spec)
		} else {
			f.Decls = append(f.Decls, d.node.(ast.Decl))
		}
	}
	return files
}

// addSpec puts a constant that uses iota at its old place in a group, after blank ones if need be.
func addSpec(f *ast.File, d *decl, spec ast.Spec) {
	place := 0
	if d.tok == token.CONST && d.mentions().names["iota"] {
		place = d.iota
	}
	group, _ := f.Decls[len(f.Decls)-1].(*ast.GenDecl)
	if group == nil || group.Tok != d.tok || len(group.Specs) > place {
		group = &ast.GenDecl{TokPos: d.pos, Tok: d.tok}
		f.Decls = append(f.Decls, group)
	}
	for len(group.Specs) < place {
		group.Specs = append(group.Specs, &ast.ValueSpec{Names: []*ast.Ident{blank(d.pos)}, Values: []ast.Expr{nought(d.pos)}})
	}
	group.Specs = append(group.Specs, spec)
}

func blank(pos token.Pos) *ast.Ident { return &ast.Ident{NamePos: pos, Name: "_"} }

func nought(pos token.Pos) ast.Expr {
	return &ast.BasicLit{ValuePos: pos, Kind: token.INT, Value: "0"}
}

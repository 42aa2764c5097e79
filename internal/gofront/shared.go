package gofront

import (
	"cmp"
	"context"
	"go/ast"
	"slices"
	"sync"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/ir"
)

// sharedLibrary is what the process has checked for LibraryFunction. Each declaration is checked once, when
// the first function reaches it. Its units grow, so whatever reads them holds the lock.
type sharedLibrary struct {
	sync.Mutex
	pruner *pruner
	units  map[*pkg]*unit
	adders map[*pkg]func([]*decl)
}

var shared sharedLibrary

// LibraryFunction compiles a function of a package that kernels may import. Both must exist. If the
// function is generic, t is its type argument. The code has none of Go's implicit checks.
func LibraryFunction(importPath, name string, t ir.Type) (f *Function, err error) {
	p := newProgram(newLoader(context.Background(), nil, false), &driver.Job{Unchecked: true})
	d := libraries()[importPath]().names[name][0]

	shared.Lock()
	defer shared.Unlock()
	if shared.units == nil {
		shared.pruner, shared.units, shared.adders = newPruner(p.loader), map[*pkg]*unit{}, map[*pkg]func([]*decl){}
		shared.pruner.growing = true
	}
	shared.pruner.reach([]*decl{d})
	shared.grow(d.file.pkg)
	p.use(shared.units, nil)

	lower(p, &entry{decl: d, name: name}, func(c *compiler) {
		var typeArgs []*typ
		if d.node.(*ast.FuncDecl).Type.TypeParams != nil {
			typeArgs = []*typ{basicTypes[scalarTypes[t]]}
		}
		f = c.scalarFunction(d, typeArgs)
	})
	if len(p.problems) > 0 {
		return nil, compileError(p.problems)
	}
	return f, nil
}

// grow checks what the pruner has newly taken of a package, after that of its imports.
func (s *sharedLibrary) grow(p *pkg) *unit {
	decls := s.pruner.decls[p]
	if len(decls) == 0 {
		return s.units[p]
	}
	delete(s.pruner.decls, p)
	if s.units[p] == nil {
		s.units[p], s.adders[p] = growingUnit(p, decls, map[*ast.ImportSpec]*unit{}, libraryFiles)
	}
	for _, f := range p.files {
		for _, spec := range f.syntax.Imports {
			if from := s.pruner.imports[spec]; from != nil {
				s.units[p].imports[spec] = s.grow(from)
			}
		}
	}
	slices.SortFunc(decls, func(a, b *decl) int { return cmp.Compare(a.index, b.index) })
	s.adders[p](decls)
	return s.units[p]
}

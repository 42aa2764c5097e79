package gofront

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"sync"

	_ "github.com/kiln/kiln/gpu"              // For prim.Sources.
	_ "github.com/kiln/kiln/gpu/gmath"        // For prim.Sources.
	_ "github.com/kiln/kiln/internal/formula" // For prim.Sources.
	"github.com/kiln/kiln/internal/prim"
	_ "github.com/kiln/kiln/internal/std/bits"  // For prim.Sources.
	_ "github.com/kiln/kiln/internal/std/cmplx" // For prim.Sources.
	_ "github.com/kiln/kiln/internal/std/math"  // For prim.Sources.
)

const (
	modulePath = "github.com/kiln/kiln"
	gpuPath    = modulePath + "/gpu"
)

// libraryFiles holds the positions of all libraries.
var libraryFiles = token.NewFileSet()

// smallLibraries are the parts of standard packages that generic code and iterators name.
var smallLibraries = map[string]string{
	"iter": `package iter
type Seq[V any] func(yield func(V) bool)
type Seq2[K, V any] func(yield func(K, V) bool)`,

	"cmp": `package cmp
type Ordered interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~int | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uint | ~uintptr | ~float32 | ~float64 | ~string
}
func Less[T Ordered](x, y T) bool { return x < y || x != x && y == y }
func Compare[T Ordered](x, y T) (order int) {
	if Less(x, y) {
		order = -1
	} else if Less(y, x) {
		order = 1
	}
	return order
}`,
}

// libraries maps each path that any kernel may import to a function that parses the package, once.
var libraries = sync.OnceValue(func() map[string]func() *pkg {
	all := map[string]func() *pkg{}
	for importPath, source := range prim.Sources {
		all[importPath] = sync.OnceValue(func() *pkg {
			p := newLibrary(importPath)
			for _, name := range must(fs.Glob(source, "*.go")) {
				p.addLibraryFile(name, string(must(fs.ReadFile(source, name))))
			}
			return p
		})
		// The stand-ins import each other by their real paths.
		all[modulePath+"/internal/std/"+likelyName(importPath)] = all[importPath]
	}
	for importPath, text := range smallLibraries {
		all[importPath] = sync.OnceValue(func() *pkg {
			p := newLibrary(importPath)
			p.addLibraryFile(importPath+".go", text)
			return p
		})
	}
	return all
})

func newLibrary(importPath string) *pkg {
	p := newPkg(importPath, likelyName(importPath), "")
	p.library = true
	return p
}

func (p *pkg) addLibraryFile(name, text string) {
	name = p.path + "/" + name
	p.add(name, must(parser.ParseFile(libraryFiles, name, text, parser.SkipObjectResolution)), true)
	for _, d := range p.files[len(p.files)-1].decls {
		if f, ok := d.node.(*ast.FuncDecl); ok && (p.path == prim.Path || p.path == gpuPath && d.name() == "Printf") {
			// Its body is for the host. An endless loop stands in for it, since that suits any results.
			stub := *f
			stub.Body = &ast.BlockStmt{Lbrace: f.Body.Lbrace, Rbrace: f.Body.Rbrace, List: []ast.Stmt{
				&ast.ForStmt{For: f.Body.Lbrace, Body: &ast.BlockStmt{Lbrace: f.Body.Lbrace, Rbrace: f.Body.Rbrace}},
			}}
			d.builtIn = true
			d.setNode(&stub)
		}
	}
}

// must is for what cannot fail, since the Go compiler has built the same files.
func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

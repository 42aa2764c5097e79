package gofront

import (
	"crypto/sha256"
	"encoding/hex"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"slices"
	"strings"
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

// addLibraryFile puts off parsing each function until it is needed, since a job reaches few of them.
func (p *pkg) addLibraryFile(name, text string) {
	name = p.path + "/" + name
	rest, functions := splitFunctions(text)
	p.add(name, must(parser.ParseFile(libraryFiles, name, rest, parser.SkipObjectResolution)), true)
	f := p.files[len(p.files)-1]
	for _, d := range f.decls {
		d.stubIfBuiltIn()
	}
	for _, text := range functions {
		ident := ast.NewIdent(text[len("func "):strings.IndexAny(text, "[(")])
		d := &decl{file: f, index: p.count, tok: token.FUNC, names: []*ast.Ident{ident}}
		p.count++
		d.lazy = sync.OnceFunc(func() {
			node := must(parser.ParseFile(libraryFiles, name, "package p;"+text, parser.SkipObjectResolution)).Decls[0].(*ast.FuncDecl)
			ident.NamePos, node.Name = node.Name.Pos(), ident
			d.pos, d.end = node.Pos(), node.End()
			d.setNode(node)
			d.stubIfBuiltIn()
		})
		f.index(d)
	}
}

// splitFunctions takes the functions, but not the methods, out of a file that is laid out as gofmt does it.
func splitFunctions(text string) (rest string, functions []string) {
	var others strings.Builder
	start, at := -1, 0
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "func ") && !strings.HasPrefix(line, "func (") {
			start = at
		}
		if at += len(line); start < 0 {
			others.WriteString(line)
		} else if line[0] != '\t' && strings.HasSuffix(strings.TrimSpace(withoutComment(line)), "}") {
			start, functions = -1, append(functions, text[start:at])
		}
	}
	return others.String(), functions
}

func withoutComment(line string) string {
	code, _, _ := strings.Cut(line, " //")
	return code
}

// stubIfBuiltIn drops a body that is for the host. An endless loop stands in for it, since that suits any results.
func (d *decl) stubIfBuiltIn() {
	path := d.file.pkg.path
	if f, ok := d.node.(*ast.FuncDecl); ok && (path == prim.Path || path == gpuPath && d.name() == "Printf") {
		f.Body.List = []ast.Stmt{&ast.ForStmt{For: f.Body.Lbrace, Body: &ast.BlockStmt{Lbrace: f.Body.Lbrace, Rbrace: f.Body.Rbrace}}}
		d.builtIn = true
	}
}

// must is for what cannot fail, since the Go compiler has built the same files.
func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

// LibraryDigest covers the source of the libraries.
var LibraryDigest = sync.OnceValue(func() string {
	hash := sha256.New()
	for _, path := range slices.Sorted(maps.Keys(prim.Sources)) {
		for _, name := range must(fs.Glob(prim.Sources[path], "*.go")) {
			hash.Write(must(fs.ReadFile(prim.Sources[path], name)))
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
})

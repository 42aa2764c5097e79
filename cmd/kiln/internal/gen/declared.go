package gen

import (
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	kilnPath = "github.com/kiln/kiln"
	gpuPath  = kilnPath + "/gpu"
)

// goPackage is one that Go kernels come from, or import.
type goPackage struct {
	name, importPath, dir string
	// all holds what it declares, and built what go build always sees of that.
	all, built scope
	variadic   map[string]bool
}

// alwaysBuilt reports whether a file is free of constraints, as far as two unlike systems tell.
func alwaysBuilt(name, text string) bool {
	for _, system := range []build.Context{{GOOS: "linux", GOARCH: "amd64", CgoEnabled: true}, {GOOS: "windows", GOARCH: "arm64"}} {
		system.Compiler, system.ReleaseTags = "gc", build.Default.ReleaseTags
		system.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
		if match, err := system.MatchFile(".", name); !match || err != nil {
			return false
		}
	}
	return true
}

// packages lists those of a Go program, and returns the kernels' own too.
func (p *Program) packages() (list []*goPackage, home *goPackage) {
	for _, name := range slices.Sorted(maps.Keys(p.files)) {
		f := parseGo(path.Base(name), p.files[name].text)
		if !strings.EqualFold(path.Ext(name), ".go") || f.File == nil {
			continue
		}
		i := slices.IndexFunc(list, func(each *goPackage) bool { return each.importPath == path.Dir(name) && each.name == f.Name.Name })
		if i < 0 {
			i, list = len(list), append(list, &goPackage{f.Name.Name, path.Dir(name), filepath.Dir(p.files[name].path), scope{}, scope{}, map[string]bool{}})
		}
		list[i].add(f)
		if name == p.roots[0] || path.Dir(name) == p.roots[0] && (home == nil || f.always) {
			home = list[i]
		}
	}
	return list, home
}

func (p *goPackage) add(f goFile) {
	if f.addNames(p.all); f.always && !strings.HasSuffix(f.name, "_test.go") {
		f.addNames(p.built)
	}
	for _, decl := range f.Decls {
		if function, ok := decl.(*ast.FuncDecl); ok && function.Recv == nil {
			for _, param := range function.Type.Params.List {
				_, p.variadic[function.Name.Name] = param.Type.(*ast.Ellipsis)
			}
		}
	}
}

// declared spells the types of Go kernels by the names that they have already.
type declared struct {
	out      *Output
	packages []*goPackage
	home     *goPackage
	// sameModule says that the output can import what the kernels can.
	sameModule bool
	// qualify spells an exported name of a package.
	qualify func(importPath, packageName, name string) string
}

// spell takes a type or an instance as the compiler names it. It returns "" if the output cannot refer to it.
func (d *declared) spell(name string) string {
	if d.home == nil {
		return ""
	}
	e, err := parser.ParseExpr(name)
	reached := err == nil
	text := d.expression(e, &reached)
	if !reached {
		return ""
	}
	return text
}

func (d *declared) expression(e ast.Expr, reached *bool) (text string) {
	switch e := e.(type) {
	case nil:
		return ""
	case *ast.BasicLit:
		text = e.Value
	case *ast.StructType:
		if len(e.Fields.List) == 0 {
			text = "struct{}"
		}
	case *ast.StarExpr:
		text = "*" + d.expression(e.X, reached)
	case *ast.ArrayType:
		text = "[" + d.expression(e.Len, reached) + "]" + d.expression(e.Elt, reached)
	case *ast.IndexExpr:
		text = d.expression(e.X, reached) + "[" + d.expression(e.Index, reached) + "]"
	case *ast.IndexListExpr:
		var args []string
		for _, arg := range e.Indices {
			args = append(args, d.expression(arg, reached))
		}
		text = d.expression(e.X, reached) + "[" + strings.Join(args, ", ") + "]"
	case *ast.Ident:
		if d.home.all[e.Name] {
			text = d.member(d.home, e.Name)
		} else if types.Universe.Lookup(e.Name) != nil {
			text = e.Name
		}
	case *ast.SelectorExpr:
		text = d.imported(types.ExprString(e.X), e.Sel.Name)
	}
	*reached = *reached && text != ""
	return text
}

// imported finds a package by its name, which is all that the compiler gives.
func (d *declared) imported(packageName, name string) string {
	fitting := slices.DeleteFunc(slices.Clone(d.packages), func(p *goPackage) bool {
		return p == d.home || p.name != packageName || !p.all[name]
	})
	switch {
	case len(fitting) == 1 && packageName != "gpu":
		return d.member(fitting[0], name)
	case len(fitting) == 0 && packageName == "gpu" && token.IsExported(name):
		return d.qualify(gpuPath, packageName, name)
	}
	return ""
}

func (d *declared) member(p *goPackage, name string) string {
	switch {
	case !d.sameModule || !p.built[name]:
		return ""
	case p.importPath == d.out.importPath && p.name == d.out.name:
		return name
	case p.importPath == d.out.importPath || p.name == "main" || !token.IsExported(name):
		return ""
	}
	if _, err := build.ImportDir(p.dir, 0); err != nil { // A folder of loose files need not be a package.
		return ""
	}
	if at := strings.LastIndex(p.importPath+"/", "/internal/"); at >= 0 && !strings.HasPrefix(d.out.importPath+"/", p.importPath[:at+1]) {
		return ""
	}
	return d.qualify(p.importPath, p.name, name)
}

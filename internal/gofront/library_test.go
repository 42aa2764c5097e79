package gofront_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/gofront"
	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/prim"
)

// exported lists the exported functions and methods of a library.
func exported(t *testing.T, source fs.FS) (functions []*ast.FuncDecl) {
	names, _ := fs.Glob(source, "*.go")
	for _, name := range names {
		text, _ := fs.ReadFile(source, name)
		file, err := parser.ParseFile(token.NewFileSet(), name, text, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, d := range file.Decls {
			if f, ok := d.(*ast.FuncDecl); ok && f.Name.IsExported() && f.Name.Name != "Printf" && f.Name.Name != "String" {
				functions = append(functions, f)
			}
		}
	}
	return functions
}

// caller returns a kernel that calls a function with values from buffers, and with one type for all its type parameters.
func caller(importPath string, f *ast.FuncDecl, typeArg string) string {
	var text, typeArgs, args []string
	name := f.Name.Name
	if f.Type.TypeParams != nil {
		for _, field := range f.Type.TypeParams.List {
			for _, param := range field.Names {
				text, typeArgs = append(text, "type "+param.Name+" = "+typeArg), append(typeArgs, typeArg)
			}
		}
		name += "[" + strings.Join(typeArgs, ",") + "]"
	}
	argument := func(t ast.Expr) string {
		switch spelt := types.ExprString(t); {
		case spelt == "Thread":
			return "t"
		case strings.HasPrefix(spelt, "func("):
			return "func(a, b T) T { return a + b }"
		case strings.HasPrefix(spelt, "[]"):
			return "Reinterpret[" + spelt[2:] + "](x)"
		case strings.HasPrefix(spelt, "*"):
			return "(&Reinterpret[" + spelt[1:] + "](x)[0])"
		default:
			return "Reinterpret[" + spelt + "](x)[0]"
		}
	}
	if f.Recv != nil {
		name = argument(f.Recv.List[0].Type) + "." + name
	} else if importPath != gpuPath {
		name = "lib." + name
	}
	for _, field := range f.Type.Params.List {
		for range field.Names {
			args = append(args, argument(field.Type))
		}
	}
	return fmt.Sprintf("package k\nimport (. %q; lib %q)\n%s\nfunc K(t Thread, x []uint64) { %s(%s) }",
		gpuPath, importPath, strings.Join(text, "\n"), name, strings.Join(args, ", "))
}

func TestEveryLibraryFunctionCompiles(t *testing.T) {
	for importPath, source := range prim.Sources {
		if importPath == prim.Path {
			continue
		}
		for _, f := range exported(t, source) {
			compiled := 0
			for _, typeArg := range []string{"float32", "float64", "int32", "uint64", "int8"} {
				job := textJob("")
				job.Text = caller(importPath, f, typeArg)
				kernels, err := gofront.Compile(t.Context(), job, nil)
				if err == nil {
					compiled, err = compiled+1, ir.Verify(kernels[0])
				}
				if err != nil && !strings.Contains(err.Error(), "does not satisfy") {
					t.Errorf("%s.%s with %s: %v", path.Base(importPath), f.Name, typeArg, err)
				}
				if f.Type.TypeParams == nil {
					break
				}
			}
			if compiled == 0 {
				t.Errorf("%s.%s compiles with no type", path.Base(importPath), f.Name)
			}
		}
	}
}

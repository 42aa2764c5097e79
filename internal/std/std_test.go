package std_test

import (
	"go/ast"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/prim"
	_ "github.com/kiln/kiln/internal/std/bits"
	_ "github.com/kiln/kiln/internal/std/cmplx"
	_ "github.com/kiln/kiln/internal/std/math"
)

const gmathPath = "github.com/kiln/kiln/gpu/gmath"

var folders = map[string]string{"math": "math", "math/bits": "bits", "math/cmplx": "cmplx", gmathPath: "../../gpu/gmath"}

func TestEveryFileIsEmbedded(t *testing.T) {
	for path, folder := range folders {
		want, _ := fs.Glob(os.DirFS(folder), "*.go")
		want = slices.DeleteFunc(want, func(name string) bool { return name == "source.go" || strings.HasSuffix(name, "_test.go") })
		if got, _ := fs.Glob(prim.Sources[path], "*"); len(got) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s embeds %v, not %v", path, got, want)
		}
	}
}

// library type-checks embedded packages, which may import nothing else but prim.
type library struct {
	t     *testing.T
	files *token.FileSet
	host  types.Importer
}

func (l library) Import(path string) (*types.Package, error) {
	if path == prim.Path {
		return l.host.Import(path)
	}
	if path != gmathPath {
		l.t.Fatalf("%s is imported", path)
	}
	return l.check(path), nil
}

func (l library) check(path string) *types.Package {
	names, _ := fs.Glob(prim.Sources[path], "*")
	var files []*ast.File
	for _, name := range names {
		text, _ := fs.ReadFile(prim.Sources[path], name)
		file, err := parser.ParseFile(l.files, name, text, 0)
		if err != nil {
			l.t.Fatal(err)
		}
		files = append(files, file)
	}
	checked, err := (&types.Config{Importer: l}).Check(path, l.files, files, nil)
	if err != nil {
		l.t.Fatal(err)
	}
	return checked
}

func TestNamesMatchTheRealPackages(t *testing.T) {
	files := token.NewFileSet()
	l := library{t, files, importer.ForCompiler(files, "source", nil)}
	for path, omitted := range map[string]string{
		"math": "J0 J1 Jn Y0 Y1 Yn", "math/bits": "", "math/cmplx": "Acos Acosh Asin Asinh Atan Atanh Cot",
	} {
		actual, err := l.host.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		standIn := l.check(path).Scope()
		var missing []string
		for _, name := range actual.Scope().Names() {
			want, got := actual.Scope().Lookup(name), standIn.Lookup(name)
			switch {
			case !want.Exported():
			case got == nil:
				missing = append(missing, name)
			case !types.Identical(got.Type(), want.Type()) || !sameValue(got, want):
				t.Errorf("%v differs from %v", got, want)
			}
		}
		if got := strings.Join(missing, " "); got != omitted {
			t.Errorf("%s lacks %q, not %q", path, got, omitted)
		}
		for _, name := range standIn.Names() {
			if token.IsExported(name) && actual.Scope().Lookup(name) == nil {
				t.Errorf("the real %s has no %s", path, name)
			}
		}
	}
}

// sameValue compares constants to 60 digits.
func sameValue(got, want types.Object) bool {
	c, ok := want.(*types.Const)
	if !ok {
		return true
	}
	miss := constant.BinaryOp(got.(*types.Const).Val(), token.SUB, c.Val())
	relative, _ := constant.Float64Val(constant.BinaryOp(miss, token.QUO, c.Val()))
	return max(relative, -relative) < 1e-60
}

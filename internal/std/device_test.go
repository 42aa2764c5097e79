package std_test

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"path"
	"strings"
	"testing"

	"github.com/kiln/kiln"
)

// TestEveryFunctionCompiles holds the stand-ins to the kernel language.
func TestEveryFunctionCompiles(t *testing.T) {
	compiler, err := kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff})
	if err != nil {
		t.Fatal(err)
	}
	defer compiler.Close()
	files := token.NewFileSet()
	l := library{t, files, importer.ForCompiler(files, "source", nil)}
	for _, imported := range []string{"math", "math/bits", "math/cmplx"} {
		text := fmt.Sprintf("package k\nimport (%q; %q)\n", imported, "github.com/kiln/kiln/gpu")
		scope := l.check(imported).Scope()
		for _, name := range scope.Names() {
			if f, ok := scope.Lookup(name).(*types.Func); ok && f.Exported() {
				text += kernelFor(path.Base(imported), f)
			}
		}
		if _, err := compiler.Compile(t.Context(), "cuda:sm_80", kiln.Text("k.go", text), kiln.EmitPTX()); err != nil {
			t.Errorf("%s: %v", imported, err)
		}
	}
}

// kernelFor writes a kernel that calls f with its own arguments, and stores the results.
func kernelFor(pkg string, f *types.Func) string {
	var params, args, results []string
	for p := range f.Signature().Params().Variables() {
		args = append(args, fmt.Sprint("x", len(params)))
		params = append(params, fmt.Sprintf("x%d %v", len(params), p.Type()))
	}
	for r := range f.Signature().Results().Variables() {
		results = append(results, fmt.Sprintf("out%d[0]", len(params)))
		params = append(params, fmt.Sprintf("out%d []%v", len(params), r.Type()))
	}
	return fmt.Sprintf("func %[1]s(_ gpu.Thread, %[2]s) { %[3]s = %[4]s.%[1]s(%[5]s) }\n",
		f.Name(), strings.Join(params, ", "), strings.Join(results, ", "), pkg, strings.Join(args, ", "))
}

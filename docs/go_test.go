// Package docs_test compiles the manual's code, and follows its links.
package docs_test

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var givens = must(txtar.ParseFile("testdata/given.txt"))

// given returns what a page's code in some language takes for granted.
func given(page, language string) string {
	for _, f := range givens.Files {
		if f.Name == strings.TrimSuffix(path.Base(page), "md")+language {
			return string(f.Data)
		}
	}
	return ""
}

var (
	declaration = regexp.MustCompile(`^(func|type|const) |^//kiln:`)
	heading     = regexp.MustCompile(`^(package|import) `)
	elisions    = strings.NewReplacer("{ ... }", `{ panic("elided") }`, "\n...\n", "\n\n", "\t...\n", "\n")
)

// split sorts a page's lines into declarations and statements. Each block's statements can use those of the earlier ones.
func split(page testenv.Page) (declarations, statements string) {
	blocks := page.Blocks("go")
	for _, b := range blocks {
		statements += "{\n"
		number, inside := b.Line, false
		for line := range strings.Lines(elisions.Replace(b.Code)) {
			placed := fmt.Sprintf("//line %s:%d\n%s", page.Path, number, line)
			switch number++; {
			case heading.MatchString(line):
			case inside:
				declarations, inside = declarations+placed, line != "}\n"
			case declaration.MatchString(line):
				declarations, inside = declarations+placed, strings.HasSuffix(line, "{\n")
			default:
				statements += placed
			}
		}
	}
	return declarations, statements + strings.Repeat("}\n", len(blocks))
}

// compiled imports the packages that the go command has built for a file's imports.
func compiled(t *testing.T, files *token.FileSet, imports string) types.Importer {
	args := []string{"list", "-export", "-f", "{{.ImportPath}}={{.Export}}"}
	for _, spec := range must(parser.ParseFile(files, "", imports, parser.ImportsOnly)).Imports {
		args = append(args, strings.Trim(spec.Path.Value, `"`))
	}
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Stderr = t.Output()
	exports := map[string]string{}
	for line := range strings.Lines(string(must(cmd.Output()))) {
		name, file, _ := strings.Cut(strings.TrimSpace(line), "=")
		exports[name] = file
	}
	return importer.ForCompiler(files, "gc", func(name string) (io.ReadCloser, error) {
		if exports[name] == "" {
			return nil, fs.ErrNotExist
		}
		return os.Open(exports[name])
	})
}

func TestGoPassesTheTypeChecker(t *testing.T) {
	files, common := token.NewFileSet(), given("all.md", "go")
	config := types.Config{Importer: compiled(t, files, common), Error: func(err error) {
		if !strings.HasSuffix(err.Error(), "and not used") && !strings.Contains(err.Error(), "declared and not used") {
			t.Error(err)
		}
	}}
	for _, page := range testenv.Manual(t, "..") {
		declarations, statements := split(page)
		text := fmt.Sprintf("%s%s%s\nfunc _() {\n%s}", common, given(page.Path, "go"), declarations, statements)
		file, err := parser.ParseFile(files, "what "+path.Base(page.Path)+" is given", text, 0)
		if err != nil {
			t.Fatal(err)
		}
		checked, _ := config.Check("page", files, []*ast.File{file}, nil) // Each error has been reported.
		for _, match := range qualified.FindAllStringSubmatch(page.Prose(), -1) {
			if !exists(checked.Imports(), match[1], match[2]) {
				t.Errorf("%s names %s.%s, which does not exist", page.Path, match[1], match[2])
			}
		}
	}
}

var qualified = regexp.MustCompile("`\\*?(\\w+)\\.([A-Z]\\w*)")

// exists is false if owner is one of some packages, or only their types have its name, and it has no such member.
func exists(packages []*types.Package, owner, member string) bool {
	known := false
	for _, p := range packages {
		var found types.Object
		if p.Name() == owner {
			known, found = true, p.Scope().Lookup(member)
		} else if named, ok := p.Scope().Lookup(owner).(*types.TypeName); ok && named.Exported() {
			known = true
			found, _, _ = types.LookupFieldOrMethod(named.Type(), true, p, member)
		}
		if found != nil {
			return true
		}
	}
	return !known
}

// kernels returns the page's declarations as a source, and whether they have a kernel.
func kernels(page testenv.Page, name string) (kiln.Source, bool) {
	declarations, _ := split(page)
	declarations = regexp.MustCompile(`(?m)^//line .*\n`).ReplaceAllString(declarations, "")
	text := "package page\nimport (\"github.com/kiln/kiln/gpu\"; \"github.com/kiln/kiln/gpu/gmath\")\n" + declarations
	return kiln.Text(name, text), strings.Contains(declarations, "(t gpu.Thread")
}

func newCompiler(t *testing.T) *kiln.Compiler {
	compiler := must(kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff}))
	t.Cleanup(func() { compiler.Close() })
	return compiler
}

func TestGoKernelsCompile(t *testing.T) {
	compiler := newCompiler(t)
	for _, page := range testenv.Manual(t, "..") {
		if source, ok := kernels(page, "page.go"); ok {
			if _, err := compiler.Compile(t.Context(), "cuda:sm_90", source, kiln.EmitPTX()); err != nil {
				t.Errorf("%s: %v", page.Path, err)
			}
		}
	}
}

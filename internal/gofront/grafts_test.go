package gofront_test

import (
	"context"
	"crypto/sha256"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"iter"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/difftest"
	"github.com/kiln/kiln/internal/gofront"
	"github.com/kiln/kiln/internal/gofront/corpus"
)

var allSeeds = flag.Bool("all-seeds", false, "use the seeds that fuzzing does, as is needed to repeat what that has found")

// seeds returns files of one kernel each. A run that does not fuzz gets only the first.
func seeds(t testing.TB) []string {
	sampler, err := os.ReadFile("testdata/sampler.go")
	if err != nil {
		t.Fatal(err)
	}
	texts := []string{string(sampler)}
	if flag.Lookup("test.fuzz").Value.String() == "" && !*allSeeds {
		return texts
	}
	for _, folder := range []fs.FS{corpus.Source, os.DirFS("testdata/errors"), os.DirFS("../../gpu/internal/samples")} {
		texts = append(texts, lone(t, folder)...)
	}
	return append(texts, difftest.Group(1), difftest.Group(2))
}

type declaration struct {
	text string
	uses []string
}

// declarations returns those of a folder by their names, and the names of its kernels.
func declarations(t testing.TB, folder fs.FS) (byName map[string][]*declaration, kernels []string) {
	byName = map[string][]*declaration{}
	names, _ := fs.Glob(folder, "*.go")
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		text, _ := fs.ReadFile(folder, name)
		file, err := parser.ParseFile(token.NewFileSet(), name, text, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, node := range file.Decls {
			d := &declaration{text: string(text[node.Pos()-1 : node.End()-1])}
			if f, ok := node.(*ast.FuncDecl); ok && f.Recv != nil {
				byName[f.Name.Name] = append(byName[f.Name.Name], d)
			} else if ok && f.Name.IsExported() && strings.Contains(d.text, "gpu.Thread") {
				kernels = append(kernels, f.Name.Name)
			}
			for n := range ast.Preorder(node) {
				if id, ok := n.(*ast.Ident); ok {
					if d.uses = append(d.uses, id.Name); id.Obj != nil && id.Obj.Pos() == id.Pos() && file.Scope.Lookup(id.Name) == id.Obj { //nolint:staticcheck // Names are enough here.
						byName[id.Name] = append(byName[id.Name], d)
					}
				}
			}
		}
	}
	return byName, kernels
}

// lone cuts a folder into a file for each kernel, with the declarations that it may need.
func lone(t testing.TB, folder fs.FS) (texts []string) {
	byName, kernels := declarations(t, folder)
	for _, kernel := range kernels {
		text, taken := header+`import ("cmp"; "iter")`, map[*declaration]bool{}
		for wanted := []string{kernel}; len(wanted) > 0; wanted = wanted[1:] {
			for _, d := range byName[wanted[0]] {
				if !taken[d] {
					taken[d], text, wanted = true, text+"\n"+d.text, append(wanted, d.uses...)
				}
			}
		}
		texts = append(texts, text)
	}
	return texts
}

// words stand in for others of their list.
var words = [][]string{
	strings.Fields("+ - * / % & | ^ << >> &^"), strings.Fields("== != < <= > >="), {"&&", "||"},
	strings.Fields("int int8 int16 int32 int64 uint uint8 uint16 uint32 uint64 uintptr float32 float64 complex64"),
	strings.Fields("0 1 2 3 4 7 8 31 32 63 64 127 255 1000 2147483647 9223372036854775807"),
}

// frames are put around a statement, which is at the @.
var frames = []string{
	"@; @", "{ @ }", "for range 3 { @ }", "for range 0 { @ }", "for { @; break }", "func() { @ }()", "if false { @ }", "switch { default: @ }",
	"for range func(yield func() bool) { _ = yield() && yield() } { @ }", "@; return", `@; panic("p")`, "@; break", "@; continue",
}

// grafts yields ever further changes of a file. Each that a kernel can have is kept for the next.
func grafts(texts []string, file uint, seed []byte) iter.Seq[string] {
	random := rand.New(rand.NewChaCha8(sha256.Sum256(seed)))
	return func(yield func(string) bool) {
		text := texts[file%uint(len(texts))]
		for range 12 {
			if next := graft(text, random); accepts(next) {
				text = next
			} else if !yield(next) {
				return
			}
		}
		yield(text)
	}
}

func accepts(text string) bool {
	_, err := gofront.Compile(context.Background(), &driver.Job{Name: "k.go", Text: text}, nil)
	return err == nil
}

// graft replaces an operator, a type or a number, frames a statement, or puts a node in the place of another.
func graft(text string, random *rand.Rand) string {
	file, err := parser.ParseFile(token.NewFileSet(), "", text, parser.SkipObjectResolution)
	if err != nil {
		return text
	}
	nodes := slices.Collect(ast.Preorder(file))[1:]
	source := func(n ast.Node) string { return text[n.Pos()-1 : min(int(n.End()-1), len(text))] }
	at := random.IntN(len(nodes))
	start, old := int(nodes[at].Pos()-1), source(nodes[at])
	if e, ok := nodes[at].(*ast.BinaryExpr); ok {
		start, old = int(e.OpPos-1), e.Op.String()
	}
	var choices []string
	if i := slices.IndexFunc(words, func(list []string) bool { return slices.Contains(list, old) }); i >= 0 {
		choices = words[i]
	} else if isStatement(nodes[at]) && random.IntN(2) == 0 {
		choices = []string{strings.ReplaceAll(frames[random.IntN(len(frames))], "@", old)}
	} else {
		// Neighbours have the same names in scope.
		for _, n := range nodes[max(at-60, 0):min(at+60, len(nodes))] {
			if reflect.TypeOf(n) == reflect.TypeOf(nodes[at]) || isStatement(n) && isStatement(nodes[at]) {
				choices = append(choices, source(n))
			}
		}
	}
	return text[:start] + choices[random.IntN(len(choices))] + text[start+len(old):]
}

func isStatement(n ast.Node) bool {
	_, ok := n.(ast.Stmt)
	return ok
}

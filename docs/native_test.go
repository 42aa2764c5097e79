package docs_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/testenv"
)

// eachBlock calls f with each piece of the manual's code in a language.
func eachBlock(t *testing.T, language string, f func(page testenv.Page, code string) error) {
	for _, page := range testenv.Manual(t, "..") {
		for _, b := range page.Blocks(language) {
			if err := f(page, b.Code); err != nil {
				t.Errorf("%s:%d: %v", page.Path, b.Line, err)
			}
		}
	}
}

// check gives a compiler each block. One that is no whole program goes in the place of the word BLOCK, in what its page is given.
func check(t *testing.T, dir, language, whole string, command ...string) {
	eachBlock(t, language, func(page testenv.Page, code string) error {
		if !strings.Contains(code, whole) {
			code = strings.Replace(cmp.Or(given(page.Path, language), "BLOCK"), "BLOCK", code, 1)
		}
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Dir, cmd.Stdin = dir, strings.NewReader(code)
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, output)
		}
		return nil
	})
}

func TestCCompiles(t *testing.T) {
	cc, dir, compiler := testenv.Tool(t, "gcc"), t.TempDir(), newCompiler(t)
	testenv.Tool(t, "ptxas")
	pages := testenv.Manual(t, "..")
	saxpy, _ := kernels(pages[slices.IndexFunc(pages, func(p testenv.Page) bool { return p.Path == "README.md" })], "saxpy.go")
	onCPU := must(compiler.Compile(t.Context(), "cpu", saxpy, kiln.EmitSource())).Header()
	_, onGPU, err := kiln.Export(t.Context(), driver.Source, must(compiler.Compile(t.Context(), "cuda:sm_90", saxpy, kiln.EmitCubin())))
	if err := errors.Join(err, os.WriteFile(dir+"/saxpy.h", []byte(onCPU), 0o600), os.WriteFile(dir+"/gpu.h", []byte(onGPU), 0o600)); err != nil {
		t.Fatal(err)
	}
	check(t, dir, "c", "int main(", cc, "-std=c99", "-Werror", "-fsyntax-only", "-I", must(filepath.Abs("../capi")), "-xc", "-")
}

func TestFortranCompiles(t *testing.T) {
	fortran, dir := testenv.Tool(t, "gfortran"), t.TempDir()
	module := exec.CommandContext(t.Context(), fortran, "-fsyntax-only", "-J", dir, "../capi/fortran/kiln.f90")
	if output, err := module.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	check(t, dir, "fortran", "end program", fortran, "-fsyntax-only", "-ffree-form", "-xf95", "-")
}

func TestCUDACompiles(t *testing.T) {
	testenv.Dir(t, "CUDA_HOME")
	compiler := newCompiler(t)
	eachBlock(t, "cuda", func(_ testenv.Page, code string) error {
		_, err := compiler.Compile(t.Context(), "cuda:sm_90", kiln.Text("page.cu", code))
		return err
	})
}

func TestJSONParses(t *testing.T) {
	eachBlock(t, "json", func(_ testenv.Page, code string) error { return json.Unmarshal([]byte(code), new(any)) })
}

package gofront_test

import (
	"errors"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/build"
	"github.com/kiln/kiln/internal/gofront"
	"github.com/kiln/kiln/internal/ir"
)

const (
	gpuPath = "github.com/kiln/kiln/gpu"
	// header takes one line, so that what follows it starts at line 2.
	header = `package k; import ("` + gpuPath + `"; "` + gpuPath + `/gmath"; "math"; "math/bits"; "math/cmplx")` + "\n"
)

func textJob(text string) *driver.Job { return &driver.Job{Name: "k.go", Text: header + text} }

// tree makes files from pairs of names and texts. HEADER stands for the header.
func tree(pairs ...string) build.Files {
	files := fstest.MapFS{}
	for i := 0; i < len(pairs); i += 2 {
		files[pairs[i]] = &fstest.MapFile{Data: []byte(strings.ReplaceAll(pairs[i+1], "HEADER", header))}
	}
	return filesOf(files)
}

func filesOf(fsys fs.FS) build.Files { return build.Files{FS: fsys} }

func compile(t testing.TB, job *driver.Job, files driver.Files) []*ir.Kernel {
	t.Helper()
	kernels, err := gofront.Compile(t.Context(), job, files)
	if err != nil {
		t.Fatal(err)
	}
	for _, k := range kernels {
		if err := ir.Verify(k); err != nil {
			t.Fatalf("%v\n%v", err, k)
		}
	}
	return kernels
}

func compileError(t *testing.T, job *driver.Job, files driver.Files) *driver.CompileError {
	t.Helper()
	_, err := gofront.Compile(t.Context(), job, files)
	var refused *driver.CompileError
	if !errors.As(err, &refused) {
		t.Fatalf("got %v, want a compile error", err)
	}
	return refused
}

func count(k *ir.Kernel, op ir.Op) (n int) {
	ir.Walk(k.Body, func(in *ir.Instr) {
		if in.Op == op {
			n++
		}
	})
	return n
}

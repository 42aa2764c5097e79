package gofront_test

import (
	"sync"
	"testing"

	"github.com/kiln/kiln/internal/formula"
	"github.com/kiln/kiln/internal/gofront"
	"github.com/kiln/kiln/internal/ir"
)

const gmathPath = "github.com/kiln/kiln/gpu/gmath"

// The code of a function must not depend on what the process compiled before it, or beside it.
func TestLibraryFunctionsInAnyOrder(t *testing.T) {
	functions := [][2]string{{gmathPath, "Exp"}, {gmathPath, "Gelu"}, {formula.Path, "Gelu"}, {formula.Path, "Normal32"}, {formula.Path, "Uniform64"}}
	code := func(i int) string {
		f, err := gofront.LibraryFunction(functions[i][0], functions[i][1], ir.F32)
		if err == nil {
			err = ir.Verify(f.Code)
		}
		if err != nil {
			t.Error(err)
			return ""
		}
		return f.Code.String()
	}
	var alone []string
	for i := range functions {
		gofront.ForgetLibraries()
		alone = append(alone, code(i))
	}
	gofront.ForgetLibraries()
	var group sync.WaitGroup
	for i := range functions {
		group.Go(func() {
			if code(i) != alone[i] {
				t.Errorf("%s differs among others", functions[i])
			}
		})
	}
	if _, err := gofront.Compile(t.Context(), textJob(twoFunctions), nil); err != nil {
		t.Error(err)
	}
	group.Wait()
}

// BenchmarkLibraryFunction is the first use of a function that has been parsed, but not checked.
func BenchmarkLibraryFunction(b *testing.B) {
	for _, name := range []string{"Exp", "Gelu", "Lgamma"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				gofront.ForgetLibraries()
				if _, err := gofront.LibraryFunction(gmathPath, name, ir.F32); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

package ffi

import (
	"os"
	"testing"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/cc"
	"github.com/kiln/kiln/internal/testenv"
)

func TestEachLoadIsALibraryOfItsOwn(t *testing.T) {
	tool, err := cc.Find(cc.C)
	if err != nil {
		testenv.Missing(t, "%v", err)
	}
	code, log, err := tool.Build(t.Context(), &cc.Request{Source: "long n; long next(void) { return ++n; }", Format: driver.Shared})
	if err != nil {
		t.Fatal(err, log)
	}
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	for i, load := range []func([]byte) (*Library, error){loadFromMemory, loadFromMemory, loadFromFile, loadFromFile} {
		l, err := load(code)
		if err != nil {
			t.Fatal(err)
		}
		defer l.Close()
		if n := l.Func("next").Call(); n != 1 {
			t.Errorf("load %d starts counting at %d", i, n)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("%s is left behind", left[0].Name())
	}
}

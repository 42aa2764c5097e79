package sweep

import (
	"bytes"
	"testing"

	"github.com/kiln/kiln"
)

// TestFloat32StaysNarrow protects devices that have no float64.
func TestFloat32StaysNarrow(t *testing.T) {
	compiler, err := kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff})
	if err != nil {
		t.Fatal(err)
	}
	defer compiler.Close()
	for _, f := range functions {
		program, err := compiler.Compile(t.Context(), "cuda:sm_80", kiln.Files(Source, "kernels.go"),
			kiln.Instantiate(f.name+"[float32]"), kiln.EmitPTX())
		if err != nil {
			t.Fatal(err)
		}
		if code := program.Code(); !bytes.Contains(code, []byte(".f32")) || bytes.Contains(code, []byte(".f64")) {
			t.Errorf("%s is not all float32:\n%s", f.name, code)
		}
	}
}

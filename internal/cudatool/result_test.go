package cudatool

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/testenv"
)

// On a full disk ptxas leaves the start of a cubin, and exits with 0.
func TestOutputThatIsCutShortIsAnError(t *testing.T) {
	for _, variable := range []string{"CUDA_HOME", "KILN_TEST_CUDA12"} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv("CUDA_HOME", testenv.Dir(t, variable))
			cutShort(t, &Toolkit{ptxas: testenv.Tool(t, "ptxas")})
		})
	}
}

func cutShort(t *testing.T, kit *Toolkit) {
	const ptx = ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k() { ret; }\n"
	whole, _, err := kit.Assemble(t.Context(), driver.LinkInput{Name: "k.ptx", Format: driver.PTX, Code: []byte(ptx)}, "sm_90", nil)
	if err != nil {
		t.Fatal(err)
	}
	w := &workshop{dir: t.TempDir()}
	for _, size := range []int{0, 64, len(whole) / 2, len(whole) - 200, len(whole) - 1} {
		if err := os.WriteFile(filepath.Join(w.dir, output), whole[:size], 0o600); err != nil {
			t.Fatal(err)
		}
		if _, _, err := w.result(); err == nil || !strings.Contains(err.Error(), "full disk") {
			t.Errorf("%d bytes of %d give the error %v", size, len(whole), err)
		}
	}
}

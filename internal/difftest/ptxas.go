package difftest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/kiln/kiln/internal/testenv"
)

// Assemble requires that ptxas takes, for the oldest and the newest architecture,
// the PTX that emit returns for that capability. Flags go to ptxas.
func Assemble(t *testing.T, emit func(t *testing.T, capability int) []byte, flags ...string) {
	t.Helper()
	t.Run("sm_70", func(t *testing.T) {
		// CUDA 13 has dropped this architecture.
		ptxas := filepath.Join(testenv.Dir(t, "KILN_TEST_CUDA12"), "bin", "ptxas")
		assemble(t, ptxas, emit(t, 70), append([]string{"-arch=sm_70"}, flags...))
	})
	t.Run("sm_121", func(t *testing.T) {
		assemble(t, testenv.Tool(t, "ptxas"), emit(t, 121), append([]string{"-arch=sm_121"}, flags...))
	})
}

func assemble(t *testing.T, ptxas string, code []byte, flags []string) {
	log, err := testenv.Recall(t.Context(), func() ([]byte, error) {
		path := filepath.Join(t.ArtifactDir(), "module.ptx")
		if err := os.WriteFile(path, code, 0o600); err != nil {
			return nil, err
		}
		return exec.CommandContext(t.Context(), ptxas, append(flags, path, "-o", path+".cubin")...).CombinedOutput()
	}, ptxas, flags, code)
	if err != nil {
		t.Fatalf("%v (-artifacts keeps the PTX):\n%.2000s", err, log)
	}
}

package tune

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/kiln/kiln/internal/testenv"
)

// The lock's file is one that a killed process has left.
func TestSaveOnAFullDisk(t *testing.T) {
	if !testenv.Alone(t) {
		return
	}
	path, clean := filepath.Join(t.TempDir(), "t.json"), v1("v1.json")
	if err := errors.Join(os.WriteFile(path, []byte(clean), 0o600), os.WriteFile(path+".lock", nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	testenv.FillDisk(t, uint64(len(clean)))
	if _, err := Save(path, reportOf("z", "", map[Value]float64{"1": 1})); !errors.Is(err, syscall.EFBIG) || !strings.Contains(err.Error(), path) {
		t.Errorf("got the error %v", err)
	}
	if left := must(os.ReadDir(filepath.Dir(path))); len(left) != 1 || string(must(os.ReadFile(path))) != clean {
		t.Errorf("the folder has %v, or the results have changed", left)
	}
}

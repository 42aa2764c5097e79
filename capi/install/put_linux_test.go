package main

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/kiln/kiln/internal/testenv"
)

func TestAFullDiskLeavesTheInstalledFile(t *testing.T) {
	if !testenv.Alone(t) {
		return
	}
	path := filepath.Join(t.TempDir(), "lib", soname)
	testenv.FillDisk(t, 4)
	first, second := put(path, []byte("old")), put(path, []byte("too long"))
	text, _ := os.ReadFile(path)
	if left, _ := os.ReadDir(filepath.Dir(path)); first != nil || !errors.Is(second, syscall.EFBIG) || string(text) != "old" || len(left) != 1 {
		t.Errorf("got %v and %v; the file holds %q, among %v", first, second, text, left)
	}
}

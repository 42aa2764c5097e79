package nvrtc

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/kiln/kiln/driver"
)

// Each is within Kiln's limits, and overflows a stack of the usual size.
func TestLongChains(t *testing.T) {
	c := open(t, "CUDA_HOME")
	sum := c.must(driver.Job{Text: "__global__ void k(int* y) { *y = 1" + strings.Repeat("+1", 60_000) + "; }", Format: driver.PTX}, nil)
	wantText(t, string(sum.Code), "60001")
	c.must(driver.Job{Text: "__global__ void k(int x) { if (x) {}" + strings.Repeat(" else if (x) {}", 20_000) + " }", Format: driver.PTX}, nil)
}

// The files are ELF, so this tries only the folders and names that Windows has.
func TestFoldersOfWindows(t *testing.T) {
	for _, library := range []string{"bin/x64/nvrtc64_130_0.dll", "bin/nvrtc64_120_0.dll", "Library/bin/x64/nvrtc64_130_0.dll"} {
		root, _ := bare(t)
		l := layoutOf("windows")
		l.SystemRoots, l.SystemFolders = nil, nil
		t.Setenv("CUDA_PATH", root)
		write(t, filepath.Join(root, library), fakeLibrary(t))
		write(t, filepath.Join(root, library[:strings.Index(library, "bin")], "include/cuda/atomic"), nil)
		if kit, err := locate(l); err != nil || kit.path != filepath.Join(root, library) || !kit.has("cuda/atomic") {
			t.Errorf("%s: got %+v, %v", library, kit, err)
		}
	}
}

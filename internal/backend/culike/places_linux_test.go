package culike

import (
	"slices"
	"testing"
)

// WSL keeps the driver where a bare loader's path does not reach, and a toolkit's stub may come first on any.
func TestTheDriverIsSoughtOffTheLoadersPath(t *testing.T) {
	t.Setenv("KILN_CUDA_DRIVER", "")
	if paths := must(nvidiaLibraries()); slices.Index(paths, "/usr/lib/wsl/lib/libcuda.so.1") < 1 || paths[0] != "libcuda.so.1" {
		t.Errorf("the places are %q", paths)
	}
}

package amdgpu_test

import (
	"fmt"
	"testing"

	"github.com/kiln/kiln/internal/amdgpu"
)

func ExampleParse() {
	for _, name := range []string{"gfx90a:xnack-:sramecc+", "gfx1100", "gfx90a:xnack", "sm_90", "gfx700"} {
		if target, err := amdgpu.Parse(name); err == nil {
			fmt.Println(target, target.WarpSize())
		}
	}
	// Output:
	// gfx90a:sramecc+:xnack- 64
	// gfx1100 32
}

func TestFit(t *testing.T) {
	const device = "gfx90a:sramecc+:xnack-"
	for code, want := range map[string]int{
		"gfx90a": 1, "gfx90a:xnack-": 2, "gfx90a:xnack-:sramecc+": 3, "gfx90a:xnack+": 0, "gfx90a:sramecc-": 0, "gfx908": 0, "": 0,
	} {
		if got := amdgpu.Fit(code, device); got != want {
			t.Errorf("%q fits as %d, want %d", code, got, want)
		}
	}
	if amdgpu.Fit("gfx90a:xnack-", "gfx90a") != 0 {
		t.Error("code for one setting was taken for a target that may have the other")
	}
}

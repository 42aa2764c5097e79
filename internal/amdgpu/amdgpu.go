// Package amdgpu knows where ROCm is installed, and reads the names of AMD's GPUs, which LLVM calls target IDs.
package amdgpu

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Target is such as gfx90a:xnack-.
type Target struct {
	// Processor is such as "gfx90a".
	Processor string
	// Features are sorted, each with "+" or "-". Code that leaves one out runs with either setting.
	Features []string
}

// The last two characters of a processor are its minor version and its stepping. ROCm runs on none before gfx8.
var targetID = regexp.MustCompile(`^gfx([89]|[1-9]\d)\d[0-9a-f](:(sramecc|xnack)[+-])*$`)

// Parse checks the form of a name. Only a compiler knows whether there is such a GPU.
func Parse(name string) (Target, error) {
	if !targetID.MatchString(name) {
		return Target{}, fmt.Errorf("%q is not an AMD GPU such as gfx90a, gfx1100 or gfx942:sramecc+:xnack-", name)
	}
	parts := strings.Split(name, ":")
	t := Target{parts[0], slices.Sorted(slices.Values(parts[1:]))}
	for _, feature := range []string{"sramecc", "xnack"} {
		if strings.Count(name, feature) > 1 {
			return Target{}, fmt.Errorf("%q sets %s twice", name, feature)
		}
	}
	return t, nil
}

func (t Target) String() string {
	return strings.Join(append([]string{t.Processor}, t.Features...), ":")
}

// WarpSize counts the lanes of a wavefront, which under HIP are 32 from gfx1010 on.
func (t Target) WarpSize() int {
	if len(t.Processor) > len("gfx90a") {
		return 32
	}
	return 64
}

// Fit says how well code for one target suits a GPU of another. More is better, and 0 means that it does not run.
func Fit(code, device string) int {
	c, codeErr := Parse(code)
	d, deviceErr := Parse(device)
	lacks := func(feature string) bool { return !slices.Contains(d.Features, feature) }
	if codeErr != nil || deviceErr != nil || c.Processor != d.Processor || slices.ContainsFunc(c.Features, lacks) {
		return 0
	}
	return 1 + len(c.Features)
}

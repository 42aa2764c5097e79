package testenv

import (
	"os/exec"
	"slices"
	"testing"
)

// EachCXX runs a subtest with CXX set to g++, and one with it set to clang++.
func EachCXX(t *testing.T, test func(*testing.T)) {
	for _, names := range [][]string{{"g++"}, {"clang++", "clang++-19"}} {
		t.Run(names[0], func(t *testing.T) {
			i := slices.IndexFunc(names, func(name string) bool { _, err := exec.LookPath(name); return err == nil })
			t.Setenv("CXX", Tool(t, names[max(i, 0)]))
			test(t)
		})
	}
}

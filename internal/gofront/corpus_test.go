package gofront_test

import (
	"slices"
	"testing"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/gofront"
	"github.com/kiln/kiln/internal/gofront/corpus"
	"github.com/kiln/kiln/internal/ir"
)

func TestCorpusAgreesWithTheGoCompiler(t *testing.T) {
	checked := compile(t, &driver.Job{Paths: []string{"."}}, filesOf(corpus.Source))
	unchecked := compile(t, &driver.Job{Paths: []string{"."}, Unchecked: true}, filesOf(corpus.Source))
	if len(checked) != len(corpus.Kernels) {
		t.Errorf("the source has %d kernels, and the list %d", len(checked), len(corpus.Kernels))
	}
	for _, native := range corpus.Kernels {
		t.Run(native.Name(), func(t *testing.T) {
			i := slices.IndexFunc(checked, func(k *ir.Kernel) bool { return k.Name == native.Name() })
			passed := 0
			for _, in := range corpus.Inputs(400) {
				want, failure := native.Run(in)
				if agree(t, checked[i], in, want, failure); failure == "" {
					agree(t, unchecked[i], in, want, "")
					passed++
				}
			}
			if passed < 50 {
				t.Errorf("only %d inputs reach the end", passed)
			}
		})
	}
}

func TestWholeLibrariesGiveTheSameCode(t *testing.T) {
	gofront.ForgetLibraries()
	pruned := compile(t, &driver.Job{Paths: []string{"."}}, filesOf(corpus.Source))
	gofront.UseWholeLibraries()
	for i, k := range compile(t, &driver.Job{Paths: []string{"."}}, filesOf(corpus.Source)) {
		if k.String() != pruned[i].String() {
			t.Errorf("%s differs", k.Name)
		}
	}
}

func agree(t *testing.T, k *ir.Kernel, in, want []uint64, failure string) {
	t.Helper()
	got, m := runOn(k, in, make([]uint64, corpus.Outputs))
	if m.failure != failure {
		t.Fatalf("input %#x: failed with %q at %v, want %q", in, m.failure, m.failedAt, failure)
	}
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("input %#x: word %d is %#x, want %#x", in, i, got[i], want[i])
		}
	}
}

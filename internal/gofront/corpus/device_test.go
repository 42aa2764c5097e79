package corpus_test

import (
	"cmp"
	"errors"
	"slices"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/gofront/corpus"
	"github.com/kiln/kiln/internal/testenv"
)

func TestOnADevice(t *testing.T) { testenv.EachDevice(t, runCorpus) }

func runCorpus(t *testing.T, device string) {
	t.Setenv("KILN_CACHE", "off")
	dev, err := kiln.Open(kiln.Named(device))
	if err != nil {
		t.Fatal(err)
	}
	defer dev.Close()
	module, err := dev.Compile(t.Context(), kiln.Files(corpus.Source, "."), kiln.NoFusion())
	if err != nil {
		t.Fatal(err)
	}
	for _, native := range corpus.Kernels {
		k, err := module.Kernel(native.Name())
		if err != nil {
			t.Fatal(err)
		}
		for _, input := range corpus.Inputs(200) {
			got, gotFailure := launch(t, dev, k, input)
			if want, failure := native.Run(input); gotFailure != failure || !slices.Equal(got, want) {
				t.Errorf("%s(%#x) failed with %q, want %q; the words are equal: %v", k.Name(), input, gotFailure, failure, slices.Equal(got, want))
				break
			}
		}
	}
}

func launch(t *testing.T, dev *kiln.Device, k *kiln.Kernel, input []uint64) (words []uint64, failure string) {
	in, errIn := kiln.Upload(dev, input)
	out, errOut := kiln.Alloc[uint64](dev, corpus.Outputs)
	err := cmp.Or(errIn, errOut, k.Launch(kiln.Grid(1).Block(1), in, out))
	if err == nil {
		words, err = out.Download()
	}
	if check, ok := errors.AsType[*kiln.CheckError](err); ok {
		failure = check.Message
		words, err = out.Download()
	}
	if err = cmp.Or(err, in.Close(), out.Close()); err != nil {
		t.Fatal(err)
	}
	return words, failure
}

package main

import (
	"os"
	"strings"
	"testing"

	"github.com/kiln/kiln/capi/internal/captest"
)

func TestBesideNVCCAndCuBLAS(t *testing.T) {
	if !strings.HasPrefix(os.Getenv("KILN_TEST_DEVICE"), "cuda") {
		t.Skip("it needs a GPU: set KILN_TEST_DEVICE=cuda")
	}
	program := captest.Build(t, "nvcc", "-arch=native", "-forward-unknown-to-host-compiler", "testdata/toolkit.cu", "-lcublas")
	finishes(t, captest.Command(t, nil, program))
}

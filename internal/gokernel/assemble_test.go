package gokernel_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/difftest"
)

func newCompiler(t *testing.T) *kiln.Compiler {
	compiler, err := kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { compiler.Close() })
	return compiler
}

func instances(types string, kernels ...string) (names []string) {
	for _, kernel := range kernels {
		for t := range strings.FieldsSeq(types) {
			names = append(names, kernel+"["+t+"]")
		}
	}
	return names
}

func TestTheProjectsKernelsAssemble(t *testing.T) {
	compiler := newCompiler(t)
	samples := instances("int32 uint64", "Bitwise")
	samples = append(samples, instances("int32 uint64 float32 float64", "Arithmetic", "Steps")...)
	samples = append(samples, instances("int8 float64", "Shuffles", "WarpArithmetic", "BlockArithmetic")...)
	samples = append(samples, instances("float32 float64", "Narrow")...)
	sources := map[string][]string{"../gofront/corpus": nil, "../../gpu/internal/samples": samples, "../../bench/kernels": nil, "testdata/unusual.go": nil}
	settings := map[string][]kiln.Option{"default": nil, "LineInfo,FastMath": {kiln.LineInfo(), kiln.FastMath()}, "Debug": {kiln.Debug()}}
	for path, generic := range sources {
		for name, options := range settings {
			t.Run(path[strings.LastIndex(path, "/")+1:]+"/"+name, func(t *testing.T) {
				t.Parallel()
				options := append([]kiln.Option{kiln.EmitPTX(), kiln.Instantiate(generic...)}, options...)
				difftest.Assemble(t, func(t *testing.T, capability int) []byte {
					program, err := compiler.Compile(t.Context(), fmt.Sprint("cuda:sm_", capability), kiln.File(path), options...)
					if err != nil {
						t.Fatal(err)
					}
					return program.Code()
				}, "-O0")
			})
		}
	}
}

func TestRefusedJobs(t *testing.T) {
	compiler := newCompiler(t)
	for _, c := range []struct {
		target  string
		options []kiln.Option
		want    string
	}{
		{"cuda:sm_61", nil, "need sm_70 or later"},
		{"cuda:hopper", nil, "sm_90"},
		{"interp", []kiln.Option{kiln.EmitPTX()}, "interp has no ptx"},
		{"cuda:sm_90", []kiln.Option{kiln.Flags("-O2")}, "are for C++"},
	} {
		_, err := compiler.Compile(t.Context(), c.target, kiln.File("testdata/unusual.go"), c.options...)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want an error with %q", c.target, err, c.want)
		}
	}
}

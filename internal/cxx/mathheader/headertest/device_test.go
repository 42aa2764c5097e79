package headertest

import (
	"cmp"
	"embed"
	"os"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/testenv"
)

//go:embed testdata
var testdata embed.FS

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func eachDevice(t *testing.T, test func(*testing.T, *kiln.Device)) {
	name := cmp.Or(os.Getenv("KILN_TEST_DEVICE"), "cpu")
	run := func(t *testing.T) {
		compiler := must(kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff}))(t)
		defer compiler.Close()
		dev := must(kiln.Open(kiln.Named(name), kiln.WithCompiler(compiler)))(t)
		defer dev.Close()
		test(t, dev)
	}
	switch name {
	case "interp":
		t.Skip("interp runs no CUDA C++")
	case "cpu":
		testenv.EachCXX(t, run)
	default:
		run(t)
	}
}

func compile(t *testing.T, dev *kiln.Device, source kiln.Source, options ...kiln.Option) *kiln.Module {
	module := must(dev.Compile(t.Context(), source, options...))(t)
	if warnings := module.Program().Warnings(); warnings != "" {
		t.Errorf("the header causes warnings:\n%s", warnings)
	}
	return module
}

// launch passes values first, and returns what the kernel leaves in them.
func launch[T any](t *testing.T, module *kiln.Module, name string, shape kiln.Shape, values []T, args ...any) []T {
	t.Helper()
	buffer := must(kiln.Upload(module.Device(), values))(t)
	defer buffer.Close()
	if err := must(module.Kernel(name))(t).Launch(shape, append([]any{buffer}, args...)...); err != nil {
		t.Fatal(err)
	}
	return must(buffer.Download())(t)
}

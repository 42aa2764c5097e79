package librarytest

import (
	"cmp"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/driver"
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

func newCompiler(t *testing.T) *kiln.Compiler {
	compiler := must(kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff}))(t)
	t.Cleanup(func() { compiler.Close() })
	return compiler
}

func open(t *testing.T, name string) (*kiln.Device, error) {
	dev, err := kiln.Open(kiln.Named(name), kiln.WithCompiler(newCompiler(t)))
	if err == nil {
		t.Cleanup(func() { dev.Close() })
	}
	return dev, err
}

func onCPU(dev *kiln.Device) bool { return strings.HasPrefix(dev.String(), "cpu") }

// eachDevice runs a test on the device in KILN_TEST_DEVICE. If that is the CPU, it does so with each compiler.
func eachDevice(t *testing.T, test func(*testing.T, *kiln.Device)) {
	if name := cmp.Or(os.Getenv("KILN_TEST_DEVICE"), "cpu"); name != "cpu" {
		test(t, must(open(t, name))(t))
		return
	}
	testenv.EachCXX(t, func(t *testing.T) { test(t, must(open(t, "cpu"))(t)) })
}

// load returns what calls a function of a group on rows.
func load(t *testing.T, dev *kiln.Device, g *group) func(function int, rows []row) []uint64 {
	module := must(dev.Compile(t.Context(), kiln.Text(g.name+".cu", g.kernel()), g.options...))(t)
	if warnings := module.Program().Warnings(); onCPU(dev) && warnings != "" {
		t.Errorf("the library causes warnings:\n%s", warnings)
	}
	kernel := must(module.Kernel("run"))(t)
	return func(function int, rows []row) []uint64 {
		words := make([]uint64, 0, 3*len(rows))
		for _, r := range rows {
			words = append(words, r[:]...)
		}
		in, out := must(kiln.Upload(dev, words))(t), must(kiln.Alloc[uint64](dev, len(rows)))(t)
		defer in.Close()
		defer out.Close()
		err := kernel.Launch(kiln.Grid(len(rows)/blockSize).Block(16, blockSize/16), function, in, out)
		if err := errors.Join(err, dev.Wait(t.Context())); err != nil {
			t.Fatalf("%s: %v", g.functions[function], err)
		}
		return must(out.Download())(t)
	}
}

func TestFunctions(t *testing.T) {
	eachDevice(t, func(t *testing.T, dev *kiln.Device) {
		for _, g := range groups() {
			t.Run(g.name, func(t *testing.T) {
				t.Parallel()
				call := load(t, dev, g)
				for i, f := range g.functions {
					s := f.sample()
					if text := f.differences(s.rows, call(i, s.rows), s.want, 1); text != "" {
						t.Error(text)
					}
				}
			})
		}
	})
}

// TestCPUAgreesWithGPU needs no references, so it has more arguments. Each device may be off by a function's bound.
func TestCPUAgreesWithGPU(t *testing.T) {
	gpu, err := open(t, "cuda")
	if err != nil {
		t.Skip(err)
	}
	testenv.Tool(t, cmp.Or(os.Getenv("CXX"), "c++"))
	cpu := must(open(t, "cpu"))(t)
	for _, g := range groups() {
		t.Run(g.name, func(t *testing.T) {
			here, there := load(t, cpu, g), load(t, gpu, g)
			for i, f := range g.functions {
				rows := f.rows(64 * blockSize)
				if text := f.differences(rows, here(i, rows), there(i, rows), 2); text != "" {
					t.Error(text)
				}
			}
		})
	}
}

func programs() []string {
	names, _ := fs.Glob(testdata, "testdata/*.cu")
	return names
}

// TestPrograms runs the sources in testdata. The kernel "work" gets cleared memory, and then "verify" does.
// Both count their checks, and note the line of one that fails.
func TestPrograms(t *testing.T) {
	// Five programs on two compilers give each program both the oldest and the newest C++.
	turn := 0
	eachDevice(t, func(t *testing.T, dev *kiln.Device) {
		for _, name := range programs() {
			turn++
			standard := pick(onCPU(dev) && turn%2 == 0, "c++11", "c++20")
			t.Run(path.Base(name)+"/"+standard, func(t *testing.T) {
				t.Parallel()
				module := must(dev.Compile(t.Context(), kiln.Files(testdata, name), kiln.Standard(standard)))(t)
				memory, outcome := must(kiln.Alloc[uint64](dev, 64))(t), must(kiln.Alloc[int32](dev, 2))(t)
				if work, err := module.Kernel("work"); err == nil {
					must(0, work.Launch(kiln.Grid(8, 5).Block(16, 4, 2), memory, outcome))(t)
				}
				must(0, must(module.Kernel("verify"))(t).Launch(kiln.Grid(1).Block(1), memory, outcome))(t)
				if got := must(outcome.Download())(t); got[0] == 0 || got[1] != 0 {
					t.Errorf("%d checks were made, and the one at line %d failed", got[0], got[1])
				}
			})
		}
	})
}

// TestSourcesAreCUDA keeps the tests fit for a GPU, and shows that their types and overloads are the toolkit's.
func TestSourcesAreCUDA(t *testing.T) {
	testenv.Dir(t, "CUDA_HOME")
	t.Parallel()
	compiler := newCompiler(t)
	compile := func(source kiln.Source) {
		if _, err := compiler.Compile(t.Context(), "cuda:sm_90", source, kiln.Flags("-Ofc=max"), kiln.EmitPTX()); err != nil {
			t.Error(explained(err))
		}
	}
	for _, g := range groups() {
		compile(kiln.Text(g.name+".cu", g.kernel()))
	}
	for _, name := range programs() {
		compile(kiln.Files(testdata, name))
	}
}

func explained(err error) string {
	if failure, ok := errors.AsType[*driver.CompileError](err); ok {
		return failure.Log
	}
	return err.Error()
}

func TestRefusals(t *testing.T) {
	eachDevice(t, func(t *testing.T, dev *kiln.Device) {
		if !onCPU(dev) {
			t.Skip("only the CPU refuses these")
		}
		const groups = "#include <cooperative_groups.h>\nusing namespace cooperative_groups;"
		for _, c := range []struct{ prelude, statement, feature string }{
			{groups, "sync(this_grid())", "grid_group::sync"},
			{groups, "this_cluster().sync()", "clusters"},
			{"", "*p = __clusterDim().x", "clusters"},
			{"", "surf2Dwrite(*p, cudaSurfaceObject_t(1), 0, 0)", "surfaces"},
			{"", "*p = __cvta_generic_to_shared(p)", "address spaces"},
			{"", "__barrier_sync(1)", "named barriers"},
			{"#include <curand_kernel.h>", "", "cuRAND"},
		} {
			_, err := dev.Compile(t.Context(), kiln.Text("refused.cu", c.prelude+"\n__global__ void k(float* p) { "+c.statement+"; }"))
			if err == nil || !strings.Contains(err.Error(), "support") || !strings.Contains(err.Error(), c.feature) {
				t.Errorf("%s is not refused by name: %v", c.feature, err)
			}
		}
	})
}

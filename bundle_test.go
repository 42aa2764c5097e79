package kiln_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/fakecuda"
	"github.com/kiln/kiln/internal/testenv"
)

func (f *forge) bundle(programs ...*kiln.Program) []byte {
	f.Helper()
	data, err := kiln.Bundle(programs...)
	f.ok(err)
	return data
}

func (f *forge) forTargets(targets string, source kiln.Source, options ...kiln.Option) (programs []*kiln.Program) {
	f.Helper()
	for _, target := range strings.Fields(targets) {
		program, err := f.Compile(f.Context(), target, source, append(options, kiln.ForBundle())...)
		f.ok(err)
		programs = append(programs, program)
	}
	return programs
}

// hideTools leaves the process no compiler of any kind.
func hideTools(t *testing.T) *kiln.Compiler {
	for variable, value := range map[string]string{"KILN_NVRTC": "off", "KILN_PTXAS": "off", "CC": "", "CXX": "", "PATH": t.TempDir()} {
		t.Setenv(variable, value)
	}
	compiler, err := kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff, NeverCompile: true})
	if err != nil {
		t.Fatal(err)
	}
	return compiler
}

// storedPrograms compiles what testdata/bundle/v1.kiln was made of.
func (f *forge) storedPrograms(dir string) []*kiln.Program {
	const targets = "cuda:sm_90 cuda:compute_75 cpu:x86-64"
	return append(f.forTargets(targets, kiln.File(dir+"/kernels.go")),
		f.forTargets(targets, kiln.File(dir+"/kernels.cu"), kiln.Instantiate("move<int>"), kiln.ParamNames())...)
}

// runStored runs the kernels of those programs.
func (r *rig) runStored(compiler *kiln.Compiler, device string, data []byte, fake bool) {
	var printed bytes.Buffer
	dev, err := kiln.Open(kiln.Named(device), kiln.WithCompiler(compiler), kiln.WithOutput(&printed))
	r.ok(err)
	defer dev.Close()
	m, err := dev.Compile(r.Context(), kiln.Binary("v1.kiln", data))
	r.ok(err)
	want := []string{"move<int>(int* y, Move m)", "Affine(y []int32, at int, s Step)", "Say(y []int32)"}
	if got := m.Program().Kernels(); !slices.Equal(got, want) {
		r.Errorf("the kernels are %q, want %q", got, want)
	}
	y, err := kiln.Upload(dev, []int32{4})
	r.ok(err)
	type move struct {
		Mode int32
		By   *kiln.Buffer[int32]
	}
	r.gives(8, m, "move<int>", move{-1, y})
	shift, err := kiln.Variable[int32](m, "shift")
	r.ok(err)
	r.ok(shift.Fill(100))
	r.gives(114, m, "move<int>", move{1, y})

	step := struct {
		Scale int
		Add   [2]int32
	}{-3, [2]int32{1, 2}}
	affine := r.kernelOf(m, "Affine")
	if r.says(affine.Launch(oneThread, y, 0.5, step), "at int"); fake {
		return // It cannot run Go kernels.
	}
	r.gives(-27, m, "Affine", 0, step)
	r.gives(10, m, "Say")
	if r.ok(dev.Wait(r.Context())); printed.String() != "y is 10\n" {
		r.Errorf("the kernel printed %q", &printed)
	}
	r.ok(affine.Launch(oneThread, y, 7, step))
	err = dev.Wait(r.Context())
	if failure, ok := errors.AsType[*kiln.CheckError](err); !ok || failure.File != "kernels.go" || failure.Line != 12 {
		r.Errorf("got error %v, want a failed check at kernels.go:12", err)
	}
	r.says(err, "index out of range [7] with length 1")
}

// The file was written by the first Kiln that had bundles. It must never be made again.
func TestFirstVersionOfBundles(t *testing.T) {
	data, err := os.ReadFile("testdata/bundle/v1.kiln")
	if err != nil {
		t.Fatal(err)
	}
	source, _ := os.ReadFile("testdata/bundle/kernels.cu")
	t.Run("inspect", func(t *testing.T) {
		f := &forge{rig: rig{TB: t}}
		var got []string
		for _, p := range f.inspect(kiln.Binary("", data)).Pieces {
			got = append(got, fmt.Sprint(p.Unit, " ", p.Target, " ", p.Format, " ", p.Language, " ", len(p.Kernels), p.Variables, p.Kernels[0].Resources != nil))
		}
		want := []string{
			"kernels.cu cpu:x86-64 shared CUDA C++ 1 [shift] false", "kernels.cu cuda:compute_75 ptx CUDA C++ 1 [shift] false",
			"kernels.cu cuda:sm_90 cubin CUDA C++ 1 [shift] true", "kernels.go cpu:x86-64 shared Go 2 [] false",
			"kernels.go cuda:compute_75 ptx Go 2 [] false", "kernels.go cuda:sm_90 cubin Go 2 [] true",
		}
		if !slices.Equal(got, want) {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	})
	t.Run("cpu", func(t *testing.T) {
		if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
			t.Skip("its code is for x86-64 Linux")
		}
		r := &rig{TB: t}
		r.runStored(hideTools(t), "cpu", data, false)
		dev, err := kiln.Open(kiln.Named("interp"))
		r.ok(err)
		defer dev.Close()
		program, err := must(kiln.DefaultCompiler()).Compile(t.Context(), "cpu:x86-64", kiln.Binary("v1.kiln", data))
		r.ok(err)
		r.says(second(dev.Compile(t.Context(), kiln.Binary("cpu.kiln", must(kiln.Bundle(program))))), "interp needs the source", "KILN_DEVICE=cpu:0")
	})
	t.Run("cuda", func(t *testing.T) {
		s := newShop(t)
		s.emulate(string(source), "move<int>")
		// A program for a later GPU has the PTX, and so has a bundle of that.
		later, err := s.Compile(t.Context(), "cuda:sm_120", kiln.Binary("v1.kiln", data))
		s.ok(err)
		compiler := hideTools(t)
		s.runStored(compiler, "cuda", data, s.fake)
		s.runStored(compiler, "cuda", s.bundle(later), s.fake)
	})
}

func TestBundlesAreReproducible(t *testing.T) {
	testenv.Tool(t, "ptxas")
	testenv.Tool(t, "g++")
	testenv.Afresh(t)
	f := uncached(t)
	goText, cudaText := f.read("testdata/bundle/kernels.go"), f.read("testdata/bundle/kernels.cu")
	build := func(root string, reversed bool) []byte {
		f := uncached(t)
		f.save(root+"/src/kernels.go", string(goText), root+"/src/kernels.cu", string(cudaText),
			root+"/inc/h.h", "#pragma once\n__device__ inline void check(int n) { assert(n); }\n",
			root+"/src/paths.cu", "#include <assert.h>\n#include <h.h>\n#include \"../inc/h.h\"\n"+
				"namespace { __device__ int n; __global__ void hidden(const char** s) { check(n); *s = __FILE__; } }\n"+
				"__global__ void shown(void** k) { *k = (void*)hidden; }")
		t.Chdir(root)
		programs := append(f.storedPrograms("src"), f.forTargets("cuda:sm_80 cuda:compute_80 cpu", kiln.File(root+"/src/paths.cu"), kiln.IncludeDir("inc"))...)
		if reversed {
			slices.Reverse(programs)
		}
		return f.bundle(programs...)
	}
	one, other := t.TempDir(), filepath.Join(t.TempDir(), "a folder", "further down")
	first := build(one, false)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 3))
	if again := build(other, true); !bytes.Equal(first, again) || bytes.Contains(first, []byte(one)) {
		t.Error("the bundles differ, or name their folder")
	}
}

func TestBundleGivesTheBestCode(t *testing.T) {
	f := uncached(t)
	var programs []*kiln.Program
	for _, arch := range strings.Fields("sm_80 sm_86 sm_90 sm_90a sm_100f sm_120a compute_80 compute_90a compute_100 compute_120f") {
		programs = append(programs, f.forTargets("cuda:"+arch, kiln.Text("k.cu", "__global__ void NAME() {}"), kiln.Define("NAME", arch))...)
	}
	source := kiln.Binary("all.kiln", f.bundle(programs...))
	for device, want := range map[string]string{
		"sm_80": "sm_80", "sm_86": "sm_86", "sm_89": "sm_86", "sm_87": "compute_80", "sm_90": "sm_90a", "sm_100": "sm_100f", "sm_103": "sm_100f",
		"sm_110": "compute_100", "sm_120": "sm_120a", "sm_121": "compute_120f", "sm_130": "compute_100",
	} {
		program, err := f.Compile(t.Context(), "cuda:"+device, source)
		if f.ok(err); !slices.Equal(program.Kernels(), []string{want + "()"}) {
			t.Errorf("%s gets %v, want %s", device, program.Kernels(), want)
		}
	}
	f.says(second(f.Compile(t.Context(), "cuda:sm_75", source)), "all.kiln", "cuda:sm_80, cuda:sm_86", "cuda:compute_120f", "cuda:sm_75 needs a cubin")
	f.says(second(f.Compile(t.Context(), "cpu:x86-64-v2", source)), "needs code for cpu:x86-64 or cpu:x86-64-v2")
	f.says(second(f.Compile(t.Context(), "interp", source)), "interp needs the source")
}

func TestBundleLoadsOnDemand(t *testing.T) {
	s := newShop(t)
	var many strings.Builder
	for i := range 70 {
		fmt.Fprintf(&many, "__global__ void many%d(int* y) { *y += %[1]d; }\n", i)
	}
	const named = `extern "C" __global__ void same(int* y) { *y = %d; }`
	s.emulate(many.String(), "many0", "many1", "many69")
	s.emulate(fmt.Sprintf(named, 2), "same")
	data := s.bundle(slices.Concat(
		s.forTargets(hopper+" "+hopper+" cuda:compute_80", kiln.Text("many.cu", many.String())),
		s.forTargets(hopper, kiln.Text("a.cu", fmt.Sprintf(named, 1))),
		s.forTargets(hopper, kiln.Text("b.cu", fmt.Sprintf(named, 2))),
		s.forTargets("cuda:compute_80", kiln.Text("generic.cu", fmt.Sprintf(named, 3))),
		s.forTargets("cuda:sm_100", kiln.Text("new.cu", "__global__ void later() {}")),
	)...)
	loads := s.counting("cuLibraryLoadData")
	m := s.load(kiln.Binary("many.kiln", data))
	loads(0)
	s.gives(10, m, "many0")
	s.gives(10, m, "many0")
	loads(1)
	s.gives(79, m, "many69(int*)")
	loads(2)
	s.gives(2, m, "b.cu:same")
	s.says(second(m.Kernel("same")), "name one kernel of: a.cu:same; b.cu:same")
	s.says(second(m.Kernel("later")), `"later" has only code for cuda:sm_100, but cuda:sm_90 needs`)
	s.says(second(m.Kernel("many0(float*)")), "many0(int*)")
	s.says(second(m.Kernel("many")), `no kernel "many"`, "and 50 more")
	s.says(second(kiln.Variable[int32](m, "v")), `no variable "v"`)

	if s.fake { // As a driver that is older than the cubins.
		fakecuda.Fail("cuLibraryLoadData", 200)
		old := s.load(kiln.Binary("many.kiln", data))
		s.gives(11, old, "many1")
		fakecuda.Fail("cuLibraryLoadData", 200)
		s.says(second(old.Kernel("a.cu:same")), "cuLibraryLoadData")
	}

	// Damage shows when its piece is read.
	piece := bytes.LastIndex(data, []byte("\x7fELF"))
	data[piece+100] ^= 1
	s.gives(11, s.load(kiln.Binary("many.kiln", data)), "many1")
	s.says(second(kiln.Inspect(t.Context(), kiln.Binary("many.kiln", data))), "cuda:sm_100 in new.cu", "checksum")
}

func TestBundleSlicesOnlyWhatIsIndependent(t *testing.T) {
	testenv.Tool(t, "ptxas")
	f := uncached(t)
	var cuda, kernels strings.Builder
	for i := range 70 {
		fmt.Fprintf(&cuda, "__global__ void k%d(float* y) { *y = *y * y[1] + %[1]d; }\n", i)
		fmt.Fprintf(&kernels, "func K%d(t gpu.Thread, y []int) { y[0] = %[1]d }\n", i)
	}
	for _, c := range []struct {
		name, text string
		pieces     int
	}{
		{"k.cu", cuda.String(), 2},
		{"k.go", "package k\nimport \"" + modulePath + "/gpu\"\n" + kernels.String(), 2},
		{"k.cu", cuda.String() + "__constant__ int shared;", 1},
		{"k.cu", cuda.String() + "__global__ void call(void (*f)()) { f(); }", 1},
	} {
		pieces, count := f.inspect(kiln.Binary("", f.bundle(f.forTargets(hopper, kiln.Text(c.name, c.text))...))).Pieces, 0
		for _, p := range pieces {
			for _, k := range p.Kernels {
				if k.Resources != nil {
					count++
				}
			}
		}
		if len(pieces) != c.pieces || count < 70 {
			t.Errorf("...%s has %d pieces with the code of %d kernels, want %d pieces", c.text[len(c.text)-30:], len(pieces), count, c.pieces)
		}
	}

	// A slice has the code that the whole would have, under options too.
	machineCode := func(code []byte) string {
		t.Chdir(t.TempDir())
		f.ok(os.WriteFile("k.cubin", code, 0o600))
		_, text, _ := strings.Cut(f.run("cuobjdump -sass -fun _Z3k10Pf k.cubin"), "Function")
		return text
	}
	for _, options := range [][]kiln.Option{{kiln.NoFusion()}, {kiln.FastMath(), kiln.Flags("-Xptxas", "-dlcm=cg")}} {
		program := f.forTargets(hopper, kiln.Text("k.cu", cuda.String()), options...)[0]
		data := f.bundle(program)
		pieces := f.inspect(kiln.Binary("", data)).Pieces
		at := slices.IndexFunc(pieces, func(p kiln.Piece) bool {
			return slices.ContainsFunc(p.Kernels, func(k kiln.KernelInfo) bool { return k.Name == "k10" })
		})
		slice := append([]byte("\x7fELF"), bytes.Split(data, []byte("\x7fELF"))[1+at]...)
		if got, want := machineCode(slice), machineCode(program.Code()); got != want || !strings.Contains(want, "LDG") {
			t.Errorf("the slice has\n%s\nand the whole\n%s", got, want)
		}
	}
}

func TestBundleKeepsTheAssemblersOptions(t *testing.T) {
	s := newShop(t)
	ptxas := testenv.Tool(t, "ptxas")
	if s.fake { // It is a driver of CUDA 12.
		ptxas = filepath.Join(testenv.Dir(t, "KILN_TEST_CUDA12"), "bin", "ptxas")
	}
	s.emulate(`extern "C" __global__ void store(int* y, float v) { *y = v; }`, "store")
	data := s.bundle(s.forTargets("cuda:compute_80", kiln.Text("k.ptx", writtenPTX), kiln.Flags("-maxrregcount=40", "-Xptxas", "-O1"))...)
	again := s.bundle(s.forTargets(hopper, kiln.Binary("k.kiln", data))...)
	s.save("ptxas", "#!/bin/sh\necho \"$@\" >>\"$0.log\"\nexec \"$REAL\" \"$@\"\n")
	s.ok(os.Chmod("ptxas", 0o700))
	t.Setenv("REAL", ptxas)
	t.Setenv("KILN_PTXAS", "./ptxas")
	for _, data := range [][]byte{data, again} {
		s.gives(7, s.load(kiln.Binary("k.kiln", data)), "store", 7.5)
	}
	if log := string(s.read("ptxas.log")); strings.Count(log, " --maxrregcount=40 -O1\n") != 2 {
		t.Errorf("ptxas was run as:\n%s", log)
	}
}

func TestBareGoKernelsAreRefused(t *testing.T) {
	testenv.Tool(t, "ptxas")
	testenv.Tool(t, "cc")
	f := uncached(t)
	source := kiln.Text("k.go", "package k\nimport \""+modulePath+"/gpu\"\nfunc K(t gpu.Thread, y []int32) { y[3] = 1 }")
	checked := must(f.Compile(t.Context(), hopper, source, kiln.EmitCubin()))
	f.says(second(f.Compile(t.Context(), hopper, kiln.Binary("k.cubin", checked.Code()))), "this is the cubin of Go kernels")
	object, _, err := kiln.Export(t.Context(), driver.Object, checked)
	f.ok(err)
	f.says(second(kiln.Bundle(must(f.Compile(t.Context(), hopper, kiln.Binary("k.o", object))))), "this is the cubin of Go kernels")
	if got := f.inspect(kiln.Binary("k.o", object)).Pieces[0]; len(got.Kernels) != 1 || got.Variables != nil {
		t.Errorf("the export lists %+v", got)
	}
	// With no checks there is no hidden argument.
	for _, form := range []kiln.Option{kiln.EmitCubin(), kiln.EmitPTX()} {
		unchecked := must(f.Compile(t.Context(), hopper, source, form, kiln.Unchecked()))
		f.ok(second(f.Compile(t.Context(), hopper, kiln.Binary("k", unchecked.Code()))))
	}
}

// Its cubins have an ELF version of their own.
func TestFatbinOfCUDA12(t *testing.T) {
	t.Setenv("KILN_PTXAS", filepath.Join(testenv.Dir(t, "KILN_TEST_CUDA12"), "bin", "ptxas"))
	f := uncached(t)
	data, err := kiln.Fatbin(f.forTargets("cuda:sm_80 "+hopper, kiln.Text("store.ptx", writtenPTX))...)
	f.ok(err)
	if pieces := f.inspect(kiln.Binary("k.fatbin", data)).Pieces; len(pieces) != 2 || pieces[0].Target != hopper || pieces[1].Kernels[0].Name != "store" {
		t.Errorf("the fatbin holds %+v", pieces)
	}
}

func TestBundleRefusals(t *testing.T) {
	f := uncached(t)
	compile := func(target string, source kiln.Source, options ...kiln.Option) *kiln.Program {
		return f.forTargets(target, source, options...)[0]
	}
	k, goKernels := kiln.Text("k.cu", storeV), kiln.File("testdata/bundle/kernels.go")
	f.says(second(kiln.Bundle()), "no program")
	f.says(second(kiln.Bundle(nil)), "nil")
	f.says(second(kiln.Bundle(compile("interp", goKernels))), "not the ir of interp")
	f.says(second(kiln.Bundle(compile(hopper, goKernels, kiln.EmitIR()))), "not the ir of cuda:sm_90")
	f.says(second(kiln.Bundle(compile(hopper, k, kiln.Define("V", 1)), compile(hopper, k, kiln.Define("V", 2)))), "unlike code of the kernel k")
	// What stands in a bundle's place is not taken for C++.
	pointer := "version https://git-lfs.github.com/spec/v1\n"
	for start, source := range map[string]kiln.Source{
		`""`: kiln.Binary("k", nil), `"version https`: kiln.Gathered(map[string]string{"k.kiln": pointer}, "k.kiln"), `"\x00ILN`: kiln.Binary("k", []byte("\x00ILN")),
	} {
		f.says(second(f.Compile(t.Context(), hopper, source)), "is not compiled code", "start with "+start)
	}
	t.Setenv("KILN_PTXAS", "off")
	f.is(second(f.Compile(t.Context(), hopper, goKernels, kiln.ForBundle())), kiln.ErrAbsent)
}

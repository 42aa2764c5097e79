package kiln_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/catalog"
	"github.com/kiln/kiln/internal/testenv"
)

// These tests give Kiln text that would be code, an option or a path, if it were ever more than text.

const (
	// oddName is that of a folder and of a file in it.
	oddName   = "-o @a $(b) `c` %s\"*\\\n#error d\n é\xe9 ??"
	oddFormat = "*/\"); e(\" \\ ??/\n#error f\n%%n \x00é %d"
)

// yard returns a compiler that caches and dumps, and fails the test if anything is written beside those folders.
func yard(t *testing.T) (*kiln.Compiler, string) {
	if runtime.GOOS != "linux" {
		t.Skip("the names are for Linux")
	}
	top := t.TempDir()
	dir := filepath.Join(top, "a", "b")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	compiler, err := kiln.NewCompiler(kiln.CompilerConfig{CacheDir: "cache", DumpDir: "dump"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		compiler.Close()
		_ = fs.WalkDir(os.DirFS(top), ".", func(path string, _ fs.DirEntry, _ error) error {
			if slices.Contains([]string{"a/b/cache", "a/b/dump", "a/b/src"}, path) {
				return fs.SkipDir
			} else if !slices.Contains([]string{".", "a", "a/b"}, path) {
				t.Errorf("%q was written", path)
			}
			return nil
		})
	})
	return compiler, filepath.Join(dir, "src", oddName)
}

func saveOdd(t *testing.T, dir, ending, text string) kiln.Source {
	path := filepath.Join(dir, oddName+ending)
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return kiln.File(path)
}

func TestGoNamesAndFormatsStayText(t *testing.T) {
	const moved = "/../../*/x\"??/y.go"
	text := goHeader + "func K(t gpu.Thread, x []int) {\n\tgpu.Printf(" + strconv.Quote(oddFormat) + ", len(x))\n\tx[0] = 1\n//line " + moved + ":7\n\tx[1] = 1\n}\n"
	t.Run("cpu", func(t *testing.T) {
		testenv.Tool(t, "gcc")
		compiler, dir := yard(t)
		var printed, traced bytes.Buffer
		trace := kiln.NewTrace(&traced)
		f := rig{TB: t}
		dev, err := kiln.Open(kiln.Named("cpu"), kiln.WithCompiler(compiler), kiln.WithOutput(&printed), kiln.WithTrace(trace))
		f.ok(err)
		module, err := dev.Compile(t.Context(), saveOdd(t, dir, ".go", text), kiln.Debug())
		f.ok(err)
		k, err := module.Kernel("K")
		f.ok(err)
		x, err := kiln.Alloc[int](dev, 1)
		f.ok(err)
		f.ok(k.Launch(oneThread, x))
		_, err = x.Download()
		if failure, ok := errors.AsType[*kiln.CheckError](err); !ok || failure.File != filepath.Clean(moved) || failure.Line != 7 {
			t.Errorf("got %v", err)
		}
		_ = dev.Close() // It may repeat the failure.
		if f.ok(trace.Close()); printed.String() != fmt.Sprintf(oddFormat, 1) || !json.Valid(traced.Bytes()) {
			t.Errorf("it prints %q, and traces %s", &printed, &traced)
		}
	})
	for target, variable := range map[string]string{"cuda:sm_90": "CUDA_HOME", "hip:gfx90a": "ROCM_PATH"} {
		t.Run(target, func(t *testing.T) {
			testenv.Dir(t, variable)
			compiler, dir := yard(t)
			program, err := compiler.Compile(t.Context(), target, saveOdd(t, dir, ".go", text), kiln.LineInfo(), kiln.ForBundle())
			if err != nil || len(program.Kernels()) != 1 {
				t.Fatal(err)
			}
		})
	}
}

func TestCUDANamesStayText(t *testing.T) {
	for target, variable := range map[string]string{"cuda:sm_90": "CUDA_HOME", "hip:gfx90a": "ROCM_PATH", "cpu": "CUDA_HOME"} {
		t.Run(target, func(t *testing.T) {
			testenv.Dir(t, variable)
			compiler, dir := yard(t)
			source := saveOdd(t, dir, ".cu", "#include \"h.h\"\ntemplate <int N> __global__ void k(int* x) { *x = N + H + sizeof _S; }\n")
			if err := os.WriteFile(filepath.Join(dir, "h.h"), []byte("#define H 1\n"), 0o600); err != nil {
				t.Fatal(err)
			}
			// Before C++17 there are trigraphs. A macro that starts with _ is on the command line.
			options := []kiln.Option{kiln.Standard("c++14"), kiln.LineInfo(), kiln.IncludeDir(dir), kiln.Define("_S", `"a -o ../x @y $(z)"`)}
			if program, err := compiler.Compile(t.Context(), target, source, append(options, kiln.Instantiate("k<1>"))...); err != nil || len(program.Kernels()) != 1 {
				t.Error(err)
			}
			_, err := compiler.Compile(t.Context(), target, source, append(options, kiln.Instantiate("k<1>; __global__ void more() {} auto* p = &k<1>"))...)
			if !strings.Contains(fmt.Sprint(err), "is not the name of a template instance") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestTargetsAreNoOptions(t *testing.T) {
	compiler, _ := yard(t)
	for _, family := range []string{"cuda:", "cuda:sm_90", "cuda:compute_80", "hip:", "hip:gfx90a", "hip:gfx90a:", "cpu:", "cpu:x86-64", "sycl:", "interp:"} {
		for _, more := range []string{" -o x", ",--version", "@x", "-v", "/../../../x", "\n.version 1"} {
			for _, source := range []kiln.Source{kiln.Text("k.go", goStore+"const V = 1"), kiln.Text("k.cu", "__global__ void k() {}")} {
				if _, err := compiler.Compile(t.Context(), family+more, source); err == nil || errors.As(err, new(*kiln.CompileError)) {
					t.Errorf("%q: got %v", family+more, err)
				}
			}
		}
	}
}

// The name and the recorded options of a piece reach ptxas, nvlink, the cache and the dump.
func TestPiecesLeadNowhere(t *testing.T) {
	testenv.Dir(t, "CUDA_HOME")
	compiler, dir := yard(t)
	outside := filepath.Join(dir, "..", "..", "out")
	fatbin, err := catalog.WriteFatbin([]catalog.Code{{
		Target: "cuda:compute_80", Format: driver.PTX, Bytes: []byte(".version 7.8\n.target sm_80\n.address_size 64\n.visible .entry k() { ret; }\n"),
		Options: []string{"--compile-only", "-o", outside, "--output-file=" + outside, "--options-file", outside, "@" + outside, "-O1"},
	}})
	if err != nil {
		t.Fatal(err)
	}
	// An archive's member is an object file.
	const sections, name = "\x00__nv_relfatbin\x00", "../../../" + oddName
	header := elf.Header64{Type: uint16(elf.ET_REL), Machine: uint16(elf.EM_X86_64), Shoff: 64, Shentsize: 64, Shnum: 2}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01")
	object, _ := binary.Append(nil, binary.LittleEndian, header)
	object, _ = binary.Append(object, binary.LittleEndian, []elf.Section64{
		{Off: 192, Size: uint64(len(sections))}, {Name: 1, Type: uint32(elf.SHT_PROGBITS), Off: 192 + uint64(len(sections)), Size: uint64(len(fatbin))},
	})
	member := slices.Concat([]byte(name), object, []byte(sections), fatbin)
	archive := fmt.Appendf(nil, "!<arch>\n#1/%-45d%-10d`\n%s", len(name), len(member), member)
	if program, err := compiler.Compile(t.Context(), "cuda:sm_90", kiln.Link(kiln.Binary(name, archive))); err != nil || len(program.Kernels()) != 1 {
		t.Error(err)
	}
}

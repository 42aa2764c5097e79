package kiln_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"
	"unicode/utf16"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/testenv"
)

// These tests, and those of cache_test.go, run the real NVRTC and need no device.

// TestMain lets the test binary stand for the kiln command as a worker.
func TestMain(m *testing.M) {
	if !slices.Equal(os.Args[1:], []string{"worker"}) {
		os.Exit(m.Run())
	}
	if err := kiln.ServeWorker(os.Stdin, os.Stdout); err != nil {
		os.Exit(1)
	}
}

const (
	hopper = "cuda:sm_90"
	// storeV is a kernel whose code shows the value of the macro V.
	storeV = "\n__global__ void k(int* y) { *y = V; }\n"
)

// forge is a Compiler under test. It borrows the checks of a rig, which has no device here.
type forge struct {
	rig
	*kiln.Compiler
}

func newForge(t *testing.T, config kiln.CompilerConfig) *forge {
	t.Helper()
	testenv.Dir(t, "CUDA_HOME")
	f := &forge{rig: rig{TB: t}}
	var err error
	f.Compiler, err = kiln.NewCompiler(config)
	f.ok(err)
	t.Cleanup(func() { f.ok(f.Close()) })
	return f
}

func uncached(t *testing.T) *forge { return newForge(t, kiln.CompilerConfig{CacheDir: kiln.CacheOff}) }

func (f *forge) try(source kiln.Source, options ...kiln.Option) (*kiln.Program, error) {
	return f.Compile(f.Context(), hopper, source, append(options, kiln.EmitPTX())...)
}

func (f *forge) ptx(source kiln.Source, options ...kiln.Option) []byte {
	f.Helper()
	program, err := f.try(source, options...)
	f.ok(err)
	return program.Code()
}

// stores checks the value that a source with storeV was compiled with.
func (f *forge) stores(want int, source kiln.Source, options ...kiln.Option) {
	f.Helper()
	if code := f.ptx(source, options...); !regexp.MustCompile(fmt.Sprintf(`, %d;`, want)).Match(code) {
		f.Errorf("%d is not stored by:\n%s", want, code)
	}
}

func (f *forge) refusal(source kiln.Source, options ...kiln.Option) *kiln.CompileError {
	f.Helper()
	_, err := f.try(source, options...)
	failure, ok := errors.AsType[*kiln.CompileError](err)
	if !ok {
		f.Fatalf("got error %v, want a CompileError", err)
	}
	return failure
}

// save writes files, given as a path and then its text.
func (f *forge) save(pairs ...string) {
	f.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		f.ok(os.MkdirAll(filepath.Dir(pair[0]), 0o700))
		f.ok(os.WriteFile(pair[0], []byte(pair[1]), 0o600))
	}
}

func (f *forge) link(target, name string) {
	f.Helper()
	if runtime.GOOS == "windows" {
		f.Skip(`Windows resolves ".." by spelling`)
	}
	_ = os.Remove(name)
	f.ok(os.Symlink(target, name))
}

func valued(value int) kiln.Source {
	return kiln.Text("k.cu", fmt.Sprint("#define V ", value, storeV))
}

const againVariable = "KILN_TEST_AGAIN"

// again returns a command that runs the test in a new process, where againVariable has the given value.
func again(t *testing.T, value string, env ...string) *exec.Cmd {
	testenv.Dir(t, "CUDA_HOME")
	self, _ := os.Executable()
	cmd := exec.CommandContext(t.Context(), self, "-test.run=^"+t.Name()+"$")
	cmd.Env = slices.Concat(os.Environ(), env, []string{againVariable + "=" + value})
	return cmd
}

func succeeds(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	return string(output)
}

func inUTF16(order binary.ByteOrder, text string) string {
	data, _ := binary.Append(nil, order, utf16.Encode([]rune(text)))
	return string(data)
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const (
		bom    = "\ufeff"
		source = "#include \"é.h\"\n// π\n#define V \\\n (BASE + __LINE__ + sizeof(R\"(\n)\"))" + storeV
		header = "#pragma once\n#define BASE \\\n 1000 // µ\n"
	)
	f := uncached(t)
	t.Chdir(t.TempDir())
	f.save("k.cu", source, "é.h", header)
	want := f.ptx(kiln.File("k.cu"))
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for name, encode := range map[string]func(string) string{
		"BOM":          func(s string) string { return bom + s },
		"CRLF":         crlf,
		"CR":           strings.NewReplacer("\n", "\r").Replace,
		"UTF-16LE":     func(s string) string { return inUTF16(binary.LittleEndian, bom+crlf(s)) },
		"UTF-16BE":     func(s string) string { return inUTF16(binary.BigEndian, bom+s) },
		"Latin-1":      strings.NewReplacer("µ", "\xb5").Replace,
		"no last line": func(s string) string { return strings.TrimSuffix(s, "\n") },
	} {
		f.save(name+"/k.cu", encode(source), name+"/é.h", encode(header))
		if got := f.ptx(kiln.File(name + "/k.cu")); !bytes.Equal(got, want) {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
		}
		if program, err := f.try(kiln.Text("k.ptx", encode(string(want)))); err != nil || len(program.Kernels()) != 1 {
			t.Errorf("%s as PTX: %v", name, err)
		}
	}
}

func TestFloatOptionsInCUDA(t *testing.T) {
	f, source := uncached(t), kiln.Text("k.cu", "__global__ void k(float* y) { y[0] = y[1]*V + y[2]; }")
	for want, options := range map[string][]kiln.Option{
		"fma.rn.f32":     {kiln.Define("V", float32(3))},
		"fma.rn.f64":     {kiln.Define("V", 3.0)},
		"mul.rn.f32":     {kiln.Define("V", float32(3)), kiln.NoFusion()},
		"mul.rn.ftz.f32": {kiln.Define("V", float32(3)), kiln.NoFusion(), kiln.FastMath()},
	} {
		if code := f.ptx(source, options...); !bytes.Contains(code, []byte(want)) {
			t.Errorf("%s is not in:\n%s", want, code)
		}
	}
}

func TestUnusableSources(t *testing.T) {
	f := uncached(t)
	files := fstest.MapFS{
		"k.cu": {Data: []byte("#include \"nul.h\"" + storeV)}, "nul.h": {Data: []byte("#define V 1\n\x00")}, `a"b.cu`: {},
	}
	for want, source := range map[string]kiln.Source{
		"k.cu:3: NUL character":  kiln.Text("k.cu", storeV+"\x00 lost"),
		"nul.h:2: NUL character": kiln.Files(files, "k.cu"),
		"no byte order mark":     kiln.Text("k.cu", inUTF16(binary.LittleEndian, storeV)),
		"empty.cu: no kernel":    kiln.Text("empty.cu", ""),
		"instances named":        kiln.Text("k.cu", "template <class T> __global__ void k(T) {}"),
		"is not a regular file":  kiln.Files(fstest.MapFS{"pipe.cu": {Mode: fs.ModeNamedPipe}}, "pipe.cu"),
		"not a path inside":      kiln.Files(files, "../k.cu"),
		"no way to spell":        kiln.Files(files, "k.cu", `a"b.cu`),
		"needs a file system":    kiln.Files(nil, "k.cu"),
		"needs a function":       kiln.Keyed("key", nil),
		"must come from":         {},
	} {
		f.says(second(f.try(source)), want)
	}
	f.is(second(f.try(kiln.File("absent.cu"))), fs.ErrNotExist)
	f.is(second(f.try(kiln.Files(files, "k.cu", "absent.cu"))), fs.ErrNotExist)
	for target, want := range map[string]string{"": "unknown kind", "cuda": "not an architecture", "gpu:sm_90": "unknown kind", "sm_90": "cuda:sm_90"} {
		f.says(second(f.Compile(t.Context(), target, valued(1))), want)
	}

	huge := filepath.Join(t.TempDir(), "huge.cu")
	f.save(huge, "")
	f.ok(os.Truncate(huge, 256<<20+1))
	f.says(second(f.try(kiln.File(huge))), "limit of 256 MiB")
}

func TestWhereIncludesAreSought(t *testing.T) {
	f := uncached(t)
	t.Chdir(t.TempDir())
	f.save("v.h", "#define V 1001", "my lïb/v.h", "#define V 1002")
	text := kiln.Text("./k.cu", `#include "v.h"`+storeV)
	f.says(f.refusal(text), `"v.h"`)
	f.stores(1001, text, kiln.IncludeDir("."))
	f.stores(1002, text, kiln.Flags("-I", "my lïb"), kiln.IncludeDir("."))
	f.stores(1002, text, kiln.Flags("-Xcompiler", "-I.", "-Imy lïb"))
	t.Chdir("my lïb")
	f.stores(1002, text, kiln.IncludeDir("."))

	files := fstest.MapFS{
		"a/first.cu": {Data: []byte("#include <v.h>\n#include \"../w.h\"")}, "b/second.cu": {Data: []byte("#define V (A + B)" + storeV)},
		"inc/v.h": {Data: []byte("#define A 1000")}, "w.h": {Data: []byte("#define B 3")},
	}
	f.stores(1003, kiln.Files(files, "a/first.cu", "./b/second.cu"), kiln.IncludeDir("./inc/"))
}

// The values are those that GCC gives.
func TestParentOfASymbolicLink(t *testing.T) {
	f := newForge(t, kiln.CompilerConfig{CacheDir: t.TempDir()})
	t.Chdir(t.TempDir())
	for i, dir := range []string{"one", "two"} {
		f.save(dir+"/inc/a.h", "#pragma once\n#include \"../c.h\"\nstruct Once {};",
			dir+"/c.h", "#pragma once\n#include \"inc/a.h\"\n#include \"v.h\"",
			dir+"/v.h", fmt.Sprint("#define V ", 1001+i), dir+"/k.cu", `#include "v.h"`+storeV)
	}
	f.save("src/k.cu", `#include "link/a.h"`+storeV, "src/c.h", "#define V 1003", "src/v.h", "#define V 1004")
	f.link("../one/inc", "src/link")
	f.stores(1001, kiln.File("src/k.cu"))
	f.link("../two/inc", "src/link")
	f.stores(1002, kiln.File("src/k.cu"))

	t.Chdir("src/link")
	f.stores(1002, kiln.File("../k.cu"))
	f.stores(1002, kiln.Text("k.cu", "#include <v.h>"+storeV), kiln.IncludeDir(".."))
}

type colour int

func (colour) String() string { return "green" }

func TestOptions(t *testing.T) {
	f := uncached(t)
	source := kiln.Text("k.cu", storeV)
	f.stores(1001, source, kiln.Define("V", colour(1001)), kiln.Option{})
	f.stores(1002, source, kiln.Define("V", "(ON ? 1000 - LESS : 0)"), kiln.Define("ON", true), kiln.Define("LESS", -2))
	f.stores(202002, source, kiln.Define("V", "__cplusplus"), kiln.Standard("c++20"))
	f.says(second(f.try(source, kiln.Define("V", "1\n#include <x>"))), "one line")

	const template = "template <int N> __global__ void k(float* out) { int idle; *out /= N; }"
	program, err := f.Compile(t.Context(), hopper, kiln.Text("k.cu", template), kiln.Instantiate("k<3>"), kiln.ParamNames())
	f.ok(err)
	if got := fmt.Sprint(program.Format(), program.Kernels()); got != "cubin[k<3>(float* out)]" || !strings.Contains(program.Warnings(), `"idle"`) {
		t.Errorf("got %s, with warnings %q", got, program.Warnings())
	}
	same, err := f.Compile(t.Context(), hopper, kiln.Binary("k.cubin", program.Code()))
	if f.ok(err); !bytes.Equal(same.Code(), program.Code()) {
		t.Error("a cubin is not taken as it is")
	}
}

func TestFailedSourceIsSaved(t *testing.T) {
	const text = "\n__global__ void k() { oops; }"
	dir := t.TempDir()
	f := newForge(t, kiln.CompilerConfig{CacheDir: dir})
	for _, source := range []kiln.Source{kiln.Text("../k.cu", text), kiln.Keyed("bad", func() (string, error) { return text, nil })} {
		failure := f.refusal(source, kiln.Define("N", 4))
		saved, err := os.ReadFile(failure.SavedSource)
		if err != nil || string(saved) != text || !strings.HasPrefix(failure.SavedSource, dir) {
			t.Errorf("%s holds %q: %v", failure.SavedSource, saved, err)
		}
		if f.says(failure, ".cu:2: ", `"oops"`, failure.SavedSource); !slices.Contains(failure.Options, "--define-macro=N=4") {
			t.Errorf("the options are %q", failure.Options)
		}
	}
	path := filepath.Join(t.TempDir(), "k.cu")
	f.save(path, text)
	if failure := f.refusal(kiln.File(path)); failure.SavedSource != "" || failure.File != filepath.ToSlash(path) {
		t.Errorf("a file's error is %+v", failure)
	}
}

// doubling takes NVRTC minutes, in which it looks for no cancellation.
func doubling() kiln.Source {
	text := "#define A0 x\n"
	for i := range 17 {
		text += fmt.Sprintf("#define A%d A%d + A%[2]d\n", i+1, i)
	}
	return kiln.Text("doubling.cu", text+"__global__ void k(float* y, float x) { *y = A17; }")
}

// The compile outlives the call, so it gets a process of its own.
func TestEndlessCompileReturns(t *testing.T) {
	if os.Getenv(againVariable) == "" {
		succeeds(t, again(t, "child", "KILN_LOG="))
		return
	}
	warnings, log := io.Pipe()
	slog.SetDefault(slog.New(slog.NewTextHandler(log, nil)))
	f := uncached(t)
	f.stores(1001, valued(1001))
	ctx, cancel := context.WithCancel(t.Context())
	defer time.AfterFunc(200*time.Millisecond, cancel).Stop()
	f.is(second(f.Compile(ctx, hopper, doubling())), context.Canceled)
	f.stores(1001, valued(1001))

	limited := newForge(t, kiln.CompilerConfig{CacheDir: kiln.CacheOff, Timeout: 100 * time.Millisecond})
	limited.says(second(limited.try(doubling())), "doubling.cu", "time limit of 100ms")

	defer time.AfterFunc(30*time.Second, func() { log.Close() }).Stop()
	if line, _ := bufio.NewReader(warnings).ReadString('\n'); !strings.Contains(line, "KILN_WORKER") {
		t.Errorf("the warning is %q", line)
	}
}

func TestWorkers(t *testing.T) {
	self, _ := os.Executable()
	t.Chdir(filepath.Dir(self))
	config := kiln.CompilerConfig{CacheDir: t.TempDir(), Worker: "./" + filepath.Base(self), Timeout: 3 * time.Second}
	f := newForge(t, config)
	t.Chdir(t.TempDir())

	err := second(f.try(doubling()))
	f.is(err, context.DeadlineExceeded)
	f.says(err, "time limit of 3s")

	// In the process that ran the endless compile, these would wait for it.
	files := fstest.MapFS{"k.cu": {Data: []byte(`#include "v.h"` + storeV)}}
	for _, value := range []int{1001, 1002} {
		files["v.h"] = &fstest.MapFile{Data: fmt.Append(nil, "#define V ", value)}
		f.stores(value, kiln.Files(files, "k.cu"))
	}
	if failure := f.refusal(kiln.Text("k.cu", storeV)); failure.Line != 2 || failure.SavedSource == "" {
		t.Errorf("got %+v", failure)
	}
}

func TestOpenRefusesBadNames(t *testing.T) {
	r := &rig{TB: t}
	for name, want := range map[string]string{"cuda:x": "bad device", "cuda:-1": "bad device", "cuda:": "bad device", "abacus": "unknown kind"} {
		r.says(second(kiln.Open(kiln.Named(name))), want)
		t.Setenv("KILN_DEVICE", name)
		r.says(second(kiln.Open()), want)
	}
}

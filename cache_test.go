package kiln_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/kiln/kiln"
)

// counted is a Keyed source that stores a value, and counts its compiles.
func counted(value int, calls *int) kiln.Source {
	return kiln.Keyed(fmt.Sprint("test ", value), func() (string, error) {
		*calls++
		return fmt.Sprint("#define V ", value, storeV), nil
	})
}

// reader returns a compiler that has nothing but what is in a folder.
func reader(t *testing.T, dir string) *forge {
	return newForge(t, kiln.CompilerConfig{CacheDir: dir, NeverCompile: true})
}

func TestKeyedHitSkipsGenerate(t *testing.T) {
	config, calls := kiln.CompilerConfig{CacheDir: t.TempDir()}, 0
	f := newForge(t, config)
	for _, each := range []*forge{f, f, newForge(t, config)} {
		each.stores(1001, counted(1001, &calls))
	}
	if calls != 1 {
		t.Errorf("%d compiles for one key", calls)
	}
	f.stores(1002, counted(1002, &calls))
	f.stores(1001, counted(1001, &calls), kiln.FastMath())
	f.ok(f.ClearCache())
	f.stores(1001, counted(1001, &calls))
	if calls != 4 {
		t.Errorf("%d compiles, want one more each for a new key, a new option and a cleared cache", calls)
	}
}

func TestGenerateFails(t *testing.T) {
	f, cause := newForge(t, kiln.CompilerConfig{CacheDir: t.TempDir()}), errors.New("no template")
	try := func(generate func() (string, error)) error { return second(f.try(kiln.Keyed("test 1001", generate))) }
	f.is(try(func() (string, error) { return storeV, cause }), cause)
	f.says(try(func() (string, error) { panic("out of ideas") }), `"test 1001"`, "panic: out of ideas", "cache_test.go")
	f.says(try(func() (string, error) { runtime.Goexit(); return "", nil }), "ended its goroutine")
	f.says(try(func() (string, error) { return "\x00", nil }), "NUL")
	f.stores(1001, counted(1001, new(int)))
}

func TestChangedHeadersAreAMiss(t *testing.T) {
	folders := []string{"plain"}
	if runtime.GOOS == "linux" {
		folders = append(folders, "Latin-1 \xe9")
	}
	for _, folder := range folders {
		dir := t.TempDir()
		f := newForge(t, kiln.CompilerConfig{CacheDir: dir})
		t.Chdir(t.TempDir())
		f.save(folder+"/k.cu", "#define A \"a.h\"\n#include A"+storeV, "inc/a.h", "#include <v.h>", "inc/v.h", "#define V 1001")
		source, include := kiln.File(folder+"/k.cu"), kiln.Flags("-Ifirst", "-Iinc")
		changes := func(want int, path, text string) {
			t.Helper()
			f.save(path, text)
			f.ok(os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
			f.is(second(reader(t, dir).try(source, include)), kiln.ErrNotCached)
			f.stores(want, source, include)
			reader(t, dir).stores(want, source, include)
		}
		changes(1002, "inc/v.h", "#define V 1002")
		changes(1003, "inc/v.h", "#define V 1003") // It has the same size and time.
		changes(1004, "first/v.h", "#define V 1004")
		changes(1005, folder+"/a.h", "#define V 1005")
		if info, err := f.Cache(); err != nil || info.Entries != 1 {
			t.Errorf("the cache is %+v, %v; want each entry to replace the last", info, err)
		}
	}
}

func TestFileSystemsThatDifferInAHeader(t *testing.T) {
	with := func(value int) kiln.Source {
		return kiln.Files(fstest.MapFS{
			"k.cu":   {Data: []byte("#include \"v.h\"\n#if 0\n#include \"binary\"\n#endif" + storeV)},
			"v.h":    {Data: fmt.Append(nil, "#define V ", value)},
			"binary": {Data: []byte{0}},
		}, "k.cu")
	}
	dir := t.TempDir()
	for _, f := range []*forge{newForge(t, kiln.CompilerConfig{CacheDir: dir}), reader(t, dir)} {
		for _, value := range []int{1001, 1002, 1001} {
			f.stores(value, with(value))
		}
	}
}

func TestSixteenProcessesCompileOnce(t *testing.T) {
	if dir := os.Getenv(againVariable); dir != "" {
		calls := 0
		newForge(t, kiln.CompilerConfig{CacheDir: dir}).stores(1001, counted(1001, &calls))
		fmt.Print(strings.Repeat("compiled\n", calls))
		return
	}
	dir := filepath.Join(t.TempDir(), "cold", "cache")
	outputs := make([]string, 16)
	var processes sync.WaitGroup
	for i := range outputs {
		cmd := again(t, dir)
		processes.Go(func() { outputs[i] = succeeds(t, cmd) })
	}
	processes.Wait()
	if all := strings.Join(outputs, ""); strings.Count(all, "compiled") != 1 || strings.Contains(all, "WARN") {
		t.Errorf("want one compile and no warning:\n%s", all)
	}
	if files, _ := filepath.Glob(filepath.Join(dir, "*", "*", "*")); len(files) != 1 {
		t.Errorf("the cache has %q", files)
	}
}

func TestNeverCompileNeedsNoNVRTC(t *testing.T) {
	const text = `#include <cuda_fp16.h>
		template <class T, int N> __global__ void k(T* y) { int idle; }
		extern "C" __global__ void c(__half h) {}`
	source, instance := kiln.Text("k.cu", text), kiln.Instantiate("k<float,2+2>")
	if os.Getenv(againVariable) == "" {
		dir := t.TempDir()
		newForge(t, kiln.CompilerConfig{CacheDir: dir}).ptx(source, instance)
		succeeds(t, again(t, "child", "KILN_NVRTC=off", "KILN_CACHE="+dir))
		return
	}
	f := newForge(t, kiln.CompilerConfig{})
	f.is(second(f.try(source, instance)), kiln.ErrAbsent)

	t.Setenv("KILN_NEVER_COMPILE", "1")
	f = newForge(t, kiln.CompilerConfig{})
	program, err := f.try(source, instance)
	f.ok(err)
	if got := slices.Sorted(slices.Values(program.Kernels())); !slices.Equal(got, []string{"c(__half)", "k<float, 4>(float*)"}) {
		t.Errorf("the kernels are %q", got)
	}
	if !strings.Contains(program.Warnings(), `"idle"`) {
		t.Errorf("the warnings are %q", program.Warnings())
	}
	f.is(second(f.Compile(t.Context(), "cuda:sm_80", source, instance, kiln.EmitPTX())), kiln.ErrNotCached)
	f.is(second(f.try(source)), kiln.ErrNotCached)
}

func TestPreload(t *testing.T) {
	dir := t.TempDir()
	warm := newForge(t, kiln.CompilerConfig{CacheDir: dir})
	warm.ptx(valued(1001))
	warm.ptx(valued(1002))
	f := reader(t, dir)
	for _, want := range []int{2, 0} {
		if count, err := f.Preload(t.Context()); count != want || err != nil {
			t.Errorf("preloaded %d, want %d: %v", count, want, err)
		}
	}
	f.ok(os.RemoveAll(dir))
	f.stores(1001, valued(1001))
	f.stores(1002, valued(1002))
}

func TestUnusableHomeWarnsOnce(t *testing.T) {
	if os.Getenv(againVariable) != "" {
		f, calls := newForge(t, kiln.CompilerConfig{}), 0
		for _, value := range []int{1001, 1002, 1001} {
			f.stores(value, counted(value, &calls))
		}
		if f.says(f.refusal(kiln.Text("k.cu", storeV)), `"V"`); calls != 2 {
			t.Errorf("%d compiles of two keys", calls)
		}
		return
	}
	homes := map[string]string{"unset": "", "a file": os.Args[0]}
	if runtime.GOOS == "linux" {
		homes["read-only"] = "/proc/self" // Even for root.
	}
	for name, home := range homes {
		cmd := again(t, "child", "HOME="+home, "LocalAppData="+home, "XDG_CACHE_HOME=", "KILN_CACHE=", "KILN_LOG=")
		cmd.Dir = t.TempDir()
		if output := succeeds(t, cmd); strings.Count(output, "WARN") != 1 || !strings.Contains(output, "KILN_CACHE") {
			t.Errorf("%s: want one warning:\n%s", name, output)
		}
		if left, _ := os.ReadDir(cmd.Dir); len(left) > 0 {
			t.Errorf("%s: the working directory has %v", name, left)
		}
	}
}

func TestCacheSettings(t *testing.T) {
	r, dir := &rig{TB: t}, t.TempDir()
	t.Chdir(dir)
	t.Setenv("KILN_CACHE", "relative")
	t.Setenv("KILN_CACHE_LIMIT", "500MB")
	for config, want := range map[kiln.CompilerConfig]kiln.CacheInfo{
		{}:                                 {Dir: filepath.Join(dir, "relative"), Limit: 500e6},
		{CacheDir: "own", DiskLimit: 4096}: {Dir: filepath.Join(dir, "own"), Limit: 4096},
		{CacheDir: kiln.CacheOff}:          {},
	} {
		t.Chdir(dir)
		compiler, err := kiln.NewCompiler(config)
		r.ok(err)
		t.Chdir(t.TempDir())
		if got, err := compiler.Cache(); got != want || err != nil {
			t.Errorf("%+v: got %+v, %v", config, got, err)
		}
	}
	r.says(second(kiln.NewCompiler(kiln.CompilerConfig{Timeout: -1})), "negative")
	for _, variable := range []string{"KILN_CACHE_LIMIT", "KILN_CACHE_SHARED", "KILN_NEVER_COMPILE"} {
		t.Setenv(variable, "lots")
		r.says(second(kiln.NewCompiler(kiln.CompilerConfig{})), variable, `"lots"`)
	}
}

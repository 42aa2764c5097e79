//go:build linux

package cc

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/testenv"
)

func find(t testing.TB, language Language) *Tool {
	t.Helper()
	testenv.Afresh(t)
	tool, err := Find(language)
	if errors.Is(err, driver.ErrAbsent) {
		testenv.Missing(t, "%v", err)
	} else if err != nil {
		t.Fatal(err)
	}
	return tool
}

func script(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+text+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q: %v", part, err)
		}
	}
}

func TestObjectsLinkIntoALibrary(t *testing.T) {
	for _, language := range []Language{C, CXX} {
		tool := find(t, language)
		build := func(r Request) []byte {
			code, log, err := tool.Build(t.Context(), &r)
			if err != nil || log != "" {
				t.Fatal(err, log)
			}
			return code
		}
		first := build(Request{Source: "#include <sub/a.h>", Files: map[string]string{"sub/a.h": "int first = 1;"}, Format: driver.Object})
		both := build(Request{Source: "#include <math.h>\ndouble (*second)(double) = erf;", Objects: [][]byte{first}, Format: driver.Object})
		file, err := elf.NewFile(bytes.NewReader(build(Request{Objects: [][]byte{both}, Format: driver.Shared})))
		if err != nil {
			t.Fatal(err)
		}
		symbols, _ := file.DynamicSymbols()
		for _, name := range []string{"first", "second"} {
			if !slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == name }) {
				t.Errorf("the library lacks %s", name)
			}
		}
		if needed, _ := file.ImportedLibraries(); !slices.Contains(needed, "libm.so.6") {
			t.Errorf("the library needs %q, and not libm", needed)
		}
	}
}

func TestBadCodeIsRejectedWithTheLog(t *testing.T) {
	for source, want := range map[string]string{"int x = nothing;": "nothing", "int absent(void); int f(void) { return absent(); }": "absent"} {
		_, log, err := find(t, C).Build(t.Context(), &Request{Source: source, Format: driver.Shared})
		if !errors.Is(err, ErrRejected) || !strings.Contains(log, want) {
			t.Errorf("%s: %v\n%s", source, err, log)
		}
	}
	_, _, err := find(t, C).Build(t.Context(), &Request{Files: map[string]string{"../x.h": ""}, Format: driver.Object})
	wantError(t, err, "outside")
}

func TestMissingAndBrokenCompilersAreNamed(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("CC", "no-such-cc -O1")
	_, err := Find(C)
	wantError(t, err, "CC=", "no-such-cc")

	for i, text := range []string{"echo no licence; exit 1", "exit 0"} {
		t.Setenv("CC", script(t, filepath.Join(dir, fmt.Sprint("broken", i)), text))
		_, _, err := find(t, C).Build(t.Context(), &Request{Source: "int x;", Format: driver.Shared})
		wantError(t, err, "does not work", "broken", []string{"no licence", "no output"}[i])
	}

	t.Setenv("CC", "")
	t.Setenv("PATH", dir)
	if _, err = Find(C); !errors.Is(err, driver.ErrAbsent) {
		t.Errorf("with nothing on PATH: %v", err)
	}
	wantError(t, err, "install gcc or clang")
}

func TestIdentityFollowsTheCompiler(t *testing.T) {
	links, bin := t.TempDir(), t.TempDir()
	compiler := filepath.Join(bin, "gcc")
	if err := os.Symlink(script(t, filepath.Join(bin, "ccache"), ""), filepath.Join(links, "gcc")); err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for _, version := range []string{"# 12", "# 13"} {
		script(t, compiler, version)
		if err := os.Chtimes(compiler, time.Time{}, time.Unix(1e9, 0)); err != nil {
			t.Fatal(err)
		}
		for _, s := range []search{
			{C, compiler, bin, "x86-64"}, {C, compiler, bin, "x86-64-v2"}, {C, compiler + " -m64", bin, "x86-64"},
			{C, bin + "/ccache " + compiler, bin, "x86-64"}, {C, links + "/gcc", links + ":" + bin, "x86-64"},
		} {
			tool, err := s.run()
			if err != nil {
				t.Fatal(err)
			}
			if again, _ := s.run(); seen[tool.Identity] || again.Identity != tool.Identity {
				t.Errorf("%v, version %s: the identity is another's, or does not repeat", s, version)
			}
			seen[tool.Identity] = true
		}
	}
}

func TestCommandsMayHaveWordsAndSpaces(t *testing.T) {
	underlying := find(t, C)
	t.Chdir(t.TempDir())
	path := script(t, "./my wrapper", `exec `+strings.Join(underlying.command, " ")+` "$@" -DB=1`)
	for named, source := range map[string]string{path: "int x = B;", `"` + path + `"  '-DA=1 + 1'`: "int x = A + B;"} {
		t.Setenv("CC", named)
		tool := find(t, C)
		if _, log, err := tool.Build(t.Context(), &Request{Source: source, Format: driver.Shared}); err != nil {
			t.Errorf("%s: %v\n%s", named, err, log)
		}
		if tool.Clang() != underlying.Clang() {
			t.Errorf("%s: Clang is %t", named, tool.Clang())
		}
	}
}

func TestTheEnvironmentDoesNotReachTheCompiler(t *testing.T) {
	dir := t.TempDir()
	script(t, filepath.Join(dir, "stray.h"), "")
	t.Chdir(dir)
	for _, name := range []string{"CPATH", "C_INCLUDE_PATH"} {
		t.Setenv(name, dir)
	}
	t.Setenv("PATH", os.Getenv("PATH")+":"+dir) // For a new search.
	const source = "#if __has_include(\"stray.h\")\n#error found\n#endif"
	if _, log, err := find(t, C).Build(t.Context(), &Request{Source: source, Format: driver.Object}); err != nil {
		t.Error(err, log)
	}
}

func TestAnyTemporaryFolderGivesTheSameCode(t *testing.T) {
	odd := filepath.Join(t.TempDir(), "a b,é=$x")
	if err := os.Mkdir(odd, 0o700); err != nil {
		t.Fatal(err)
	}
	var first []byte
	for _, dir := range []string{odd, filepath.Join(odd, "missing"), "/proc"} {
		t.Setenv("TMPDIR", dir)
		code, log, err := find(t, C).Build(t.Context(), &Request{Source: "const char *x = __FILE__;", Format: driver.Shared})
		if first == nil {
			first = code
		}
		if err != nil || !bytes.Equal(code, first) {
			t.Errorf("%s: an error, or other code: %v\n%s", dir, err, log)
		}
	}
	if left, _ := os.ReadDir(odd); len(left) > 0 {
		t.Errorf("%s is left behind", left[0].Name())
	}
}

func TestCancellingEndsTheCompilersChildren(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("CC", script(t, filepath.Join(dir, "slow-gcc"), fmt.Sprintf("sleep 60 & echo $! >%[1]s/new; mv %[1]s/new %[1]s/pid; wait", dir)))
	ctx, cancel := context.WithCancel(t.Context())
	var pid []byte
	go func() {
		for ; pid == nil; time.Sleep(time.Millisecond) {
			pid, _ = os.ReadFile(filepath.Join(dir, "pid"))
		}
		cancel()
	}()
	if _, _, err := find(t, C).Build(ctx, &Request{Format: driver.Object}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(time.Millisecond) {
		stat, err := os.ReadFile("/proc/" + strings.TrimSpace(string(pid)) + "/stat")
		if err != nil || bytes.Contains(stat, []byte(") Z ")) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal("the child still runs")
		}
	}
}

func TestLevels(t *testing.T) {
	macros := map[string]string{
		"x86-64": "__SSE2__ && !__SSE3__", "x86-64-v2": "__SSE4_2__ && !__AVX__", "x86-64-v3": "__AVX2__ && __FMA__ && !__AVX512F__",
		"x86-64-v4": "__AVX512VL__ && __BMI2__", "armv8-a": "__ARM_NEON",
	}
	have := runnable()
	for i, level := range have {
		t.Setenv("KILN_CPU", level)
		code, log, err := find(t, C).Build(t.Context(), &Request{Source: "#if !(" + macros[level] + ")\n#error\n#endif", Flags: []string{"-O2"}, Format: driver.Shared})
		if err != nil {
			t.Fatal(level, err, log)
		}
		for j, device := range have {
			if err := CheckLevel(code, device); (err == nil) != (j >= i) {
				t.Errorf("%s on %s: %v", level, device, err)
			}
		}
	}
	wantError(t, CheckLevel([]byte(mark("x86-64")), "armv8-a"), "cpu:x86-64", "cpu:armv8-a")
	t.Setenv("KILN_CPU", "pentium")
	_, err := Level("")
	wantError(t, err, "KILN_CPU", have[0])
	_, err = Level("native")
	wantError(t, err, "native", "x86-64-v3", "armv8-a")
}

func BenchmarkFind(b *testing.B) {
	for b.Loop() {
		found.Clear()
		find(b, C)
	}
}

func BenchmarkBuild(b *testing.B) {
	for b.Loop() {
		if _, log, err := find(b, C).Build(b.Context(), &Request{Source: "int f(int x) { return x + 1; }", Flags: []string{"-O2"}, Format: driver.Shared}); err != nil {
			b.Fatal(err, log)
		}
	}
}

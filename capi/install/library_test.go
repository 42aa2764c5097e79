package main

import (
	"cmp"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/capi/internal/captest"
	"github.com/kiln/kiln/internal/fakecuda"
	"github.com/kiln/kiln/internal/testenv"
)

func TestMain(m *testing.M) { captest.Main(m) }

func finishes(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if out := captest.Run(t, cmd); out != "done\n" {
		t.Errorf("the program printed\n%s", out)
	}
}

func TestEveryFunction(t *testing.T) {
	program := captest.Build(t, "gcc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "testdata/api.c")
	finishes(t, captest.Command(t, []string{"OMPI_COMM_WORLD_LOCAL_RANK=3", "SLURM_LOCALID=0"}, program))
}

func TestInAHostWithHabitsOfItsOwn(t *testing.T) {
	program := captest.Build(t, "gcc", "-O1", "-fopenmp", "testdata/host.c", "-lm")
	late := "LATE_DEVICE=" + cmp.Or(os.Getenv("KILN_TEST_DEVICE"), "cpu")
	finishes(t, captest.Command(t, []string{"KILN_DEVICE=abacus", late, "MPI_LOCALNRANKS=4096", "GOGC=5", "OMP_WAIT_POLICY=passive"},
		"env", "-u", "OMP_NUM_THREADS", "-u", "GOMAXPROCS", program))
}

// Its compiler notes the signals that it was started with.
func TestInAHostThatHoldsSignals(t *testing.T) {
	program, dir := captest.Build(t, "gcc", "testdata/holder.c"), t.TempDir()
	compiler, masks := filepath.Join(dir, "cc"), filepath.Join(dir, "masks")
	captest.Run(t, exec.Command("gcc", "testdata/masked.c", `-DMASKS="`+masks+`"`, "-o", compiler))
	finishes(t, captest.Command(t, []string{"KILN_DEVICE=cpu", "KILN_TEST_RECALL=", "CC=" + compiler}, program))
	noted, err := os.ReadFile(masks)
	if got := slices.Compact(strings.Fields(string(noted))); err != nil || !slices.Equal(got, []string{"SIGTERM=0,SIGCHLD=1"}) {
		t.Errorf("the compilers had %q blocked, and not what the host has (%v)", got, err)
	}
}

func TestLoadedLate(t *testing.T) {
	prefix, program, temporary := captest.Prefix(t), filepath.Join(t.TempDir(), "guest"), t.TempDir()
	captest.Run(t, exec.Command("gcc", "-I", filepath.Join(prefix, "include"), "testdata/guest.c", "-o", program, "-ldl", "-lm"))
	finishes(t, captest.Command(t, []string{"KILN_DEVICE=abacus", "KILN_LOG=off", "KILN_TEST_RECALL=", "TMPDIR=" + temporary}, program, filepath.Join(prefix, "lib/libkiln.so")))
	if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
		t.Errorf("the program has left %v (%v)", left, err)
	}
}

func TestAnotherLibrarysWorkIsOrdered(t *testing.T) {
	program := captest.Build(t, "gcc", "testdata/foreign.c", "-ldl")
	fakecuda.Install(t)
	finishes(t, captest.Command(t, nil, program))
}

func TestABundleNeedsNoCompiler(t *testing.T) {
	program, path := captest.Build(t, "gcc", "testdata/rank.c"), filepath.Join(t.TempDir(), "kernels.kiln")
	compiler, err := kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff})
	if err != nil {
		t.Fatal(err)
	}
	compiled, err := compiler.Compile(t.Context(), "cpu", kiln.File("testdata/kernels.go"))
	if err != nil {
		t.Fatal(err)
	}
	bundle, err := kiln.Bundle(compiled)
	if err = cmp.Or(err, os.WriteFile(path, bundle, 0o600)); err != nil {
		t.Fatal(err)
	}
	if out := captest.Run(t, captest.Command(t, []string{"KILN_DEVICE=cpu", "PATH=", "CC=", "CXX="}, program, path)); out != "cpu:0\n" {
		t.Errorf("the program printed %q", out)
	}
}

func TestOnlyTheHeadersFunctionsAreExported(t *testing.T) {
	prefix := captest.Prefix(t)
	header, headerErr := os.ReadFile(filepath.Join(prefix, "include/kiln.h"))
	library, err := elf.Open(filepath.Join(prefix, "lib/libkiln.so"))
	if err = cmp.Or(headerErr, err); err != nil {
		t.Fatal(err)
	}
	defer library.Close()
	var declared, exported []string
	for _, match := range regexp.MustCompile(`(?m)^[a-z].*\b(kiln_\w+)\(`).FindAllSubmatch(header, -1) {
		declared = append(declared, string(match[1]))
	}
	symbols, err := library.DynamicSymbols()
	for _, s := range symbols {
		if s.Section != elf.SHN_UNDEF {
			exported = append(exported, s.Name)
		}
	}
	slices.Sort(declared)
	if slices.Sort(exported); err != nil || !slices.Equal(declared, exported) {
		t.Errorf("the header declares\n%v, and the library exports\n%v (%v)", declared, exported, err)
	}
}

func TestBuildSystemsFindIt(t *testing.T) {
	prefix, dir := captest.Prefix(t), t.TempDir()
	query := exec.Command(testenv.Tool(t, "pkg-config"), "--cflags", "--libs", "kiln")
	query.Env = append(os.Environ(), "PKG_CONFIG_PATH="+filepath.Join(prefix, "lib/pkgconfig"))
	captest.Run(t, exec.Command("g++", append([]string{"-xc++", "testdata/rank.c", "-o", filepath.Join(dir, "by-hand")}, strings.Fields(captest.Run(t, query))...)...))
	cmake := testenv.Tool(t, "cmake")
	captest.Run(t, exec.Command(cmake, "-S", "testdata", "-B", dir, "-DCMAKE_PREFIX_PATH="+prefix))
	captest.Run(t, exec.Command(cmake, "--build", dir))
	for _, program := range []string{"by-hand", "rank"} {
		if out := captest.Run(t, captest.Command(t, []string{"KILN_DEVICE=interp"}, filepath.Join(dir, program))); out != "interp:0\n" {
			t.Errorf("%s printed %q", program, out)
		}
	}
}

// The program asks for device 1, and the fake driver has two.
func TestRanksShareTheDevices(t *testing.T) {
	program := captest.Build(t, "gcc", "testdata/rank.c")
	fakecuda.Install(t)
	for variable, want := range map[string]string{
		"NO_LAUNCHER=1": "cuda:1", "OMPI_COMM_WORLD_LOCAL_RANK=1": "cuda:0", "MPI_LOCALRANKID=2": "cuda:1", "SLURM_LOCALID=5": "cuda:0",
	} {
		if out := captest.Run(t, captest.Command(t, []string{"KILN_DEVICE=gpu", variable}, program)); out != want+"\n" {
			t.Errorf("with %s the device is %q, want %s", variable, out, want)
		}
	}
}

// The first rank is killed while its compiler runs, and so while it has the cache's lock.
func TestRanksCompileOnceThoughOneDies(t *testing.T) {
	program, dir := captest.Build(t, "gcc", "testdata/rank.c"), t.TempDir()
	started, compiler := filepath.Join(dir, "started"), filepath.Join(dir, "cc")
	script := "#!/bin/sh\ncase \"$*\" in *-shared*) mkdir '" + started + "' 2>/dev/null && exec sleep 3;; esac\nexec gcc \"$@\"\n"
	if err := os.WriteFile(compiler, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	rank := func() *exec.Cmd {
		return captest.Command(t, []string{"KILN_DEVICE=cpu", "KILN_LOG=debug", "KILN_CACHE=" + filepath.Join(dir, "cache"), "TMPDIR=" + dir, "CC=" + compiler}, program, "testdata/kernels.go")
	}
	first := rank()
	if err := first.Start(); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		if _, err := os.Stat(started); err == nil {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("the first rank never compiled")
		}
	}
	logs := make([][]byte, 15)
	var others sync.WaitGroup
	for i := range logs {
		others.Go(func() {
			var err error
			if logs[i], err = rank().CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, logs[i])
			}
		})
	}
	if err := first.Process.Kill(); err != nil || first.Wait() == nil {
		t.Errorf("the first rank was not killed: %v", err)
	}
	others.Wait()
	if all := string(slices.Concat(logs...)); strings.Count(all, "kiln: compiled") != 1 || strings.Count(all, "found on disk") != 14 {
		t.Errorf("the ranks logged\n%s", all)
	}
}

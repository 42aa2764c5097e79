package fakecuda

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"github.com/kiln/kiln/internal/testenv"
)

//go:embed native
var native embed.FS

// cacheRoot is read at start, before a test can move the home folder.
var cacheRoot = func() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		dir = os.TempDir()
	}
	return filepath.Join(dir, "kiln-fakecuda")
}()

// Headers returns the folder of cuda.h in the toolkit that an environment
// variable names, or skips the test.
func Headers(t testing.TB, variable string) string {
	t.Helper()
	toolkit := testenv.Dir(t, variable)
	targets, _ := filepath.Glob(filepath.Join(toolkit, "targets", "*", "include"))
	for _, dir := range append(targets, filepath.Join(toolkit, "include")) {
		if _, err := os.Stat(filepath.Join(dir, "cuda.h")); err == nil {
			return dir
		}
	}
	testenv.Missing(t, "%s has no cuda.h", toolkit)
	return ""
}

// toolchain builds shared objects from the native folder and one more source.
type toolchain struct {
	compiler, ptxas, headers string
}

func findToolchain(t testing.TB) toolchain {
	t.Helper()
	if runtime.GOOS != "linux" {
		testenv.Missing(t, "the fake CUDA driver needs Linux")
	}
	return toolchain{testenv.Tool(t, "g++"), testenv.Tool(t, "ptxas"), Headers(t, "CUDA_HOME")}
}

func (tc toolchain) buildDriver() (string, error) {
	files, err := fs.Glob(native, "native/*.cc")
	if err != nil {
		return "", err
	}
	var source strings.Builder
	for _, file := range files {
		fmt.Fprintf(&source, "#include %q\n", path.Base(file))
	}
	// Fibers jump between stacks, which the fortified longjmp refuses.
	return tc.build(source.String(), "-Wall", "-fvisibility=hidden", "-U_FORTIFY_SOURCE", "-fcf-protection=none",
		"-DFAKE_PTXAS="+strconv.Quote(tc.ptxas), "-pthread", "-ldl")
}

var externShared = regexp.MustCompile(`extern\s+__shared__\s+([^;\[]*?)(\w+)\s*\[\s*\]\s*;`)

func (tc toolchain) buildKernels(driver, source string, kernels []string) (string, error) {
	var unit strings.Builder
	unit.WriteString("#include \"kernel.h\"\n#line 1 \"kernels.cu\"\n")
	unit.WriteString(externShared.ReplaceAllString(source, "static thread_local $1 *const $2 = fake::DynamicShared();"))
	unit.WriteString("\nextern \"C\" const FakeKernel fakeKernels[] = {\n")
	for _, kernel := range kernels {
		fmt.Fprintf(&unit, "fake::describe(%s),\n", kernel)
	}
	unit.WriteString("{}};\n")
	// The driver supplies the sanitizers' hooks, so their own libraries are left out.
	return tc.build(unit.String(), "-w", "-fno-strict-aliasing", "-fwrapv", "-fno-gnu-unique", "-fno-exceptions", "-U_FORTIFY_SOURCE",
		"-fsanitize=kernel-address,alignment,integer-divide-by-zero", "--param=asan-instrumentation-with-call-threshold=0",
		"-Wl,--wrap=memcpy,--wrap=memset,--wrap=__assert_fail", "-nodefaultlibs", driver, "-lstdc++", "-lm", "-lc", "-lgcc")
}

// build compiles source unless an earlier run has, and returns the shared object's path.
func (tc toolchain) build(source string, flags ...string) (string, error) {
	args := append([]string{
		"-std=c++20", "-O1", "-shared", "-fPIC", "-Wl,-Bsymbolic,-z,defs", "-I.", "-isystem", tc.headers, "-o", "out.so", "unit.cpp",
	}, flags...)
	sources, err := fs.Sub(native, "native")
	if err != nil {
		return "", err
	}
	key, err := tc.key(sources, source, args)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(cacheRoot, 0o700); err != nil {
		return "", err
	}
	// Packages that are tested at once build it once.
	lock := flock.New(filepath.Join(cacheRoot, key+".lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	object := filepath.Join(cacheRoot, key+".so")
	if _, err := os.Stat(object); err == nil {
		return object, nil
	}

	dir, err := os.MkdirTemp(cacheRoot, "build")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, sources); err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(dir, "unit.cpp"), []byte(source), 0o600); err != nil {
		return "", err
	}
	compile := exec.Command(tc.compiler, args...)
	compile.Dir = dir
	if log, err := compile.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", tc.compiler, err, log)
	}
	return object, os.Rename(filepath.Join(dir, "out.so"), object)
}

// key is a hash of all that goes into a build.
func (tc toolchain) key(sources fs.FS, source string, args []string) (string, error) {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q\n", source, args)
	for _, tool := range []string{tc.compiler, filepath.Join(tc.headers, "cuda.h")} {
		info, err := os.Stat(tool)
		if err != nil {
			return "", err
		}
		fmt.Fprintln(hash, tool, info.Size(), info.ModTime().Unix())
	}
	err := fs.WalkDir(sources, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(sources, name)
		fmt.Fprintf(hash, "%s %q\n", name, text)
		return err
	})
	return fmt.Sprintf("%x", hash.Sum(nil)[:16]), err
}

// Package captest installs the C library for tests, and builds and runs programs on it.
package captest

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/kiln/kiln/internal/testenv"
)

var installed struct {
	sync.Once
	prefix string
	log    []byte
	err    error
}

// Main runs a package's tests, and then removes the installation.
func Main(m *testing.M) {
	m.Run()
	os.RemoveAll(installed.prefix)
}

// Prefix returns where the library is installed, or skips the test. KILN_TEST_PREFIX names an installation, for a machine that has no Go.
func Prefix(t testing.TB) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		testenv.Missing(t, "the C library is tested on Linux")
	}
	testenv.Tool(t, "gcc")
	testenv.Tool(t, "g++")
	if prefix := os.Getenv("KILN_TEST_PREFIX"); prefix != "" {
		return prefix
	}
	installed.Do(func() {
		if installed.prefix, installed.err = os.MkdirTemp("", "kiln-prefix"); installed.err == nil { //nolint:usetesting // It outlives the test.
			installed.log, installed.err = install(installed.prefix)
		}
	})
	if installed.err != nil {
		t.Fatalf("%v\n%s", installed.err, installed.log)
	}
	return installed.prefix
}

// install runs in a module that depends on Kiln, as a user's may.
func install(prefix string) (log []byte, err error) {
	const module = "github.com/kiln/kiln"
	// Such a module has the sums of what its own imports need, which here is nothing.
	user, err := exec.Command("go", "list", "-m", "-f", `module user
go {{.GoVersion}}
require {{.Path}} v0.0.0
replace {{.Path}} => {{printf "%q" .Dir}}`, module).CombinedOutput()
	if err == nil {
		err = os.WriteFile(filepath.Join(prefix, "go.mod"), user, 0o600)
	}
	if err != nil {
		return user, err
	}
	return exec.Command("go", "run", "-C", prefix, module+"/capi/install", "-prefix", ".").CombinedOutput()
}

// Build compiles and links a program with the library, and returns its path.
func Build(t testing.TB, compiler string, args ...string) string {
	t.Helper()
	prefix, program := Prefix(t), filepath.Join(t.TempDir(), "program")
	lib := filepath.Join(prefix, "lib")
	Run(t, exec.Command(testenv.Tool(t, compiler), append(args, "-o", program, "-I", filepath.Join(prefix, "include"), "-L", lib, "-Wl,-rpath,"+lib, "-lkiln")...))
	return program
}

// Command runs on the device in KILN_TEST_DEVICE, or else on cpu. It has a cache of the test's own, and then the given variables.
func Command(t testing.TB, variables []string, words ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
	cmd.Env = append(os.Environ(), "KILN_DEVICE="+cmp.Or(os.Getenv("KILN_TEST_DEVICE"), "cpu"), "KILN_CACHE="+filepath.Join(t.TempDir(), "cache"))
	cmd.Env = append(cmd.Env, variables...)
	return cmd
}

// Run returns all that a command prints, and ends the test if it fails.
func Run(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(cmd.Args, " "), err, out)
	}
	return string(out)
}

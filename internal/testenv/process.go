package testenv

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

const aloneVariable = "KILN_TEST_ALONE"

// IsAlone reports whether [Alone] has started this process.
func IsAlone() bool { return os.Getenv(aloneVariable) != "" }

// Alone reports whether a test has a process of its own. If not, it has run the test in one, with some more variables.
func Alone(t *testing.T, env ...string) bool {
	t.Helper()
	if IsAlone() {
		return true
	}
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run="+pattern)
	cmd.Env = append(append(os.Environ(), aloneVariable+"=1"), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	} else if !strings.Contains(string(output), "--- PASS: "+t.Name()+" ") {
		t.Skipf("%s", output)
	}
	return false
}

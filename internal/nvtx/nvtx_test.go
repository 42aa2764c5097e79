package nvtx_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/fakecuda"
	"github.com/kiln/kiln/internal/nvtx"
	"github.com/kiln/kiln/internal/testenv"
)

func Example() {
	outer := nvtx.Start("outer")
	nvtx.Start("100% inner").End()
	outer.End()
	fmt.Println("under a profiler:", nvtx.Active())
	// Output: under a profiler: false
}

// underTool runs the example in a process of its own, since a tool attaches once.
func underTool(t *testing.T, path string) string {
	if os.Getenv("NVTX_INJECTION64_PATH") != "" {
		Example()
		t.Skip("this is the child")
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestNoTool$")
	child.Env = append(os.Environ(), "NVTX_INJECTION64_PATH="+path, "KILN_LOG=")
	out, err := child.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

func TestNoTool(t *testing.T) {
	if out := underTool(t, "no-such-tool.so"); strings.Count(out, "gets no ranges") != 1 {
		t.Errorf("the process printed\n%s", out)
	}
}

func TestATool(t *testing.T) {
	headers, tool := fakecuda.Headers(t, "CUDA_HOME"), filepath.Join(t.TempDir(), "tool.so")
	if _, err := os.Stat(filepath.Join(headers, "nvtx3")); err != nil {
		testenv.Missing(t, "CUDA_HOME has no nvtx3")
	}
	if out, err := exec.Command(testenv.Tool(t, "gcc"), "-shared", "-fPIC", "-I", headers, "-o", tool, "testdata/tool.c").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	const want = "start 100000000 outer\nstart 100000001 100% inner\nend 100000001\nend 100000000\n"
	if out := underTool(t, tool); !strings.HasPrefix(out, want) {
		t.Errorf("the tool printed\n%s", out)
	}
}

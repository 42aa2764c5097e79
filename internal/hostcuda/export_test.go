package hostcuda_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kiln/kiln/driver"
)

// Two exports have the same names for different things, and the program has one of them too.
const exported = `
	#define first 100
	__device__ int calls;
	inline __device__ __attribute__((noinline)) int lane() { return threadIdx.x % 32 * FACTOR; }
	__device__ int sum(int x) { return __reduce_add_sync(~0u, x); }
	extern "C" __global__ void total(int* out) {
		extern __shared__ VOLATILE int tile[];
		tile[threadIdx.x] = sum(lane());
		__syncthreads();
		assert(out[1] == 0);
		if (threadIdx.x == 0) *out = tile[63] + first * ++calls;
	}`

const program = `
	#include <stdio.h>
	#include "a.h"
	#include "b.h"
	int total = 1;
	int main(void) {
		int32_t a[2] = {0}, b[2] = {0};
		kiln_error error;
		kiln_shape shape = kiln_grid(1, 64);
		shape.shared = 256;
		if (kiln_a_total(shape, a, 0) || kiln_a_total(shape, a, 0) || kiln_b_total(shape, b, 0)) return total;
		printf("%d %d %d ", a[0], b[0], *(int*)kiln_a_calls());
		b[1] = 1;
		if (kiln_b_total(shape, b, &error) == KILN_FAILED_CHECK) printf("%s:%d: %s", error.file, error.line, error.message);
	}`

func TestExportsLinkIntoOneProgram(t *testing.T) {
	eachCompiler(t, func(t *testing.T) {
		for format, suffix := range map[driver.Format]string{driver.Source: ".cc", driver.Object: ".o", driver.Shared: ".so"} {
			t.Run(string(format), func(t *testing.T) {
				t.Parallel()
				dir := t.TempDir()
				run := func(words ...string) string {
					cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
					cmd.Dir = dir
					out, err := cmd.CombinedOutput()
					if err != nil {
						t.Fatalf("%s: %v\n%.3000s", cmd, err, out)
					}
					return string(out)
				}
				link := append(strings.Fields(os.Getenv("CXX")), "-xc", "main.c", "-xnone", "-pthread", "-lm")
				for name, factor := range map[string]string{"a": "1", "b": "2"} {
					job := &driver.Job{Name: name + ".cu", Text: exported, Format: format, Defines: []string{"FACTOR=" + factor, "VOLATILE="}}
					if format == driver.Shared && name == "b" {
						job.Text = strings.Replace(exported, "VOLATILE", "volatile", 1)
					}
					image, file := must(compiler.Compile(t.Context(), job, files{}))(t), filepath.Join(dir, name+suffix)
					check(t, os.WriteFile(file, image.Code, 0o600))
					check(t, os.WriteFile(filepath.Join(dir, name+".h"), []byte(image.Header), 0o600))
					if format == driver.Source {
						command := strings.Fields(strings.Split(string(image.Code), "\n")[1])
						run(append(append(strings.Fields(os.Getenv("CXX")), command[2:]...), file)...)
						file = name + ".o"
					}
					link = append(link, file)
				}
				check(t, os.WriteFile(filepath.Join(dir, "main.c"), []byte(program), 0o600))
				run(link...)
				if got, want := run("./a.out"), "696 1092 2 b.cu:10: assertion failed: out[1] == 0"; got != want {
					t.Errorf("got %q, want %q", got, want)
				}
			})
		}
	})
}

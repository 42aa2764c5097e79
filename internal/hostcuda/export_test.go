package hostcuda_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/testenv"
)

// Three exports have the same names for different things, and the program has one of them too.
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
	#include "c.h"
	int total = 1;
	int main(void) {
		int32_t a[2] = {0}, b[2] = {0}, c[2] = {0};
		kiln_error error;
		kiln_shape shape = kiln_grid(1, 64);
		shape.shared = 256;
		if (kiln_a_total(shape, a, 0) || kiln_a_total(shape, a, 0) || kiln_b_total(shape, b, 0) || kiln_c_total(shape, c, 0)) return total;
		printf("%d %d %d %d ", a[0], b[0], c[0], *(int*)kiln_a_calls());
		b[1] = 1;
		if (kiln_b_total(shape, b, &error) == KILN_FAILED_CHECK) printf("%s:%d: %s", error.file, error.line, error.message);
	}`

// folder is where a program is built from exports.
type folder struct {
	*testing.T
	dir string
}

func (f folder) write(name, text string) {
	check(f, os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o600))
}

func (f folder) run(words ...string) string {
	f.Helper()
	cmd := exec.CommandContext(f.Context(), words[0], words[1:]...)
	cmd.Dir = f.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v\n%.3000s", cmd, err, out)
	}
	return string(out)
}

// export writes the code and its header, and returns the code.
func (f folder) export(file string, job *driver.Job) string {
	image := must(compiler.Compile(f.Context(), job, files{}))(f)
	f.write(file, string(image.Code))
	f.write(strings.TrimSuffix(file, filepath.Ext(file))+".h", image.Header)
	return string(image.Code)
}

func TestExportsLinkIntoOneProgram(t *testing.T) {
	eachCompiler(t, func(t *testing.T) {
		f, cxx := folder{t, t.TempDir()}, strings.Fields(os.Getenv("CXX"))
		plain := strings.Replace(exported, "VOLATILE", "", 1)
		source := f.export("a.cc", &driver.Job{Name: "a.cu", Text: plain, Format: driver.Source, Defines: []string{"FACTOR=1"}})
		f.export("b.o", &driver.Job{Name: "b.cu", Text: plain, Format: driver.Object, Defines: []string{"FACTOR=2"}})
		f.export("c.so", &driver.Job{Name: "c.cu", Text: strings.Replace(exported, "VOLATILE", "volatile", 1), Format: driver.Shared, Defines: []string{"FACTOR=3"}})
		f.write("main.c", program)
		f.run(slices.Concat(cxx, strings.Fields(strings.Split(source, "\n")[1])[2:], []string{"a.cc"})...)
		f.run(append(cxx, "-xc", "main.c", "-xnone", "a.o", "b.o", "./c.so", "-pthread", "-lm")...)
		if got, want := f.run("./a.out"), "696 1092 1588 2 b.cu:10: assertion failed: out[1] == 0"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

// Plain g++ -O2 would break both of these, but for the pragmas.
const unruly = `
	__device__ __attribute__((noinline)) int punned(int* i, float* f) { *i = 1, *f = 0; return *i; }
	__global__ void k(int* out) {
		extern __shared__ int cells[];
		__shared__ int rows[8][8];
		const float narrowed[] = {threadIdx.x};
		if (threadIdx.x == 0)
			for (int i = 0; i < blockDim.x; i++) rows[0][i] = i;
		__syncthreads();
		cells[threadIdx.x] = rows[threadIdx.x / 8][threadIdx.x % 8] + narrowed[0];
		__syncthreads();
		if (threadIdx.x == 0) *out = punned(out, (float*)out + out[1]) + cells[63];
	}`

const unrulyMain = `
	#include "k.h"
	int main(void) {
		int32_t out[2] = {0};
		kiln_shape shape = kiln_grid(1, 64);
		shape.shared = 256;
		return kiln_k_k(shape, out, 0) || out[0] != 126;
	}`

// On arm64 this is the test of the runtime's assembly too.
func TestExportedSourceNeedsNoFlagsOfGCC(t *testing.T) {
	for _, c := range []struct{ name, arch, gcc, flags, emulator string }{
		{"here", "", "g++", "-fsigned-char", "env"}, {"arm64", "armv8-a", "aarch64-linux-gnu-g++", "-fsigned-char -static", "qemu-aarch64"},
	} {
		t.Run(c.name, func(t *testing.T) {
			needLinux(t)
			f, gcc, emulator := folder{t, t.TempDir()}, testenv.Tool(t, c.gcc), testenv.Tool(t, c.emulator)
			t.Setenv("CXX", gcc)
			f.export("k.cc", &driver.Job{Name: "k.cu", Text: unruly, Format: driver.Source, Arch: c.arch})
			f.write("main.c", unrulyMain)
			f.run(append([]string{gcc, "-O2", "main.c", "k.cc", "-pthread"}, strings.Fields(c.flags)...)...)
			f.run(emulator, "./a.out")
		})
	}
}

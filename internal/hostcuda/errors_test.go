package hostcuda_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/kiln/kiln/driver"
)

func TestErrorsNameTheirCause(t *testing.T) {
	headers := files{"src/sub/a.h": "\n\n__device__ int f() { return missing; }\n", "src/ptx.h": "#define LANE(x) __asm__ \\\n __volatile__(\"mov.u32 %0, %%laneid;\" : \"=r\"(x))\n"}
	eachCompiler(t, func(t *testing.T) {
		for _, c := range []struct {
			text, instance, file string
			line                 int
			want                 string
		}{
			{"#include \"sub/a.h\"", "", "src/sub/a.h", 3, "missing"},
			{"\n#include <nowhere.h>", "", "src/k.cu", 2, "nowhere.h"},
			{"#include <pthread.h>", "", "src/k.cu", 1, "host's are not read"},
			{"#include \"ptx.h\"\n__global__ void k(int* x) {\nLANE(*x); }", "", "src/k.cu", 3, "does not support inline PTX"},
			{"__global__ void k(float* x, unsigned long long t) {\n*x = tex1Dfetch<float>(t, 0); }", "", "src/k.cu", 2, "does not support textures"},
			{"#include <mma.h>", "", "src/k.cu", 1, "wmma"},
			{"#include <cub/cub.cuh>", "", "src/k.cu", 1, "does not support CUB"},
			{"__global__ void a() {}\n__global__ void b() { a<<<1, 1>>>(); }", "", "src/k.cu", 2, "dynamic parallelism"},
			{"#include <cooperative_groups.h>\n__global__ void k() {\ncooperative_groups::this_grid().sync(); }", "", "src/k.cu", 3, "does not support grid_group::sync"},
			{"__global__ void k() {}\nint main() { k<<<1, 1>>>(); }", "", "src/k.cu", 2, "__CUDACC_RTC__"},
			{"__device__ int f();\n__global__ void k(int* x) { *x = f(); }", "", "src/k.cu", 0, "must be defined"},
			{"template <int N> __global__ void k() {}", "k<float>", "src/k.cu", 0, "Check the names"},
		} {
			job := &driver.Job{Name: "src/k.cu", Text: c.text, Instances: strings.Fields(c.instance)}
			_, err := compiler.Compile(t.Context(), job, headers)
			var e *driver.CompileError
			if !errors.As(err, &e) || e.File != c.file || e.Line != c.line || !strings.Contains(e.Message+e.Hint, c.want) || strings.Contains(e.Log, "__kiln_file") {
				t.Errorf("%s\ngot %v\nwant %s:%d: %s", c.text, err, c.file, c.line, c.want)
			}
		}
	})
}

func TestOptionsAreRefusedByName(t *testing.T) {
	for want, job := range map[string]driver.Job{
		"-fplugin=x": {Flags: []string{"-fplugin=x"}}, "-rdc": {Flags: []string{"-rdc=true"}}, "float128": {Flags: []string{"-device-float128"}},
		"gfx90a": {Flags: []string{"-arch=gfx90a"}}, "ptx": {Format: driver.PTX}, "c++03": {Standard: "c++03"},
	} {
		if _, err := compiler.Compile(t.Context(), &job, files{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
}

func TestIncludesAndNames(t *testing.T) {
	headers := files{
		"src/c.h": "#pragma once\n__global__ void near_one() {}", "lib/c.h": "#pragma once\n__global__ void far_one() {}",
		"up/é x.h": "__global__ void computed() {}", "src/first.h": "#define FIRST first",
	}
	job := &driver.Job{Name: "src/k.cu", IncludeDirs: []string{"lib"}, Flags: []string{"-include", "first.h"}, Text: `
		#include "c.h"
		#include "../src/c.h"
		#include <c.h>
		#define NAME "../up/é x.h"
		#include NAME
		inline __device__ void unused() { asm("trap;"); }
		__device__ void FIRST(int) {}
		__global__ void FIRST() {}`}
	eachCompiler(t, func(t *testing.T) {
		image := must(compiler.Compile(t.Context(), job, headers))(t)
		for name := range strings.FieldsSeq("near_one far_one computed first") {
			must(image.Kernel(name))(t)
		}
		if image.Log != "" {
			t.Errorf("warnings: %s", image.Log)
		}
	})
}

package nvrtc

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/cxx"
	"github.com/kiln/kiln/internal/objfile"
)

func signatures(image *driver.Image) []string {
	var list []string
	for i := range image.Kernels {
		list = append(list, image.Kernels[i].String())
	}
	slices.Sort(list)
	return list
}

func TestSignatures(t *testing.T) {
	const source = `
		typedef double real;
		enum Mode : short { fast };
		struct Pair { char c; double d; };
		extern "C" __global__ void plain(float a, const real* x, int4 v) {}
		#if 0
		extern "C" __global__ void skipped(int) {}
		#endif
		#define MAKE(name, T) extern "C" __global__ void made_##name(T* p) {}
		MAKE(short, short)
		namespace ns { MAKE(inner, unsigned) }
		extern "C" { __global__ void __launch_bounds__(64) bounded(Mode m) {} }
		__global__ void over(int) {}
		__global__ void over(float*) {}
		namespace ns { template <class T, int N> __global__ void sum(const T* x) {} }
		template <class T> __global__ void dependent(typename T::type x) {}
		struct Long { typedef long long type; };
		__global__ void pair(Pair p) {}`
	each(t, func(t *testing.T, c tool) {
		for _, format := range []driver.Format{"", driver.PTX} {
			image := c.must(driver.Job{Text: source, Format: format, Instances: []string{"ns::sum<float,2+2>", "dependent<Long>"}}, nil)
			for _, k := range image.Kernels {
				if !objfile.Typed(&k) {
					t.Errorf("%v is not typed", &k)
				}
			}
			wantText(t, strings.Join(signatures(image), "\n"), "plain(float a, const real* x, int4 v)", "made_short(short* p)", "made_inner(unsigned int* p)",
				"over(int", "over(float*", "ns::sum<float, 4>(const float* x)", "pair(Pair p)", "bounded(Mode m)")
			if k, err := image.Kernel("ns::sum<float,2+2>"); err != nil || k.Name != "ns::sum<float, 4>" {
				t.Errorf("by its alias: %v, %v", k, err)
			}
			pair, _ := image.Kernel("pair")
			if fields := pair.Params[0].Type.Fields; len(fields) != 2 || fields[1].Offset != 8 {
				t.Errorf("Pair has %v", fields)
			}
			dependent, _ := image.Kernel("dependent<Long>")
			if got := dependent.Params[0].Type; got.Kind != driver.Int || got.Size != 8 {
				t.Errorf("a dependent type is %+v", got)
			}
		}
	})
}

func TestSignaturesWithoutDebugPass(t *testing.T) {
	each(t, func(t *testing.T, c tool) {
		for source, want := range map[string]string{
			`extern "C" __global__ void a(float, const int*) {}`:                     "a(float, const int*)",
			`namespace n { extern "C" __global__ void a(double*) {} }`:               "a(double*)",
			"#define K extern \"C\" __global__ void\nK a(short) {}":                  "a(short)",
			"extern \"C\" __global__ void a(bool) {} // ends in a backslash \\":      "a(bool)",
			"#define class int\nextern \"C\" __global__ void a(class x) {} // clash": "a(int x)",
		} {
			if got := signatures(c.must(driver.Job{Text: source}, nil)); !slices.Equal(got, []string{want}) {
				t.Errorf("%s: got %q, want %s", source, got, want)
			}
		}
		got := signatures(c.must(driver.Job{Text: "__global__ void a(float alpha, int* n) {}", ParamNames: true}, nil))
		wantText(t, got[0], "a(float alpha, int* n)")
	})
}

func TestVariables(t *testing.T) {
	each(t, func(t *testing.T, c tool) {
		image := c.must(driver.Job{Instances: []string{"each<int>"}, Text: `
			#include <cuda/std/limits>
			constexpr int tile = 16;
			const float weights[2] = {1, 2};
			__constant__ float scale;
			__constant__ const int unused = 1;
			namespace ns { __device__ int count, spare; }
			template <class T> __device__ T each;
			__global__ void k(float* y) { *y = scale * tile * cuda::std::numeric_limits<int>::digits; ns::count++; each<int>++; }`}, nil)
		var got []string
		for _, v := range image.Variables {
			got = append(got, fmt.Sprint(v.Name, " ", v.Constant))
		}
		slices.Sort(got)
		if want := []string{"each<int> false", "ns::count false", "ns::spare true", "scale true", "unused true"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		image.Code[20] = byte(elf.EV_CURRENT) // CUDA 12 puts its own version there.
		file, err := elf.NewFile(bytes.NewReader(image.Code))
		if err != nil {
			t.Fatal(err)
		}
		symbols, _ := file.Symbols()
		var addressed []string
		table, _ := file.Section(".rela.nv.constant4").Data()
		for entry := range slices.Chunk(table, 24) {
			addressed = append(addressed, symbols[elf.R_SYM64(binary.LittleEndian.Uint64(entry[8:]))-1].Name)
		}
		if slices.Sort(addressed); !slices.Equal(addressed, []string{"_Z4eachIiE", "_ZN2ns5countE", "_ZN2ns5spareE"}) {
			t.Errorf("the driver would look up %q", addressed)
		}
	})
}

func TestIncludes(t *testing.T) {
	headers := files{
		"src/c.h":          "#pragma once\nconstexpr int own = 1;",
		"src/a/c.h":        "constexpr int inA = 2;",
		"src/a/a.h":        "#include \"c.h\"\n#include \"../c.h\"",
		"my lïb/c.h":       "constexpr int first = 3;\n#include_next <c.h>",
		"second/c.h":       "constexpr int second = 4;",
		"second/math.h":    "constexpr int mine = 5;",
		"src/by macro.h":   "constexpr int computed = 6;\n#define NEXT <deep.h>\n#include NEXT",
		"second/deep.h":    "constexpr int deep = 7;",
		"src/before.h":     "constexpr int before = 8;",
		"src/never used.h": "#error skipped",
	}
	const source = `
		#include "a/a.h"
		#include "c.h"
		#include <c.h>
		#include <math.h>
		#include HEADER
		#if 0
		#include "absent.h"
		#include "never used.h"
		#endif
		#define THERE "c.h"
		#define GONE "gone.h"
		#if !__has_include("a/c.h") || __has_include(<a/c.h>) || !__has_include(THERE) || __has_include(GONE) || !__has_include(<cuda_fp16.h>)
		#error __has_include
		#endif
		static_assert(own + inA + first + second + mine + computed + deep + before == 36 && __LINE__ == 16, "");` + emptyKernel
	each(t, func(_ *testing.T, c tool) {
		c.must(driver.Job{
			Text: source, IncludeDirs: []string{"my lïb", "my lïb", "second"}, Defines: []string{`HEADER="by macro.h"`}, Flags: []string{"-include", "before.h"},
		}, headers)
	})
}

func TestWorkingDirectoryIsNotSearched(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"here.h", "cuda_fp16.h", "cuda_fp16.hpp", "vector_types.h"} {
		if err := os.WriteFile(name, []byte("#error from the working directory\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c := open(t, "CUDA_HOME")
	c.must(driver.Job{Name: "k.cu", Text: `#include "cuda_fp16.h"` + emptyKernel}, nil)
	for _, source := range []string{`#include "here.h"`, "#define H \"here.h\"\n#include H"} {
		wantText(t, c.refused(driver.Job{Name: "k.cu", Text: source}, nil).Message, `open source file "here.h"`)
	}
}

func TestSourceThatNvccAccepts(t *testing.T) {
	each(t, func(t *testing.T, c tool) {
		for _, source := range []string{
			"float twice(float x) { return 2 * x; }\n__global__ void k(float* y) { *y = twice(*y); }",
			"__global__ void k(float* y, uint32_t n) { assert(y != NULL); *y = n < INT_MAX ? INFINITY : M_PI * std::sqrt(FLT_MAX); }",
			"#define INFINITY 1\ntypedef long int64_t;\n__global__ void k(int64_t* y) { *y = INFINITY; }",
			"__global__ void k(cudaTextureObject_t t, float* y) { *y = tex2D<float>(t, 0, 0); }",
			"#define GLUE(a, b) a##b\n__global__ void k(GLUE(cu, daTextureObject_t) t) {}",
			"__global__ void k(__int128* y) { auto f = [](int x) { return x; }; *y = f(1); }",
			"#include <cuda_runtime.h>\n#include <device_launch_parameters.h>\n#include <stdio.h>\n__global__ void k() { printf(\"%d\", 1); }",
			"#ifndef __CUDACC_RTC__\nint main() { k<<<1, 1>>>(); }\n#endif" + emptyKernel,
		} {
			if image := c.must(driver.Job{Name: "kernels.cl", Text: source}, nil); len(image.Kernels) != 1 {
				t.Errorf("%s: kernels %v", source, signatures(image))
			}
		}
	})
}

func TestErrors(t *testing.T) {
	headers := files{"src/100% \"x\"/b.h": "\n\nint x = nothing;", "src/inc/a.h": "\n#include <absent.h>"}
	each(t, func(t *testing.T, c tool) {
		for _, test := range []struct {
			job                  driver.Job
			place, message, hint string
		}{
			{driver.Job{Text: "\nextern \"C\" __global__ void k() { oops; }"}, "src/main.cu:2", `"oops" is undefined`, ""},
			{driver.Job{Text: "#include <b.h>", IncludeDirs: []string{`src/100% "x"`}}, `src/100% "x"/b.h:3`, `"nothing"`, ""},
			{driver.Job{Text: `#include "inc/a.h"`}, "src/inc/a.h:2", `"absent.h"`, "include folders"},
			{driver.Job{Text: "#include <cuda_fp16.h>\n// comment\n\nint x = y;"}, "src/main.cu:4", `"y"`, ""},
			{driver.Job{Text: "#include <curand_absent.h>"}, "src/main.cu:1", "curand_absent.h", "libcurand-dev"},
			{driver.Job{Text: emptyKernel + "int main() { k<<<1, 1>>>(); }"}, "src/main.cu:3", "", "host code"},
			{driver.Job{Text: "int main() {}"}, "src/main.cu:0", "no kernel", "host code"},
			{driver.Job{Text: emptyKernel, Instances: []string{"absent<int>"}}, "src/main.cu:0", `"absent"`, "absent<int>"},
			{driver.Job{Text: `__global__ void k() { asm("bogus;"); }`}, "src/main.cu:0", "bogus", ""},
			{driver.Job{Text: "__device__ void f(); __global__ void k() { f(); }"}, "src/main.cu:0", "Unresolved", "compiled whole"},
		} {
			e := c.refused(test.job, headers)
			if place := fmt.Sprint(e.File, ":", e.Line); place != test.place {
				t.Errorf("%s: at %s, want %s", test.job.Text, place, test.place)
			}
			wantText(t, e.Message, test.message)
			wantText(t, e.Hint, test.hint)
			if e.Log != "" && !slices.Contains(e.Options, "--gpu-architecture=sm_90") || strings.Contains(e.Error(), "kiln_") {
				t.Errorf("%s: options %q, error:\n%v", test.job.Text, e.Options, e)
			}
		}
	})
}

func TestMissingToolkitHeaders(t *testing.T) {
	c := open(t, "CUDA_HOME")
	c.found.Load().includes = nil
	c.must(driver.Job{Text: "#include <cmath>\n#include <stdint.h>" + emptyKernel}, nil)
	wantText(t, c.refused(driver.Job{Text: "#include <cuda_fp16.h>"}, nil).Hint, "cuda-cudart-dev", "nvidia-cuda-runtime")
	wantText(t, c.refused(driver.Job{Text: "#include <cub/cub.cuh>"}, nil).Hint, "cuda-cccl")
}

func TestWarnings(t *testing.T) {
	c := open(t, "CUDA_HOME")
	source := `extern "C" __global__ void k() { int idle; }`
	wantText(t, c.must(driver.Job{Text: source}, nil).Log, "src/main.cu(1): warning", `"idle"`)
	if log := c.must(driver.Job{Text: source, Flags: []string{"-diag-suppress", "177"}}, nil).Log; log != "" {
		t.Errorf("suppressed, the log is %q", log)
	}
}

func TestOptionsReachTheCompiler(t *testing.T) {
	const divide = "__global__ void k(float* y) { y[0] = y[1] / y[2]; }"
	each(t, func(t *testing.T, c tool) {
		for _, test := range []struct {
			job  driver.Job
			want string
		}{
			{driver.Job{}, "div.rn.f32"},
			{driver.Job{FastMath: true}, "div.approx.ftz.f32"},
			{driver.Job{Flags: []string{"-O3", "-ftz=false", "--ftz", "true", "-Xcompiler", "-fPIC", "-lm"}}, "div.rn.ftz.f32"},
			{driver.Job{LineInfo: true}, `src/main.cu"`},
			{driver.Job{Debug: true, Flags: []string{"-G"}}, "debug_info"},
			{driver.Job{Flags: []string{"-arch=sm_75"}}, ".target sm_90\n"},
			{driver.Job{Flags: []string{"-gencode", "arch=compute_80,code=sm_80", "-gencode=arch=compute_90a,code=sm_90a"}}, ".target sm_90a"},
			{driver.Job{Defines: []string{"NDEBUG"}, Text: "#include <cassert>\n__device__ void f() { assert(undeclared); }"}, ""},
			{driver.Job{Standard: "c++20", Text: "static_assert(__cplusplus == 202002);"}, ""},
			{driver.Job{Flags: []string{"-std=c++11"}, Text: `static_assert(__cplusplus == 201103, "");`}, ""},
			{driver.Job{
				Defines: []string{"A=1", `S="a, b -G"`, "F(x)=x+1", "GONE"}, Flags: []string{"-DA=2", "-D", "T=long long", "-UGONE"},
				Text: "static_assert(A == 2 && sizeof(S) == 8 && sizeof(T) == 8 && F(1) == 2);\n#ifdef GONE\n#error\n#endif\n",
			}, ""},
		} {
			test.job.Text, test.job.Format = test.job.Text+divide, driver.PTX
			image := c.must(test.job, nil)
			if wantText(t, string(image.Code), test.want); image.Log != "" {
				t.Errorf("%v: log %s", test.job, image.Log)
			}
		}
		wantText(t, c.must(driver.Job{Text: divide, Flags: []string{"-Xptxas", "-v,-O2", "-maxrregcount=32"}}, nil).Log, "registers")
	})
}

func TestOptionsThatAreRefused(t *testing.T) {
	for want, job := range map[string]driver.Job{
		`"--bogus" is not supported`:  {Flags: []string{"--bogus"}},
		`"-o" is not supported`:       {Flags: []string{"-o", "x"}},
		`"--time=x" is not supported`: {Flags: []string{"--time=x"}},
		"a string of its own":         {Flags: []string{"-O3 -G"}},
		"-ftz needs a value":          {Flags: []string{"-ftz"}},
		`"maybe" does not match`:      {Flags: []string{"-ftz=maybe"}},
		"-rdc=true is refused":        {Flags: []string{"-rdc=true"}},
		`"-o" is not among`:           {Flags: []string{"-Xptxas=-v,-o,x"}},
		"sm_100 does not run":         {Flags: []string{"-arch", "sm_100"}},
		"must be absolute":            {Flags: []string{"-isystem", "inc"}},
		`"A B" is not the name`:       {Defines: []string{"A B=1"}},
		"must be one line":            {Defines: []string{"A=1\n#include <x>"}},
		"template instance":           {Instances: []string{"k<int>\n#include <x>"}},
		`"c++26" is none of`:          {Standard: "c++26"},
		`"gfx90a" is not an arch`:     {Arch: "gfx90a"},
	} {
		_, err := tool{new(compiler), t}.try(job, nil)
		wantError(t, err, want)
	}
}

func TestTargets(t *testing.T) {
	c := open(t, "CUDA_HOME")
	for target, want := range map[string]string{
		"sm_75": "cubin sm_75", "sm_90a": "cubin sm_90a", "sm_100": "cubin sm_100", "sm_120": "cubin sm_120",
		"compute_80": "ptx sm_80", "sm_95": "ptx sm_90", "sm_990": "ptx sm_121",
	} {
		image := c.must(driver.Job{Text: emptyKernel, Arch: target}, nil)
		if got := fmt.Sprint(image.Format, " ", objfile.Arch(image.Code)); got != want {
			t.Errorf("%s: got %s, want %s", target, got, want)
		}
	}
	for target, want := range map[string]string{"sm_70": "needs NVRTC 12", "sm_35": "CUDA 11", "sm_990a": "install a newer one"} {
		_, err := c.try(driver.Job{Text: emptyKernel, Arch: target}, nil)
		wantError(t, err, want)
	}
	open(t, "KILN_TEST_CUDA12").must(driver.Job{Text: emptyKernel, Arch: "sm_50"}, nil)
}

func TestDeepSource(t *testing.T) {
	c := open(t, "CUDA_HOME")
	body := func(expression string) driver.Job {
		return driver.Job{Text: "__global__ void k(int* y, int x) { " + expression + "; }", Format: driver.PTX}
	}
	nested := func(n int) string { return "*y = " + strings.Repeat("(", n) + "x" + strings.Repeat(")", n) }
	c.must(body(nested(cxx.MaxNesting*4/5)), nil)
	c.must(body("*y = "+strings.Repeat("!", cxx.MaxNesting*4/5)+"1"), nil)
	wantText(t, c.refused(body(nested(cxx.MaxNesting)), nil).Message, "limit")
	wantText(t, c.refused(body("*y = x"+strings.Repeat("+x", cxx.MaxStatement)), nil).Message, "limit")
	wantText(t, c.refused(body("if (x) {}"+strings.Repeat(" else if (x) {}", cxx.MaxNesting)), nil).Message, "limit")
}

func TestCancelledCompileReturns(t *testing.T) {
	c := open(t, "CUDA_HOME")
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
	defer cancel()
	job := &driver.Job{Name: "k.cu", Arch: "sm_90", Text: "int first;\n#include <cooperative_groups.h>" + emptyKernel}
	if _, err := c.Compile(ctx, job, files{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	c.must(driver.Job{Text: emptyKernel}, nil)
}

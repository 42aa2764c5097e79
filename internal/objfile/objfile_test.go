package objfile_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/objfile"
	"github.com/kiln/kiln/internal/testenv"
)

// run returns the output of a tool that is given input as its last argument, in a file of this name.
func run(t testing.TB, name string, input []byte, tool string, args ...string) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, input, 0o600); err != nil {
		t.Fatal(err)
	}
	var stderr bytes.Buffer
	cmd := exec.Command(testenv.Tool(t, tool), append(args, path)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return out
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func nvcc(t testing.TB, source []byte, flags string) []byte {
	t.Helper()
	code, err := testenv.Recall(t.Context(), func() ([]byte, error) {
		out := filepath.Join(t.TempDir(), "out")
		run(t, "k.cu", source, "nvcc", append(strings.Fields(flags), "-w", "-Itestdata", "-o", out)...)
		return os.ReadFile(out)
	}, testenv.Tool(t, "nvcc"), flags, source, readFile(t, "testdata/types.h"))
	if err != nil {
		t.Fatal(err)
	}
	return code
}

var builds sync.Map

// build compiles testdata/kernels.cu, once for each set of flags.
func build(t testing.TB, flags string) []byte {
	t.Helper()
	if code, ok := builds.Load(flags); ok {
		return code.([]byte)
	}
	code := nvcc(t, readFile(t, "testdata/kernels.cu"), flags)
	builds.Store(flags, code)
	return code
}

func read(t testing.TB, code []byte) *driver.Image {
	t.Helper()
	image, err := objfile.Read(code)
	if err != nil {
		t.Fatal(err)
	}
	return image
}

func kernel(t testing.TB, image *driver.Image, name string) *driver.Kernel {
	t.Helper()
	i := slices.IndexFunc(image.Kernels, func(k driver.Kernel) bool { return k.Name == name })
	if i < 0 {
		t.Fatalf("there is no kernel %s", name)
	}
	return &image.Kernels[i]
}

// heading prints a kernel as it is declared.
func heading(name string, params []driver.Param) string {
	var list []string
	for _, p := range params {
		list = append(list, strings.TrimSpace(p.Type.Name+" "+p.Name))
	}
	return name + "(" + strings.Join(list, ", ") + ")"
}

func wantHeadings(t *testing.T, image *driver.Image, want ...string) {
	t.Helper()
	var got []string
	for _, k := range image.Kernels {
		got = append(got, heading(k.Name, k.Params))
	}
	for _, w := range want {
		if !slices.Contains(got, w) {
			t.Errorf("no %s among\n%s", w, strings.Join(got, "\n"))
		}
	}
}

var mangledHeadings = []string{
	"none()",
	"state(double*)",
	"scalars(bool, char, signed char, unsigned char, short, unsigned short, int, unsigned int, " +
		"long, unsigned long, long long, unsigned long long, float, double)",
	"narrow(__half, __nv_bfloat16, __nv_fp8_e4m3, __nv_fp8_e5m2, __half2, __nv_bfloat162)",
	"vectors(float*, int4, char3, float2, uchar4, double2, dim3)",
	"pointers(const float*, float*, void*, const void*, volatile int*, const __half* const*, int (*)[3], int (*)(float), const int&)",
	"enums(Plain, Small, Wide, Small*)",
	"wide(char, __int128, wchar_t, char16_t)",
	"aliased(float, const float*, unsigned long)",
	"behind(const Padded*, Nested*)",
	"large(char, Fixed<int, 5000>, short)",
	"overloaded(float*)",
	"overloaded(double*, int)",
	"outer::inner::scoped(short)",
	"unnamed(int)",
	"internal(int)",
	"generic<float, 4>(const float*, float)",
	"generic<__half, -1>(const __half*, __half)",
	"pack<>(int)",
	"pack<float, char*>(int, float, char*)",
}

func TestReadCompiled(t *testing.T) {
	for _, flags := range []string{
		"-ptx -arch=sm_75", "-ptx -arch=sm_100a", "-ptx -G -arch=sm_90", "-ptx -rdc=true -arch=sm_90",
		"-cubin -arch=sm_75", "-cubin -arch=sm_90", "-cubin -arch=sm_90a", "-cubin -lineinfo -arch=sm_100",
		"-cubin -rdc=true -arch=sm_120a",
	} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			code := build(t, flags)
			image := read(t, code)
			format, _ := objfile.Detect(code)
			if "-"+string(format) != strings.Fields(flags)[0] || image.Format != format {
				t.Errorf("Detect gives %q and Read %q", format, image.Format)
			}
			if _, want, _ := strings.Cut(flags, "-arch="); objfile.Arch(code) != want {
				t.Errorf("Arch gives %q", objfile.Arch(code))
			}
			wantHeadings(t, image, mangledHeadings...)
			wantVariables(t, image)
			if len(image.Kernels) != 26 {
				t.Errorf("%d kernels, want 26", len(image.Kernels))
			}
			if k := kernel(t, image, "bounded"); k.Block != [3]int{} {
				t.Errorf("launch bounds, which are only a limit, fix the block at %v", k.Block)
			}
			for name, want := range map[string]bool{"none": true, "pointers": true, "unmangled": false, "behind": false} {
				if objfile.Typed(kernel(t, image, name)) != want {
					t.Errorf("Typed(%s) is not %v", name, want)
				}
			}
			if format == driver.PTX {
				arch := "-arch=" + objfile.Arch(code)
				out := filepath.Join(t.TempDir(), "out")
				run(t, "k.ptx", code, "ptxas", arch, "-c", "-o", out)
				code = readFile(t, out)
			}
			wantOffsets(t, image, code)
		})
	}
}

func wantVariables(t *testing.T, image *driver.Image) {
	t.Helper()
	var got []string
	for _, v := range image.Variables {
		if v.Name != "Derived::shared" { // Only NVRTC gives this constant memory, and only with -G.
			got = append(got, fmt.Sprint(v.Name, " ", v.Constant))
		}
	}
	slices.Sort(got)
	want := []string{"counter false", "instance<float> false", "local false", "managed false", "ns::scale true", "primed false", "table true"}
	if !slices.Equal(got, want) {
		t.Errorf("variables are %q, want %q", got, want)
	}
}

var dumpedParam = regexp.MustCompile(`(?m)^\.nv\.info\.(\S+)|Ordinal : (\w+)\s+Offset\s+: (\w+)\s+Size\s+: (\w+)`)

// wantOffsets compares each kernel's layout with the parameter table that cuobjdump prints.
func wantOffsets(t *testing.T, image *driver.Image, cubin []byte) {
	t.Helper()
	type place struct{ offset, size int }
	want := map[string]map[int]place{}
	var symbol string
	number := func(s string) int { n, _ := strconv.ParseInt(s, 0, 0); return int(n) }
	for _, m := range dumpedParam.FindAllStringSubmatch(string(run(t, "k.cubin", cubin, "cuobjdump", "-elf")), -1) {
		if m[1] != "" {
			symbol, want[m[1]] = m[1], map[int]place{}
		} else {
			want[symbol][number(m[2])] = place{number(m[3]), number(m[4])}
		}
	}
	for _, k := range image.Kernels {
		offsets, _ := k.Layout()
		if table, ok := want[k.Symbol]; !ok || len(table) != len(offsets) {
			t.Errorf("%s has %d parameters, and cuobjdump prints %v", k.Symbol, len(offsets), table)
		}
		for i, offset := range offsets {
			if got := (place{offset, k.Params[i].Type.Size}); got != want[k.Symbol][i] {
				t.Errorf("parameter %d of %s is at %+v, want %+v", i, k.Name, got, want[k.Symbol][i])
			}
		}
	}
}

func TestLibraryDataIsNoVariable(t *testing.T) {
	t.Parallel()
	source := []byte(`#include <cuda/std/tuple>
		#include <assert.h>
		struct V { __device__ virtual int f() { return 1; } };
		__global__ void k(double* x, V** v) { assert(x); *x = sin(*x) + lgamma(*x); *v = new V; }`)
	for _, flags := range []string{"-ptx -arch=sm_90", "-cubin -G -arch=sm_100"} {
		if image := read(t, nvcc(t, source, flags)); len(image.Variables) > 0 {
			t.Errorf("%s: variables %v", flags, image.Variables)
		}
	}
}

const writtenPTX = "\xef\xbb\xbf" + `// .entry commented()
/* .entry hidden() {} */ .version 8.0
.target sm_80, texmode_independent
.address_size 64
.extern .shared .align 16 .b8 dynamic[];
.global .align 4 .u32 first = 1, second[2] = {2, 3};
.const .f32 weights[2][2];
.func (.param .b32 r) helper(.param .b32 x) { ret; }
.visible .entry fixed(.param .u8 a, .param .u64 .ptr .global .align 16 p, .param .align 16 .b8 s[0x20], .param .f32 f)
.reqntid 8, 4
{
	.reg .f32 %f; .reg .b64 %p;
	ld.param.u64 %p, [p];
	ld.global.f32 %f, [%p];
	ld .const .f32 %f, [weights];
	ret;
}
.entry bare { ret; }
`

func TestWrittenPTX(t *testing.T) {
	image := read(t, []byte(strings.ReplaceAll(writtenPTX, "\n", "\r\n")))
	wantHeadings(t, image, "fixed(.u8, .u64, .b8[32], .f32)", "bare()")
	if got := fmt.Sprint(len(image.Kernels), image.Variables); got != "2 [{first first [] false} {second second [] false} {weights weights [] true}]" {
		t.Errorf("kernels and variables: %s", got)
	}
	out := filepath.Join(t.TempDir(), "out")
	run(t, "k.ptx", image.Code, "ptxas", "-arch=sm_80", "-o", out)
	cubin := readFile(t, out)
	wantOffsets(t, image, cubin)
	for _, image := range []*driver.Image{image, read(t, cubin)} {
		if block := kernel(t, image, "fixed").Block; block != [3]int{8, 4, 1} {
			t.Errorf("the block in the %s is %v", image.Format, block)
		}
	}
}

func TestReadNamesWhatItWasGiven(t *testing.T) {
	for want, code := range map[string]string{
		"is empty":           "",
		"neither a cubin":    "__global__ void k() {}",
		"truncated":          "\x7fELF",
		"program for X86_64": "\x7fELF\x02\x01" + strings.Repeat("\x00", 10) + "\x02\x00\x3e\x00" + strings.Repeat("\x00", 44),
	} {
		if _, err := objfile.Read([]byte(code)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func ExampleRead() {
	image, _ := objfile.Read([]byte(`.version 8.0 .target sm_90
		.entry _Z5scalePKfi(.param .u64 x, .param .u32 n) { ret; }`))
	k := image.Kernels[0]
	fmt.Println(k.Name, k.Params[0].Type.Name, k.Params[1].Type.Name)
	// Output: scale const float* int
}

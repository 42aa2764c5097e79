package hostcuda_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/hostcuda"
	"github.com/kiln/kiln/internal/nvrtc"
	"github.com/kiln/kiln/internal/testenv"
)

func needLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("CUDA C++ on the CPU needs Linux")
	}
}

// eachCompiler runs a test with the compiler in CXX, or else with GCC and with the newest Clang.
func eachCompiler(t *testing.T, test func(t *testing.T)) {
	needLinux(t)
	if os.Getenv("CXX") != "" {
		test(t)
		return
	}
	clang := "clang++"
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if found, _ := filepath.Glob(filepath.Join(dir, "clang++-[0-9]*")); len(found) > 0 {
			clang = filepath.Base(slices.Max(found))
		}
	}
	for _, name := range []string{"g++", clang} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("CXX", testenv.Tool(t, name))
			test(t)
		})
	}
}

type files map[string]string

func (f files) ReadDir(string) ([]string, error) { return nil, fs.ErrNotExist }

func (f files) ReadFile(path string) (string, error) {
	if text, ok := f[path]; ok {
		return text, nil
	}
	return "", fs.ErrNotExist
}

var compiler = hostcuda.New()

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// facts lists what a caller can see of a description, one item to a line.
func facts(t *testing.T, image *driver.Image) (lines []string) {
	for _, k := range image.Kernels {
		name := k.Name + " " + strings.Join(k.Aliases, ";")
		lines = append(lines, k.String()+" "+name)
		for _, p := range k.Params {
			lines = append(lines, name+": "+p.Name+" "+string(must(json.Marshal(layout(p.Type)))(t)))
		}
	}
	for _, v := range image.Variables {
		v.Symbol = ""
		lines = append(lines, string(must(json.Marshal(v))(t)))
	}
	slices.Sort(lines)
	return lines
}

// layout drops the names of types, which the signature has where they matter.
func layout(t *driver.Type) *driver.Type {
	if t == nil {
		return nil
	}
	c := *t
	c.Name, c.Elem, c.Fields = "", layout(t.Elem), slices.Clone(t.Fields)
	for i := range c.Fields {
		c.Fields[i].Type = layout(c.Fields[i].Type)
	}
	return &c
}

func TestDescriptionsEqualNVRTCs(t *testing.T) {
	reference := nvrtc.New()
	if _, err := reference.Toolchain(); errors.Is(err, driver.ErrAbsent) {
		testenv.Missing(t, "%v", err)
	}
	job := driver.Job{
		Name: "describe.cu", Text: string(must(os.ReadFile("testdata/describe.cu"))(t)), ParamNames: true,
		Instances: []string{"scale<float, 4>", "scale<ns::Pair<long>,-1>", "pack<int,double2>", "pack<>", "ns::moded<ns::Mode::on>", "table<int>"},
	}
	onGPU := job
	onGPU.Arch = "sm_90"
	want := facts(t, must(reference.Compile(t.Context(), &onGPU, files{}))(t))
	eachCompiler(t, func(t *testing.T) {
		got := facts(t, must(compiler.Compile(t.Context(), &job, files{}))(t))
		for _, line := range want {
			if !slices.Contains(got, line) {
				t.Errorf("missing: %s", line)
			}
		}
		for _, line := range got {
			if !slices.Contains(want, line) {
				t.Errorf("extra:   %s", line)
			}
		}
	})
}

// The host's library and NVRTC vouch for the assertions in that file.
func TestStandardHeaders(t *testing.T) {
	text := string(must(os.ReadFile("../cxx/stdlib/testdata/library.cc"))(t))
	eachCompiler(t, func(t *testing.T) {
		for _, standard := range []string{"c++11", "c++20"} {
			must(compiler.Compile(t.Context(), &driver.Job{Name: "library.cu", Text: text, Standard: standard}, files{}))(t)
		}
	})
}

package cublas

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"github.com/kiln/kiln/internal/rtc"
	"github.com/kiln/kiln/internal/testenv"
)

// TestAgreesWithTheHeader needs cublasLt.h in CUDA_HOME, or in the folder that KILN_TEST_CUBLAS names.
func TestAgreesWithTheHeader(t *testing.T) {
	flags, found := []string{"-std=c++17", "-fsyntax-only", "-x", "c++", "-"}, false
	for _, home := range []string{os.Getenv("KILN_TEST_CUBLAS"), os.Getenv("CUDA_HOME")} {
		for _, dir := range append(rtc.Glob(home, "include"), rtc.Glob(home, "targets/*/include")...) {
			flags, found = append(flags, "-I"+dir), found || rtc.Glob(dir, "cublasLt.h") != nil
		}
	}
	if !found {
		testenv.Missing(t, "there is no cublasLt.h")
	}
	source := `#include <cublasLt.h>
#include <cstddef>
#include <type_traits>
template <class R, class... A> constexpr int words(R (*)(A...)) { return (std::is_floating_point_v<A> || ...) || ((sizeof(A) > 8) || ...) ? -1 : sizeof...(A); }
`
	facts := map[string]uintptr{
		"CUDA_R_32F": uintptr(Float32), "CUDA_R_64F": uintptr(Float64), "CUDA_R_16F": uintptr(Float16), "CUDA_R_16BF": uintptr(BFloat16),
		"CUBLAS_STATUS_SUCCESS": success, "CUBLAS_OP_T": transposed,
		"CUBLAS_COMPUTE_32F": compute32, "CUBLAS_COMPUTE_64F": compute64, "CUBLAS_COMPUTE_32F_FAST_TF32": computeTF32,
		"CUBLASLT_MATMUL_DESC_TRANSA": descTransposeA, "CUBLASLT_MATMUL_DESC_TRANSB": descTransposeB,
		"CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT": layoutBatch, "CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET": layoutBatchStride,
		"CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES": preferWorkspace, "CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK": preferReduction,
		"CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES": preferAlignmentA, "CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES": preferAlignmentB,
		"CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES": preferAlignmentC, "CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES": preferAlignmentD,
		"CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE":                   reduceInComputeType,
		"sizeof(cublasLtMatmulHeuristicResult_t)":                  unsafe.Sizeof(choice{}),
		"offsetof(cublasLtMatmulHeuristicResult_t, algo)":          unsafe.Offsetof(choice{}.algorithm),
		"offsetof(cublasLtMatmulHeuristicResult_t, workspaceSize)": unsafe.Offsetof(choice{}.workspace),
	}
	for f, count := range [len(symbols)]uintptr{
		create: 1, destroy: 1, descCreate: 3, descSet: 4, descDestroy: 1, layoutCreate: 5, layoutSet: 4, layoutDestroy: 1,
		preferenceCreate: 1, preferenceSet: 4, preferenceDestroy: 1, heuristic: 10, matmul: 16, statusName: 1,
	} {
		facts["words("+symbols[f]+")"] = count
	}
	for expression, value := range facts {
		source += fmt.Sprintf("static_assert(%s == %d);\n", expression, value)
	}
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "c++"), flags...)
	cmd.Stdin = strings.NewReader(source)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestLocateSuitsTheDriver(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the names are those of Linux")
	}
	home, err := filepath.EvalSymlinks(t.TempDir())
	self, errSelf := os.Executable()
	start, _, errSample := rtc.Sample(self)
	path := func(major int) string { return filepath.Join(home, "lib", fmt.Sprint("libcublasLt.so.", major)) }
	if err := errors.Join(err, errSelf, errSample, os.Mkdir(filepath.Join(home, "lib"), 0o700), os.WriteFile(path(12), start, 0o600), os.WriteFile(path(13), start, 0o600)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("CUDA_HOME", home)
	t.Setenv("KILN_CUBLAS", "")
	for major, want := range map[int]string{11: "", 12: path(12), 13: path(13), 14: path(13)} {
		if got := Locate(major); got != want {
			t.Errorf("a driver of version %d gets %q, want %q", major, got, want)
		}
	}
	for setting, want := range map[string]string{"off": "", "/no/such.so": "/no/such.so"} {
		if t.Setenv("KILN_CUBLAS", setting); Locate(13) != want {
			t.Errorf("KILN_CUBLAS=%s gives %q", setting, Locate(13))
		}
	}
}

func ExampleOpen() {
	_, err := Open("no-such-library")
	fmt.Println(err != nil)
	// Output: true
}

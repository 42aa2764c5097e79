package librarytest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/testenv"
)

var (
	comments = regexp.MustCompile(`(?s:/\*.*?\*/)|//.*`)
	// declared finds the functions of device code, and constants.
	declared = regexp.MustCompile(`(?m)^[^#\n]*(?:__device__|_DECL__)[^;{}()]*?\s\**(\w+)\s*\(|^#define (CUDART_\w+)`)
	// absent has the names that the library leaves out.
	absent = regexp.MustCompile(`^(` + strings.Join([]string{
		`_[A-Za-z]\w*|__[A-Z]\w*|__(signbit|isnan|isinf|finite|isfinite)[dlf]?|__pow_helper|__cmath_power`, // Of hosts' libraries.
		`__nv_\w*_impl|__cuda\w+|__u128\w+`,                              // The toolkit's own.
		`__libcpp_\w+|__nv_(associate|memcpy_async|aligned)\w+|defined`,  // Other internals, and no function at all.
		`__pm\d|__(any|all|ballot|shfl)(_up|_down|_xor)?|any|all|ballot`, // Gone since sm_70.
		`d(add|sub|mul)|[a-z]+2double|double2[a-z]+|syncthreads_\w+`,     // Old spellings, without underscores.
		`\w+e8m0\w*`,                     // The scales of block formats.
		`\w*[cC]luster\w*|__isCtaShared`, // The compiler refuses these.
	}, "|") + `)$`)
)

// TestCoverage lists the names in the toolkit's headers that the library lacks.
func TestCoverage(t *testing.T) {
	toolkit := toolkitHeaders(t)
	preprocess := exec.CommandContext(t.Context(), testenv.Tool(t, "g++"), append(ownHeaders(t), "-E", "-dD", "-xc++", "-")...)
	preprocess.Stdin = strings.NewReader("#include <cuda_fp8.h>\n#include <cuComplex.h>\n#include <math_constants.h>\n")
	defined := map[string]bool{}
	for _, name := range regexp.MustCompile(`\w+`).FindAll(must(preprocess.Output())(t), -1) {
		defined[string(name)] = true
	}
	total := 0
	for _, pattern := range []string{
		"crt/math_functions.h", "crt/device_functions.h", "crt/device_double_functions.h", "crt/sm_[789]0_rt.h", "sm_*.h", "device_atomic_functions.h",
		"vector_functions.h", "cuda_fp16.h", "cuda_bf16.h", "cuda_fp8.h", "cuComplex.h", "math_constants.h",
	} {
		for _, path := range must(filepath.Glob(filepath.Join(toolkit, pattern)))(t) {
			var missing []string
			for _, match := range declared.FindAllStringSubmatch(comments.ReplaceAllString(string(must(os.ReadFile(path))(t)), ""), -1) {
				total++
				if name := match[1] + match[2]; !defined[name] && !absent.MatchString(name) {
					missing = append(missing, name)
				}
			}
			if slices.Sort(missing); missing != nil {
				t.Errorf("%s also has %s", filepath.Base(path), strings.Join(slices.Compact(missing), " "))
			}
		}
	}
	if total < 1500 {
		t.Errorf("only %d declarations were found", total)
	}
}

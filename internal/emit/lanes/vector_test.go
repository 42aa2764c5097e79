package lanes_test

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/cc"
	"github.com/kiln/kiln/internal/emit/lanes"
	"github.com/kiln/kiln/internal/testenv"
)

// mainSweeps has, for kernels of the benchmarks, a pattern that the sweeps with their real work match.
var mainSweeps = map[string]string{
	"Saxpy": `fmaf`, "Stencil": `kiln_f32`, "BlackScholes": `sqrtf|fmaf`, "Mandelbrot": `going`,
	"Gravity": `sqrtf`, "NBody": `sqrtf`, "MatMul": `fmaf`, "Reduce": `kiln_prefetch`, "ReduceTiles": `kiln_prefetch`,
}

func TestGCCVectorises(t *testing.T) {
	t.Setenv("CC", testenv.Tool(t, "gcc"))
	tool, err := cc.Find(cc.C)
	if err != nil || tool.Clang() {
		t.Skip("gcc is not GNU's: ", err)
	}
	compiler, err := kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff})
	if err != nil {
		t.Fatal(err)
	}
	defer compiler.Close()
	for _, level := range map[string][]string{"amd64": {"x86-64-v3", "x86-64-v4"}, "arm64": {"armv8-a"}}[runtime.GOARCH] {
		program, err := compiler.Compile(t.Context(), "cpu:"+level, kiln.File("../../../bench/kernels"), kiln.EmitSource())
		if err != nil {
			t.Fatal(err)
		}
		source, flags := string(program.Code()), append(lanes.Flags(false), "-fopt-info-vec-optimized")
		_, log, err := tool.Build(t.Context(), &cc.Request{Source: source, Level: level, Flags: flags, Format: driver.Object})
		if err != nil {
			t.Fatal(err, log)
		}
		for name, pattern := range mainSweeps {
			lines := loopsOf(source, name, regexp.MustCompile(pattern))
			if len(lines) == 0 {
				t.Errorf("%s at %s: no sweep for the vectoriser has %s", name, level, pattern)
			}
			for _, line := range lines {
				if !regexp.MustCompile(fmt.Sprintf(`:%d:\d+: optimized: loop vectorized`, line)).MatchString(log) {
					t.Errorf("%s at %s: the sweep at line %d is not vectorised", name, level, line)
				}
			}
		}
	}
}

// loopsOf returns the line numbers of a kernel's vector loops whose text, with the line before, matches a pattern.
func loopsOf(source, kernel string, pattern *regexp.Regexp) (numbers []int) {
	lines, inside := strings.Split(source, "\n"), false
	for i, line := range lines {
		if strings.HasPrefix(line, "static void kiln_blocks_") {
			inside = strings.Contains(line, "_"+kernel+"(")
		}
		indent, _, found := strings.Cut(line, "KILN_INDEPENDENT for")
		if !inside || !found {
			continue
		}
		if text, _, _ := strings.Cut(strings.Join(lines[i-1:], "\n"), "\n"+indent+"}"); pattern.MatchString(text) {
			numbers = append(numbers, i+1)
		}
	}
	return numbers
}

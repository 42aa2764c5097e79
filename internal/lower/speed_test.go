package lower_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/gofront"
	"github.com/kiln/kiln/internal/lower"
)

// shapes are kernels of many statements. Each part is repeated, with its number for #.
var shapes = []struct{ name, before, part, after string }{
	{"arithmetic", "", "s = s*s + #", ""},
	{"accesses", "", "a[n+#] = b[n+#] + s", ""},
	{"chain", "", "s = b[s] + #", ""},
	{"branches", "", "if b[#] > s { a[#] = s; s++ }", ""},
	{"selects", "", "if s > # { s -= 3 }", ""},
	{"returns", "", "if b[#] == s { return }", ""},
	{"exits", "s = func() int {", "if b[#] == s { return # }", "return 0 }()"},
	{"exits_with_variables", "s = func() int {", "v# := b[#]; if v#++; v# == s { return # }", "return 0 }()"},
	{"fallthroughs", "switch n {", "case #: s += b[#]; fallthrough", "default: }"},
	{"continues", "for range n {", "if b[#] == s { s++; continue }", "}"},
	{"cases", "switch n {", "case #: s = b[#]", "}"},
	{"loops", "", "for i := range n { s += b[i+#] }", ""},
	{"short_loops", "", "for i := range 4 { s = s*i + # }", ""},
	{"one_loop", "for i := range n {", "s = s*s + b[i+#]", "}"},
	{"variables", "", "v# := b[#]; if v# > s { a[0] = s; v# = n }; s += v#", ""},
	{"arrays", "", "v# := [2]int{s, #}; for i := range 2 { s *= v#[i] }", ""},
	{"calls", "f := func(i int) int { if i >= len(b) { return 0 }; return b[i] }", "s += f(n + #)", ""},
}

// BenchmarkRun reports the time for each statement, which is the same at both sizes if Run is linear.
func BenchmarkRun(b *testing.B) {
	for _, shape := range shapes {
		for _, statements := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(shape.name, "/", statements), func(b *testing.B) {
				lines := []string{`package k; import "github.com/kiln/kiln/gpu"; func K(t gpu.Thread, a, b []int, n, s int) {`, shape.before}
				for i := range statements {
					lines = append(lines, strings.ReplaceAll(shape.part, "#", fmt.Sprint(i)))
				}
				job := &driver.Job{Name: "k.go", Text: strings.Join(append(lines, shape.after, "a[0] = s }"), "\n")}
				for b.Loop() {
					b.StopTimer()
					kernels, err := gofront.Compile(b.Context(), job, nil)
					if b.StartTimer(); err == nil {
						_, err = lower.Run(b.Context(), kernels[0], forGPU)
					}
					if err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*statements), "µs/statement")
			})
		}
	}
}

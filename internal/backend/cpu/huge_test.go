package cpu_test

import (
	"slices"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/testenv"
)

// The suite's case of so many elements needs a GPU's memory. This one has as many threads.
func TestThreadsPast2To31(t *testing.T) {
	const n, source = 1<<31 + 5, `package k
import "github.com/kiln/kiln/gpu"
func Last(t gpu.Thread, out []int, n int) { if i := t.Index(); i >= n-len(out) && i < n { out[n-1-i] += i } }`
	testenv.Tool(t, "cc")
	compiler := must(kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff}))(t)
	dev := must(kiln.Open(kiln.Named("cpu"), kiln.WithCompiler(compiler)))(t)
	defer dev.Close()
	m, out := must(dev.Compile(t.Context(), kiln.Text("k.go", source)))(t), must(kiln.Alloc[int64](dev, 7))(t)
	check(t, must(m.Kernel(""))(t).Launch(kiln.For(n), out, n))
	if got := must(out.Download())(t); !slices.Equal(got, []int64{n - 1, n - 2, n - 3, n - 4, n - 5, n - 6, n - 7}) {
		t.Errorf("the last threads are %v", got)
	}
}

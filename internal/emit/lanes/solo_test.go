package lanes_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/testenv"
)

// shortLoops are the bodies of loops of 16 turns. The first few can be vectors, and in the rest a turn sees another's store.
var shortLoops = []string{
	"f[l] += float32(n) * g[l]",
	"g[l] = math.Float32frombits(x[l+n]&0x3fffffff) - f[l]",
	"f[l] = float32(math.FMA(float64(f[l]), 3, 1))",
	"u[l] = uint32(b[l+1])<<3 ^ x[n]",
	"b[l] = uint8(u[l] * x[l])",
	"u[l] += uint32(l)",
	"u[l] = uint32(int32(u[l]) >> 3)",
	"x[l+n] = u[l] + 7",
	"u[l+16] = u[l] * 3",
	"u[l+1] = u[l] * 3",
	"u[l] += u[3]",
	"u[l+n] += u[l]",
	"x[l+1] += y[l]",
	"u[l] = x[l]; u[l+2] = x[l+9]",
}

func TestShortLoopsOfOneThread(t *testing.T) {
	testenv.Tool(t, "cc")
	source := `package solo
		import ("math"; "github.com/kiln/kiln/gpu")
		//kiln:block 1
		func Solo(t gpu.Thread, x, y []uint32, n int) {
			var f, g [16]float32
			var u [32]uint32
			var b [32]uint8
			for range n {`
	for _, body := range shortLoops {
		source += fmt.Sprintf("\nfor l := range 16 { %s }", body)
	}
	// These read their counters afterwards.
	source += "\nl := 0\nfor ; l < 16; l++ { u[l] += x[l] }\nm := 2\nfor ; m < 18; m++ { u[m] += uint32(m) }\nu[31] += uint32(100*l + m)"
	source += "\n}\nfor i := range 16 { x[64+3*i], x[65+3*i], x[66+3*i] = math.Float32bits(f[i]+g[i]), u[i]+u[i+16], uint32(b[i]) }\n}"
	var results [][]uint32
	for _, device := range []string{"interp", "cpu"} {
		module, random, x := compile(t, device, kiln.Text("solo.go", source), kiln.Unchecked()), rand.New(rand.NewPCG(1, 2)), make([]uint32, 112)
		for i := range x {
			x[i] = random.Uint32()
		}
		kernel, err := module.Kernel("Solo")
		if err != nil {
			t.Fatal(err)
		}
		buffer, err := kiln.Upload(module.Device(), x)
		if err == nil {
			err = kernel.Launch(kiln.Grid(1), buffer, buffer, 3)
		}
		if err == nil {
			x, err = buffer.Download()
		}
		if results = append(results, x); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(results[0], results[1]) {
		t.Errorf("cpu gives %x, want %x", results[1], results[0])
	}
}

// The products of package array depend on this for their speed.
func TestAPatchOfAProductIsVectors(t *testing.T) {
	testenv.Tool(t, "cc")
	if runtime.GOARCH != "amd64" {
		t.Skip("the kernel's own constants are those of AVX-512")
	}
	compiler, err := kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff})
	if err != nil {
		t.Fatal(err)
	}
	defer compiler.Close()
	program, err := compiler.Compile(t.Context(), "cpu:x86-64-v4", kiln.Files(os.DirFS("../../../array/internal/ops/kernels"), "panels.go", "product.go", "element.go"),
		kiln.Instantiate("MultiplyPanels[Single, float32, float32, float32]"), kiln.Unchecked(), kiln.EmitSource())
	if err != nil {
		t.Fatal(err)
	}
	if count := strings.Count(string(program.Code()), "= kiln_vector_fma(f32, 16,"); count != 24 {
		t.Errorf("it has %d products of vectors, want 24", count)
	}
}

package lazy_test

import (
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
	"github.com/kiln/kiln/array/internal/likegpu"
	"github.com/kiln/kiln/internal/testenv"
)

func open(t testing.TB, name string) *kiln.Device {
	compiler, err := kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff})
	if err != nil {
		t.Fatal(err)
	}
	dev, err := kiln.Open(kiln.Named(name), kiln.WithCompiler(compiler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { dev.Close() })
	return dev
}

// eachGeometry runs a test with the kernels for cores and those for GPUs, or else on the device that is named.
func eachGeometry(t *testing.T, test func(t *testing.T, dev *kiln.Device)) {
	if os.Getenv("KILN_TEST_DEVICE") != "" {
		testenv.EachDevice(t, func(t *testing.T, name string) { test(t, open(t, name)) })
		return
	}
	for _, name := range []string{"interp", likegpu.Name} {
		t.Run(name, func(t *testing.T) { test(t, open(t, name)) })
	}
}

func normals(n int) []float32 {
	values, random := make([]float32, n), rand.New(rand.NewPCG(uint64(n), 1))
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

func requireClose(t *testing.T, name string, a *array.Array, want []float64, tolerance float64) {
	t.Helper()
	got, err := array.Values[float64](a.Cast(array.Float64))
	if err != nil || len(got) != len(want) {
		t.Fatalf("%s: got %d values, want %d: %v", name, len(got), len(want), err)
	}
	for i, x := range want {
		if !(math.Abs(got[i]-x) <= tolerance*(1e-3+math.Abs(x))) && got[i] != x && !(math.IsNaN(x) && math.IsNaN(got[i])) {
			kernels, _ := array.Explain(a)
			t.Fatalf("%s: element %d is %v, want %v; kernels: %+v", name, i, got[i], x, kernels)
		}
	}
}

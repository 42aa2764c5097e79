package ops

import (
	"bytes"
	"cmp"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/ffi"
	"github.com/kiln/kiln/internal/logs"
	"github.com/kiln/kiln/internal/scalar"
	"github.com/kiln/kiln/internal/testenv"
)

// oneDevice is the interpreter, unless another is named: a C compiler would take too long over so many kernels.
func oneDevice(t *testing.T) *kiln.Device {
	t.Setenv("KILN_CACHE", "off")
	dev := must(kiln.Open(kiln.Named(cmp.Or(os.Getenv("KILN_TEST_DEVICE"), "interp"))))
	t.Cleanup(func() { dev.Close() })
	return dev
}

// contiguous returns a product of two matrices each, which the bits of flips transpose.
func contiguous(m, k, n, flips int) MatMul {
	c := MatMul{Type: scalar.Float32}
	c.Batch, c.M, c.K, c.N = 2, m, k, n
	if c.A = (Factor{Batch: m * k, Line: k, Deep: 1}); flips&1 != 0 {
		c.A.Line, c.A.Deep = 1, m
	}
	if c.B = (Factor{Batch: k * n, Line: 1, Deep: n}); flips&2 != 0 {
		c.B.Line, c.B.Deep = k, 1
	}
	return c
}

func checkMatMul(t *testing.T, dev *kiln.Device, c MatMul) {
	t.Helper()
	a, b, want := smallIntegers[float32](c.Batch*c.M*c.K), smallIntegers[float32](c.Batch*c.K*c.N), make([]float32, c.Parts*c.Batch*c.M*c.N)
	for i := range want {
		part, batch, row, column := i/c.N/c.M/c.Batch, i/c.N/c.M%c.Batch, i/c.N%c.M, i%c.N
		for k := part * c.Length; k < min((part+1)*c.Length, c.K); k++ {
			want[i] += a[batch*c.A.Batch+row*c.A.Line+k*c.A.Deep] * b[batch*c.B.Batch+column*c.B.Line+k*c.B.Deep]
		}
	}
	if got := must(result[float32](dev, c, len(want), bytesOf(dev, a), bytesOf(dev, b))); !slices.Equal(got, want) {
		t.Errorf("%+v is wrong", c)
	}
}

func TestMatMulWithEveryTile(t *testing.T) {
	dev := oneDevice(t)
	info := dev.Info()
	for i, option := range tiles {
		tile := option.tile
		if i%2 == 1 {
			tile = tile.turned()
		}
		c := contiguous(tile.rows()+3, 2*tile.step()+5, tile.columns()+1, i/2+i)
		if c.tile = tile; c.fits(&info) {
			checkMatMul(t, dev, c.divided(1+i%3/2, tile.step()))
		}
	}
}

func TestABrokenLibraryGivesOneWarningAndTheKernel(t *testing.T) {
	var log bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	t.Setenv("KILN_LOG", "")
	warnings = logs.Once{}
	dev := oneDevice(t)
	stateOf(dev).library.path = func() string { return filepath.Join(t.TempDir(), "missing.so") }
	for k := range 2 {
		c := contiguous(5, 6+k, 7, 0).Fit(dev)
		c.Library = true
		checkMatMul(t, dev, c)
	}
	if text := log.String(); strings.Count(text, "cuBLAS does not work") != 1 || !strings.Contains(text, "missing.so") {
		t.Errorf("the log is %q", text)
	}
}

func TestALibraryWithNoAlgorithmIsNotCalledAndEndsWithItsDevice(t *testing.T) {
	path := testenv.BuildPlugin(t, ".", "testdata/cublas.c")
	count := func(name string) int32 { return int32(must(ffi.Open(path)).Func(name).Call()) }
	t.Setenv("KILN_LOG", "off")
	for range 2 {
		dev := oneDevice(t)
		stateOf(dev).library.path = func() string { return path }
		c := contiguous(5, 6, 7, 0).Fit(dev)
		c.Library = true
		checkMatMul(t, dev, c)
		handles := count("handles")
		if err := dev.Close(); err != nil || handles != 1 || count("handles") != 0 || count("products") != 0 {
			t.Errorf("%d handles, then %d, and %d products: %v", handles, count("handles"), count("products"), err)
		}
	}
}

package lazy_test

import (
	"slices"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
	"github.com/kiln/kiln/array/internal/likegpu"
)

func TestSumOverAWarpOf64Lanes(t *testing.T) {
	t.Setenv("KILN_INTERP_LANES", "64")
	dev, err := kiln.Open(kiln.Named(likegpu.Name))
	if err != nil {
		t.Fatal(err)
	}
	defer dev.Close()
	sum := array.From(dev, slices.Repeat([]float32{1}, 64)).Sum()
	if got, err := array.Item[float32](sum); got != 64 || dev.Info().WarpSize != 64 {
		t.Errorf("got %v, %v, with %d lanes", got, err, dev.Info().WarpSize)
	}
}

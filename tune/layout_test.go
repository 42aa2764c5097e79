package tune

import (
	"math"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/gpu"
)

// agree holds the host's judgement to want. The device may only accept what the host does, and must for plain floats.
func agree[T any](t *testing.T, c *checker, want, plain bool, got, reference []T) {
	t.Helper()
	dev, ctx := c.stream.Device(), t.Context()
	g := must(findArguments(&Job{Args: []any{must(kiln.Upload(dev, got))}}, dev))
	a := g.arrays[0]
	a.Want = must(kiln.Upload(dev, reference))
	if err := a.open(ctx, c.stream, 0, nil); err != nil || a.reset(true) != nil {
		t.Fatal(err)
	}
	err := a.judge(must(c.download(ctx, a)))
	if passed := must(c.passes(ctx, a)); (err == nil) != want || passed && !want || plain && passed != want {
		t.Errorf("%T %v against %v: the host says %v, and the device %v", got, got, reference, err, passed)
	}
}

func TestTolerances(t *testing.T) {
	defer func(was func(kiln.Info, int) bool) { scanned = was }(scanned)
	scanned = func(kiln.Info, int) bool { return true }
	c := newChecker(t.Context(), open(t, device).Stream(), nil)
	nan, inf, unwritten := float32(math.NaN()), float32(math.Inf(1)), math.Float32frombits(math.MaxUint32)
	for _, each := range []struct {
		got, reference float32
		want           bool
	}{
		{1.0001, 1, true}, {1.001, 1, false},
		{5e-5, 0, true}, {5e-4, 0, false}, // The huge neighbour widens nothing.
		{-nan, nan, true}, {nan, 1, false}, {1, nan, false}, {unwritten, nan, false},
		{inf, inf, true}, {-inf, inf, false}, {math.MaxFloat32, inf, false}, {inf, math.MaxFloat32, false},
	} {
		agree(t, c, each.want, true, []float32{1, 1, 1, 1e30, each.got}, []float32{1, 1, 1, 1e30, each.reference})
	}
	// Nor does a mask, even if most values are that.
	agree(t, c, false, true, []float32{-1e30, -1e30, -1e30, 1, 5}, []float32{-1e30, -1e30, -1e30, 1, 2})
	agree(t, c, false, true, []float32{2e-20}, []float32{1e-20})
	agree(t, c, true, true, []float64{1 + 1e-13}, []float64{1})
	agree(t, c, false, true, []float64{1 + 1e-9}, []float64{1})
	agree(t, c, true, true, []complex64{1 + 2.0001i}, []complex64{1 + 2i})
	agree(t, c, false, true, []int64{1<<60 + 1}, []int64{1 << 60})
	for step, want := range map[uint8]bool{1: true, 7: false} {
		agree(t, c, want, true, []gpu.Float16{gpu.Float16FromBits(0x3c00 + uint16(step))}, []gpu.Float16{gpu.ToFloat16(1.0)})
		agree(t, c, want, true, []gpu.BFloat16{gpu.BFloat16FromBits(0x3f80 + uint16(step))}, []gpu.BFloat16{gpu.ToBFloat16(1.0)})
		agree(t, c, want, true, []gpu.Float8E4M3{gpu.Float8E4M3FromBits(0x38 + step)}, []gpu.Float8E4M3{gpu.ToFloat8E4M3(1.0)})
		agree(t, c, want, true, []gpu.Float8E5M2{gpu.Float8E5M2FromBits(0x3c + step)}, []gpu.Float8E5M2{gpu.ToFloat8E5M2(1.0)})
	}
	type mixed struct {
		ID     int8
		Far, X float32
	}
	agree(t, c, true, false, []mixed{{1, 1e9 + 128, 1}}, []mixed{{1, 1e9, 1}})
	agree(t, c, false, false, []mixed{{1, 1e9, 1.01}}, []mixed{{1, 1e9, 1}})
	agree(t, c, false, false, []mixed{{2, 1e9, 1}}, []mixed{{1, 1e9, 1}})
}

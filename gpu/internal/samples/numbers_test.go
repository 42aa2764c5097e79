package samples_test

import (
	"math"
	"strings"
	"testing"

	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/gpu/internal/samples"
)

// The narrow floats and Rand are compared with the host's, which package gpu's tests check.

func widen(codes [4]uint16) []float32 {
	return []float32{
		gpu.Float16FromBits(codes[0]).Float32(), gpu.BFloat16FromBits(codes[1]).Float32(),
		gpu.Float8E4M3FromBits(uint8(codes[2])).Float32(), gpu.Float8E5M2FromBits(uint8(codes[3])).Float32(),
	}
}

func testNarrow[F gpu.Float](t *testing.T, r runner) {
	in := []F{0, F(math.NaN()), F(math.Inf(1)), F(math.Inf(-1)), F(math.Pow(2, 200))}
	random := seeded()
	for range 5000 {
		// With few bits, many are ties, which the two beside them just miss.
		x := math.Ldexp(float64(random.IntN(8192)>>random.IntN(10)), []int{-146, -40, -15, 100}[random.IntN(4)]+random.IntN(25))
		in = append(in, F(x), F(-x*(1+0x1p-23)), F(x*(1-0x1p-50)), F(-x*(1+0x1p-50)))
	}
	codes := make([]uint16, 4*len(in))
	r.run(t, instance[F]("Narrow", samples.Narrow[F]), line(4, 64), in, codes)
	for i, x := range in {
		want := [4]uint16{gpu.ToFloat16(x).Bits(), gpu.ToBFloat16(x).Bits(), uint16(gpu.ToFloat8E4M3(x).Bits()), uint16(gpu.ToFloat8E5M2(x).Bits())}
		expect(t, x, widen([4]uint16(codes[4*i:])), widen(want))
	}
}

func testWiden(t *testing.T, r runner) {
	in := generate(1<<16, func(i int) gpu.Float16 { return gpu.Float16FromBits(uint16(i)) })
	got := make([]float32, 4*len(in))
	r.run(t, kernel{"Widen", samples.Widen}, line(4, 64), in, got)
	var want []float32
	for _, h := range in {
		want = append(want, widen([4]uint16{h.Bits(), h.Bits(), h.Bits(), h.Bits()})...)
	}
	expect(t, "values", got, want)
}

func testDots(t *testing.T, r runner) {
	random := seeded()
	bytes := func(int) uint8 { return uint8(random.Uint32()) }
	x, y, got, want := generate(1003, bytes), generate(1003, bytes), make([]int32, 2), make([]int32, 2)
	for i := 4; i < 1000; i++ { // The last three bytes fill no word.
		want[0] += int32(x[i]) * int32(y[i])
		want[1] += int32(int8(x[i])) * int32(int8(y[i]))
	}
	dots := kernel{"Dots", samples.Dots}
	r.run(t, dots, line(2, 32), 4, x, y, got)
	expect(t, "products", got, want)
	r.run(t, dots, line(2, 32), len(x), x, y, got)
	expect(t, "products of nothing", got, want)

	if err := r.launch(t, dots, line(2, 32), []any{2, x, y, got}); err == nil || !strings.Contains(err.Error(), "not aligned") {
		t.Errorf("words at an odd place give %v", err)
	}
}

// The vectors are those for "philox4x32 10" in tests/kat_vectors of Random123, by D. E. Shaw Research.
func testPhilox(t *testing.T, r runner) {
	got := []uint32{
		0, 0, 0, 0, 0, 0,
		0xffffffff, 0xffffffff, 0xffffffff, 0xffffffff, 0xffffffff, 0xffffffff,
		0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xa4093822, 0x299f31d0,
	}
	r.run(t, kernel{"Philox", samples.Philox}, line(1, 32), got)
	expect(t, "words", got, []uint32{
		0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8, 0, 0,
		0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd, 0xffffffff, 0xffffffff,
		0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1, 0xa4093822, 0x299f31d0,
	})
}

func testDraws(t *testing.T, r runner) {
	const seed, streams = uint64(0x0123456789abcdef), 500
	got := make([]float64, 8*streams)
	r.run(t, kernel{"Draws", samples.Draws}, line(2, 64), seed, got)
	for i := range streams {
		host, row := gpu.NewRand(seed, i), got[8*i:]
		expect(t, i, row[:4], []float64{float64(host.Float32()), host.Float64(), float64(host.IntN(10)), float64(host.Uint32())})
		for j := range 2 {
			single, double := float64(host.NormFloat32()), host.NormFloat64()
			if !(math.Abs(row[4+j]-single) < 1e-5 && math.Abs(row[6+j]-double) < 1e-13) {
				t.Fatalf("stream %d gives %v and %v, want %v and %v", i, row[4+j], row[6+j], single, double)
			}
		}
	}
}

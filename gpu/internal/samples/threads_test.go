package samples_test

import (
	"slices"
	"testing"

	"github.com/kiln/kiln/gpu/internal/samples"
)

func coordinates(n int, size [3]int) [3]int {
	return [3]int{n % size[0], n / size[0] % size[1], n / size[0] / size[1]}
}

func testPlaces(t *testing.T, r runner) {
	s := shape{grid: [3]int{2, 3, 4}, block: [3]int{7, 5, 3}}
	var want []int
	for i := range s.threads() {
		rank := i % s.blockThreads()
		thread, block := coordinates(rank, s.block), coordinates(i/s.blockThreads(), s.grid)
		for axis := range 3 {
			want = append(want, block[axis]*s.block[axis]+thread[axis])
		}
		want = append(want, thread[0], thread[1], thread[2], 7, 5, 3, rank%r.lanes, rank/r.lanes, r.lanes)
	}
	got := make([]int, len(want))
	r.run(t, kernel{"Places", samples.Places}, s, got)
	expect(t, "places", got, want)
}

func testStride(t *testing.T, r runner) {
	for _, n := range []int{0, 1, 119, 120, 121, 1000} {
		got, want := make([]int, n), make([]int, n)
		for i := range min(n, 900) {
			want[i] = i%120 + 1
		}
		r.run(t, kernel{"Visit", samples.Visit}, line(3, 40), 900, got)
		expect(t, n, got, want)
	}
}

func testTranspose(t *testing.T, r runner) {
	const rows, columns = 19, 30
	in, got := generate(rows*columns, func(i int) float32 { return float32(i) }), make([]float32, rows*columns)
	s := shape{grid: [3]int{4, 3, 1}, block: [3]int{samples.Tile, samples.Tile, 1}}
	r.run(t, kernel{"Transpose", samples.Transpose}, s, rows, columns, in, got)
	expect(t, "transpose", got, generate(len(in), func(i int) float32 { return in[i%rows*columns+i/rows] }))
}

func testChains(t *testing.T, r runner) {
	got := make([]int32, 3)
	r.run(t, kernel{"Chains", samples.Chains}, line(1, 1), got)
	expect(t, "counts", got, []int32{3, 10, 20})
}

func testDynamicShared(t *testing.T, r runner) {
	s := line(3, 100)
	s.shared = 8*101 + 7
	got, lengths := generate(300, func(i int) float64 { return float64(i) }), make([]int, 300)
	want := slices.Clone(got)
	for block := range slices.Chunk(want, 100) {
		slices.Reverse(block)
	}
	r.run(t, kernel{"Reverse", samples.Reverse}, s, got, lengths)
	expect(t, "reversed", got, want)
	expect(t, "lengths", lengths, slices.Repeat([]int{101}, 300))
}

func testWarpBarrier(t *testing.T, r runner) {
	if r.lanes == 1 {
		t.Skip("a warp has no pairs")
	}
	s := line(2, 100)
	s.shared = 400
	got := generate(200, func(i int) int32 { return int32(i) })
	r.run(t, kernel{"Neighbours", samples.Neighbours}, s, got)
	expect(t, "swapped", got, generate(200, func(i int) int32 { return int32(i ^ 1) }))
}

package ops

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kiln/kiln/internal/scalar"
)

func TestSortByDigits(t *testing.T) {
	dev := oneDevice(t)
	if dev.Info().Name != "interp:0" && !isCUDA(dev) {
		t.Skip("only CUDA sorts so")
	}
	const rows, n = 2, 10007
	random, in := rand.New(rand.NewPCG(5, 6)), make([]float32, rows*n)
	for i := range in {
		in[i] = float32(random.IntN(4000)-2000) / 7
	}
	got := must(result[int](dev, Sort{Type: scalar.Float32, Rows: rows, N: n, Kept: n, Indices: true, radix: true}, len(in), bytesOf(dev, in)))
	for row := range rows {
		want := make([]int, n)
		for i := range want {
			want[i] = i
		}
		slices.SortStableFunc(want, func(i, j int) int { return cmp.Compare(in[row*n+i], in[row*n+j]) })
		if !slices.Equal(got[row*n:][:n], want) {
			t.Errorf("row %d is out of order", row)
		}
	}
}

package lanes_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/kiln/kiln"
)

// TestAccessesKeepTheirOrder has each thread load and store the same bytes as several types,
// some through a view that the compiler cannot follow.
func TestAccessesKeepTheirOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var source strings.Builder
	source.WriteString("package aliases\nimport \"github.com/kiln/kiln/gpu\"\n")
	for n := range 12 {
		fmt.Fprintf(&source, "func K%d(t gpu.Thread, out []int64, in []int32, a int) {\n", n)
		source.WriteString("i, v, other := t.BlockIdx().X*t.BlockThreads()+t.Rank(), a, out[uint(in[0]+100)>>63:]\n_ = other\n")
		cell, views := 8<<random.IntN(2), []string{"out", "other"}[:1+n%2]
		for range 4 + random.IntN(8) {
			size := 2 << random.IntN(3)
			place := fmt.Sprintf("gpu.Reinterpret[[%d]int%d](%s)[i][%d]", cell/size, 8*size, views[random.IntN(len(views))], random.IntN(cell/size))
			switch store := fmt.Sprintf("%s = int%d(v*%d + i)\n", place, 8*size, random.Int32()); random.IntN(8) {
			case 0:
				fmt.Fprintf(&source, "if v&4 == 0 { %s }\n", store)
			case 1, 2:
				fmt.Fprintf(&source, "v += int(%s)\n", place)
			default:
				source.WriteString(store)
			}
		}
		source.WriteString("out[len(out)/2+i] = int64(v)\n}\n")
	}
	agree(t, kiln.Text("aliases.go", source.String()))
}

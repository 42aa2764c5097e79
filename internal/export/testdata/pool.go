package pool

import "github.com/kiln/kiln/gpu"

// Chain ends only if blocks start in rising order, since each waits for the one before.
func Chain(t gpu.Thread, turn *int32, out []uint32) {
	me, x := t.BlockIdx().X, uint32(1)
	for range 20000 {
		x = x*x + 1 + uint32(me)
	}
	for gpu.AtomicAdd(turn, 0) != int32(me) {
	}
	out[me] = x | 1
	gpu.AtomicAdd(turn, 1)
}

func Add(t gpu.Thread, x []int32) {
	if i := t.Index(); i < len(x) {
		x[i]++
	}
}

func Chat(t gpu.Thread) { gpu.Printf("%d\n", t.Index()) }

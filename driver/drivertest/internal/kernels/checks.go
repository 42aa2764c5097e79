package kernels

import "github.com/kiln/kiln/gpu"

// The suite finds the line of each failure by its comment.

// Scatter writes 1 where each thread's index says.
func Scatter(t gpu.Thread, out, at []int32) {
	out[at[t.Index()]] = 1 // fails: bounds
}

// Divide divides 100 by each element.
func Divide(t gpu.Thread, x []int32) {
	x[t.Index()] = 100 / x[t.Index()] // fails: division
}

// Insist panics in one thread.
func Insist(t gpu.Thread, x, y, z int) {
	if t.Index() == x && t.IndexY() == y && t.IndexZ() == z {
		panic("100% wrong") // fails: panic
	}
}

// Rotate moves each value one thread down, several times, with barriers in between.
func Rotate(t gpu.Thread, x, at []int32) {
	tile, i := gpu.Shared[[64]int32](t), t.Rank()
	for range 3 {
		tile[i] = x[at[i]] // fails: before a barrier
		t.Barrier()
		x[i] = tile[(i+1)%64]
		t.Barrier()
	}
}

// Handshake has one thread wait until thread 0 has stored a value and raised a flag.
func Handshake(t gpu.Thread, flag *int32, x []int32, at, waiter int) {
	switch t.Index() {
	case 0:
		x[at] = 7 // fails: before a flag
		gpu.Fence()
		gpu.AtomicStore(flag, 1)
	case waiter:
		for gpu.AtomicLoad(flag) == 0 { //nolint:revive // It only waits.
		}
	}
}

// Show prints a value of each kind.
func Show(_ gpu.Thread, b bool, i int8, u uint64, f float32, d float64) {
	gpu.Printf("%v %d %x %v %.2f 100%%\n", b, i, u, f, d)
}

// Chatter prints each thread's index, and then writes to an element.
func Chatter(t gpu.Thread, out []int32, at int) {
	gpu.Printf("%d\n", t.Index())
	gpu.AtomicAdd(&out[at], 1) // fails: after printing
}

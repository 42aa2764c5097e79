// Package unusual has kernels whose names, parameters or memory are awkward in PTX.
package unusual

import "github.com/kiln/kiln/gpu"

func Empty(t gpu.Thread) {}

func WARP_SZ(t gpu.Thread, out []int) { out[0] = 1 }

func Größe(t gpu.Thread, out []int) { out[0] = 1 }

func NoSize(t gpu.Thread, _ struct{}, out []int, none [0]int, last struct{}) {
	out[0] = len(none)
}

func OnlyFails(t gpu.Thread) { panic("always") }

func OnlyPrints(t gpu.Thread, ok bool, x float32) { gpu.Printf("%v %v\n", ok, x) }

func Forever(t gpu.Thread, out []int) {
	for {
	}
}

func Far(t gpu.Thread, huge *[1 << 33]int32, rows [][1 << 32]byte, i int) {
	huge[1<<32+1] = huge[1<<30] + int32(rows[i][1<<31+5]+rows[uint32(i)][i])
}

var (
	nothing = [0]int32{}
	odd     = [3]uint8{1, 2, 3}
)

func Tables(t gpu.Thread, out []int32, i int) {
	if i < 0 {
		out[0] = nothing[:][-i]
	}
	out[1] = int32(odd[i])
}

func AnySpace(t gpu.Thread, out []int32, i int) {
	var local [4]int32
	choices := [...][]int32{out, local[:], gpu.Shared[[4]int32](t)[:], gpu.DynamicShared[int32](t), nil}
	choices[i][i] = choices[i+1][i]
}

func ZeroDivisor(t gpu.Thread, out []int, small []int32) {
	zero := 0
	out[0], small[0] = out[1]/zero, small[1]%int32(zero)
}

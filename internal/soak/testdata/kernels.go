package kernels

import "github.com/kiln/kiln/gpu"

// Salt makes each new program compute something of its own.
const Salt = 0

func Step(t gpu.Thread, x []uint32, times, plus uint32, n int32) {
	if i := t.Index(); i < int(n) {
		x[i] = x[i]*times + plus + Salt
	}
}

func Poke(_ gpu.Thread, x []uint32, at int) { x[at] = 1 }

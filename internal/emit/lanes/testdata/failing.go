package hard

import "github.com/kiln/kiln/gpu"

// Threads keep what they stored before they failed, and store nothing after.
func FailsBetweenStores(t gpu.Thread, out []int64, in []int32, a int) {
	i := id(t)
	out[i] = 1
	if in[i] > 0 {
		out[i] += int64(in[i+2950])
	}
	out[i] += int64(gpu.WarpSum(t, 1))
}

// A check that all threads share is not made ahead of an atomic, or for threads that skip it.
func FailsAfterAnAtomic(t gpu.Thread, out []int64, in []int32, a int) {
	i := id(t)
	gpu.AtomicAdd(&out[i], 1)
	if in[i] > 100 {
		out[i] += int64(in[a])
	}
	out[i] *= 3
}

// Threads that have failed do not hold up a barrier, and leave their loop's variables alone.
func FailsInALoop(t gpu.Thread, out []int64, in []int32, a int) {
	sum := 0
	for j := id(t); j < 3100; j += 700 {
		sum += int(in[j])
		out[id(t)] = int64(sum)
	}
	out[id(t)] += int64(gpu.WarpSum(t, 1))
}

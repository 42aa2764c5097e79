package difftest_test

const firstRareSeed = 1 << 60

// rare holds statements that the generator seldom or never writes.
var rare = []string{
	`// A wide store must not overtake a store of another type.
	a[0] = 1
	gpu.Reinterpret[uint32](a)[0] = 2
	a[1] = 3`,

	`// The counter steps over its bound, and wraps, after a multiple of 8 iterations.
	for i := int16(24700); i < 32767; i += 101 {
		h = h*3 + 1
	}`,

	`// The counter starts as a constant, and wraps below zero in its first step.
	for i, fuel := uint32(892354865), 0; i >= 5; i -= 2125506212 {
		if fuel++; fuel > 9 {
			break
		}
		h = mix(h, 1<<32)
	}`,

	`// A buffer and a table share a slice that is only read.
	from := primes[:]
	if n > 3 {
		from = a
	}
	a[1] = from[m&7]`,

	`// A buffer and a local array share a slice that no atomic works on.
	local := [4]int32{1, 2, 3, 4}
	from := local[:]
	if n > 3 {
		from = a
	}
	gpu.AtomicAdd(&a[1], from[m&3])`,

	`// Pointers into each space go through memory.
	var local [4]int32
	views := [...][]int32{a, b, local[:], shared[:]}
	for i := range 9 {
		views[(i+n)&3][i&3] += views[(i*m)&3][1] + int32(i)
	}
	h = uint64(local[n&3] + shared[m&3])`,
}

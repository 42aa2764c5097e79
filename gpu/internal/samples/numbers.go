package samples

import "github.com/kiln/kiln/gpu"

// Narrow writes each number's code in the four narrow types.
func Narrow[F gpu.Float](t gpu.Thread, in []F, out []uint16) {
	for i := range t.Stride(len(in)) {
		out[4*i] = gpu.ToFloat16(in[i]).Bits()
		out[4*i+1] = gpu.ToBFloat16(in[i]).Bits()
		out[4*i+2] = uint16(gpu.ToFloat8E4M3(in[i]).Bits())
		out[4*i+3] = uint16(gpu.ToFloat8E5M2(in[i]).Bits())
	}
}

// Widen writes each code's value in the four narrow types.
func Widen(t gpu.Thread, in []gpu.Float16, out []float32) {
	for i := range t.Stride(len(in)) {
		code := in[i].Bits()
		out[4*i] = in[i].Float32()
		out[4*i+1] = gpu.BFloat16FromBits(code).Float32()
		out[4*i+2] = gpu.Float8E4M3FromBits(uint8(code)).Float32()
		out[4*i+3] = gpu.Float8E5M2FromBits(uint8(code)).Float32()
	}
}

// Dots adds to out the dot products of x and y from skip on, as unsigned and as signed bytes.
func Dots(t gpu.Thread, skip int, x, y []uint8, out []int32) {
	xs, ys := gpu.Reinterpret[uint32](x[skip:]), gpu.Reinterpret[uint32](y[skip:])
	var unsigned uint32
	var signed int32
	for i := range t.Stride(len(xs)) {
		unsigned = gpu.Dot4(xs[i], ys[i], unsigned)
		signed = gpu.Dot4(int32(xs[i]), int32(ys[i]), signed)
	}
	gpu.AtomicAdd(&out[0], int32(unsigned))
	gpu.AtomicAdd(&out[1], signed)
}

// Philox replaces each run of a counter and a key by the counter's output.
func Philox(t gpu.Thread, words []uint32) {
	for i := range t.Stride(len(words) / 6) {
		w := words[6*i:]
		result := gpu.Philox([4]uint32{w[0], w[1], w[2], w[3]}, [2]uint32{w[4], w[5]})
		copy(w, result[:])
	}
}

// Draws writes 8 numbers from each stream: two uniform, one below 10, a word, and four normal.
func Draws(t gpu.Thread, seed uint64, out []float64) {
	for i := range t.Stride(len(out) / 8) {
		r, row := gpu.NewRand(seed, i), out[8*i:]
		row[0], row[1], row[2], row[3] = float64(r.Float32()), r.Float64(), float64(r.IntN(10)), float64(r.Uint32())
		for j := range 2 {
			row[4+j], row[6+j] = float64(r.NormFloat32()), r.NormFloat64()
		}
	}
}

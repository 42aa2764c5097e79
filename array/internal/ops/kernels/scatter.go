package kernels

import "github.com/kiln/kiln/gpu"

// A scatter adds the rows of a source to the rows of a result that some indices name. The indices are sorted, so that
// each element of the result can gather its own terms, in a fixed order. Move i takes row from[i] to row to[i].

// Chunk is how many terms of one row are summed ahead, so that a common index does not fall to one thread.
const Chunk = 256

// List checks the indices into a result of n rows, and counts them from the first.
func List[K uint32 | uint64](t gpu.Thread, rows []K, indices []int, n int) {
	if i := t.Index(); i < len(rows) {
		row := indices[i]
		if row < 0 {
			row += n
		}
		// The other kernels run all the same, so they get a row that exists.
		if rows[i] = K(min(max(row, 0), n-1)); row < 0 || row >= n {
			panic("an index of take or scatter_add is out of range")
		}
	}
}

// Bound finds where the moves to each row start.
func Bound[K uint32 | uint64](t gpu.Thread, starts []uint32, to []K) {
	for row := range t.Stride(len(starts)) {
		low, high := uint32(0), uint32(len(to))
		for low < high {
			if middle := (low + high) / 2; to[middle] < K(row) {
				low = middle + 1
			} else {
				high = middle
			}
		}
		starts[row] = low
	}
}

// SumChunks sums each chunk of moves that all go to one row. The source is matrices of a row for each move.
func SumChunks[K uint32 | uint64, S Sum](t gpu.Thread, chunks, source []S, to []K, from []int, columns int) {
	count := len(from) / Chunk
	for i := range t.Stride(len(chunks)) {
		matrix, first, column := i/columns/count, i/columns%count*Chunk, i%columns
		if to[first] != to[first+Chunk-1] {
			continue
		}
		var sum, excess S
		for _, row := range from[first : first+Chunk] {
			sum, excess = compensated(sum, excess, source[(matrix*len(from)+row)*columns+column])
		}
		chunks[i] = sum
	}
}

// Gather sums the terms of each element of the result, starting from a zero of either sign.
func Gather[S Sum](t gpu.Thread, out, chunks, source []S, from []int, starts []uint32, columns int, zero S) {
	rows := len(starts) - 1
	for i := range t.Stride(len(out)) {
		matrix, row, column := i/columns/rows, i/columns%rows, i%columns
		sum, excess, term := zero, S(0), S(0)
		for j, end := int(starts[row]), int(starts[row+1]); j < end; {
			if j%Chunk == 0 && j+Chunk <= end {
				term = chunks[(matrix*(len(from)/Chunk)+j/Chunk)*columns+column]
				j += Chunk
			} else {
				term = source[(matrix*len(from)+from[j])*columns+column]
				j++
			}
			sum, excess = compensated(sum, excess, term)
		}
		out[i] = sum
	}
}

// Unsort puts the kept elements of each sorted row of n back where they came from.
func Unsort[S Sum](t gpu.Thread, out, sorted []S, indices []int, n, kept int) {
	for i := range t.Stride(len(sorted)) {
		out[i/kept*n+indices[i]] = sorted[i]
	}
}

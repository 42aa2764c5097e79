package kernels

import "github.com/kiln/kiln/gpu"

// The gradient of take adds rows of a source to the rows of a result that some indices name. The indices
// are sorted, so that each element of the result can gather its own terms, in a fixed order.

// Chunk is how many terms of one row are summed ahead, so that a common index does not fall to one thread.
const Chunk = 256

// Move sends a row of the source to a row of the result.
type Move struct{ To, From int }

// List makes the moves into a result of n rows.
func List(t gpu.Thread, moves []Move, indices []int, n int) {
	for i := range t.Stride(len(moves)) {
		to := indices[i]
		if to < 0 {
			to += n
		}
		if moves[i] = (Move{to, i}); to < 0 || to >= n {
			panic("an index of take is out of range")
		}
	}
}

// rank counts the sorted moves that go to rows before one.
func rank(moves []Move, row int) int {
	low, high := 0, len(moves)
	for low < high {
		if middle := int(uint(low+high) / 2); moves[middle].To < row {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// Merge joins pairs of sorted runs, whose length is a power of two. It is stable.
func Merge(t gpu.Thread, out, in []Move, length int) {
	for i := range t.Stride(len(in)) {
		move, own := in[i], i&-length
		other, row := min(own^length, len(in)), move.To
		if other < own {
			row++
		}
		out[i&^length+rank(in[other:min(other+length, len(in))], row)] = move
	}
}

// Bound finds where the moves to each row start.
func Bound(t gpu.Thread, starts []int, moves []Move) {
	for row := range t.Stride(len(starts)) {
		starts[row] = rank(moves, row)
	}
}

// SumChunks sums each chunk of moves that all go to one row. The source is matrices of a row for each move.
func SumChunks[S Sum](t gpu.Thread, chunks, source []S, moves []Move, columns int) {
	count := len(moves) / Chunk
	for i := range t.Stride(len(chunks)) {
		matrix, first, column := i/columns/count, i/columns%count*Chunk, i%columns
		if moves[first].To != moves[first+Chunk-1].To {
			continue
		}
		var sum, excess S
		for _, move := range moves[first : first+Chunk] {
			sum, excess = compensated(sum, excess, source[(matrix*len(moves)+move.From)*columns+column])
		}
		chunks[i] = sum
	}
}

// Gather sums the terms of each element of the result.
func Gather[S Sum](t gpu.Thread, out, chunks, source []S, moves []Move, starts []int, columns int) {
	rows := len(starts) - 1
	for i := range t.Stride(len(out)) {
		matrix, row, column := i/columns/rows, i/columns%rows, i%columns
		var sum, excess, term S
		for j, end := starts[row], starts[row+1]; j < end; {
			if j%Chunk == 0 && j+Chunk <= end {
				term = chunks[(matrix*(len(moves)/Chunk)+j/Chunk)*columns+column]
				j += Chunk
			} else {
				term = source[(matrix*len(moves)+moves[j].From)*columns+column]
				j++
			}
			sum, excess = compensated(sum, excess, term)
		}
		out[i] = sum
	}
}

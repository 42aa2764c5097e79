package kernels

import "github.com/kiln/kiln/gpu"

// A scatter adds the rows of a source to the rows of a result that some indices name. The indices are sorted, so that
// each element of the result can gather its own terms, in a fixed order. Move i takes row from[i] to row to[i].

// Chunk is how many terms of one row are summed ahead, so that a common index does not fall to one thread. The moves are
// level 0, and each further level has the sums of the whole chunks of the one below.
const (
	Chunk     = 1 << chunkBits
	chunkBits = 5
)

// Terms describes a source of matrices that have a row for each move. The sums of chunks have a row for each too, Stored
// in all: first those of level 1, and so on up to Levels.
type Terms struct{ Columns, Levels, Stored int }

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

// column is one of a matrix of terms, with a sum of some.
type column[S Sum] struct {
	source, chunks []S
	from           []int
	step           int
	sum, excess    S
}

func columnOf[S Sum](source, chunks []S, from []int, all Terms, matrix, at int) column[S] {
	return column[S]{source: source[matrix*len(from)*all.Columns+at:], chunks: chunks[matrix*all.Stored*all.Columns+at:], from: from, step: all.Columns}
}

// add takes in some terms of a level, whose first sum has a row.
func (c *column[S]) add(level, row, start, end int) {
	if level == 0 {
		for j := start; j < end; j++ {
			c.sum, c.excess = compensated(c.sum, c.excess, c.source[c.from[j]*c.step])
		}
		return
	}
	for j := start; j < end; j++ {
		c.sum, c.excess = compensated(c.sum, c.excess, c.chunks[(row+j)*c.step])
	}
}

// SumChunks makes the sums of a level, where all their moves go to one row. They start at a row, and those below at another.
func SumChunks[K uint32 | uint64, S Sum](t gpu.Thread, chunks, source []S, to []K, from []int, all Terms, level, row, below int) {
	shift := uint(level*chunkBits) % 64
	count := len(from) >> shift
	for i := range t.Stride(len(chunks) / all.Stored * count) {
		if chunk := i / all.Columns % count; to[chunk<<shift] == to[(chunk+1)<<shift-1] {
			c := columnOf(source, chunks, from, all, i/all.Columns/count, i%all.Columns)
			c.sum = -c.sum // Only -0 changes nothing that it is added to.
			c.add(level-1, below, chunk*Chunk, (chunk+1)*Chunk)
			c.chunks[(row+chunk)*c.step] = c.sum
		}
	}
}

// Gather sums the terms of each element of the result, starting from a zero of either sign.
func Gather[S Sum](t gpu.Thread, out, chunks, source []S, from []int, starts []uint32, all Terms, zero S) {
	rows := len(starts) - 1
	for i := range t.Stride(len(out)) {
		c, own := columnOf(source, chunks, from, all, i/all.Columns/rows, i%all.Columns), i/all.Columns%rows
		c.sum = zero
		start, end := int(starts[own]), int(starts[own+1])
		for level, row, count := 0, -len(from), len(from); start < end; level, row, count = level+1, row+count, count/Chunk {
			// The whole chunks between low and high are left to the next level.
			low, high := (start+Chunk-1)&-Chunk, end&-Chunk
			if level == all.Levels || low > high {
				low, high = end, end
			}
			c.add(level, row, start, low)
			c.add(level, row, high, end)
			start, end = low>>chunkBits, high>>chunkBits
		}
		out[i] = c.sum
	}
}

// Unsort puts the kept elements of each sorted row of n back where they came from.
func Unsort[S Sum](t gpu.Thread, out, sorted []S, indices []int, n, kept int) {
	for i := range t.Stride(len(sorted)) {
		out[i/kept*n+indices[i]] = sorted[i]
	}
}

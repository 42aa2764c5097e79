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

// Moves are those that go to one row.
type Moves struct{ Start, End uint32 }

// List checks the indices into a result, and counts them from the first. It leaves each of the result's rows without moves.
func List[K uint32 | uint64](t gpu.Thread, rows []K, moves []Moves, indices []int) {
	i, n := t.Index(), len(moves)
	if i < n {
		moves[i] = Moves{}
	}
	if i < len(rows) {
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

// Bound has the first and the last move to a row note their places.
func Bound[K uint32 | uint64](t gpu.Thread, moves []Moves, to []K) {
	if i, last := t.Index(), len(to)-1; i <= last {
		before, row, after := to[max(i-1, 0)], to[i], to[min(i+1, last)]
		if before != row {
			moves[row].Start = uint32(i)
		}
		if after != row || i == last {
			moves[row].End = uint32(i + 1)
		}
	}
}

// Spread is how many columns a thread has. They are spread evenly over a row, so that neighbours read neighbours.
const Spread = 4

// spacing is the number of threads for a row.
func (all Terms) spacing() int { return (all.Columns + Spread - 1) / Spread }

// columns are a thread's, of a matrix of terms, with a sum of some for each. Those past the last one repeat it.
type columns[S Sum] struct {
	source, chunks []S
	from           []int
	all            Terms
	first          int
	sum, excess    [Spread]S
}

func columnsOf[S Sum](source, chunks []S, from []int, all Terms, matrix, first int, zero S) columns[S] {
	c := columns[S]{source: source[matrix*len(from)*all.Columns:], chunks: chunks[matrix*all.Stored*all.Columns:], from: from, all: all, first: first}
	for k := range Spread {
		c.sum[k] = zero
	}
	return c
}

func (c *columns[S]) read(matrix []S, row int) (values [Spread]S) {
	for k := range Spread {
		values[k] = matrix[row*c.all.Columns+min(c.first+k*c.all.spacing(), c.all.Columns-1)]
	}
	return values
}

func (c *columns[S]) write(matrix []S, row int) {
	for k := range Spread {
		if at := c.first + k*c.all.spacing(); at < c.all.Columns {
			matrix[row*c.all.Columns+at] = c.sum[k]
		}
	}
}

// add takes in some terms of a level, whose first sum has a row. It reads several before it waits for one.
func (c *columns[S]) add(level, row, start, end int) {
	const together = 4
	for ; start < end; start += together {
		var terms [together][Spread]S
		for j := range together {
			if move := min(start+j, end-1); level == 0 {
				terms[j] = c.read(c.source, c.from[move])
			} else {
				terms[j] = c.read(c.chunks, row+move)
			}
		}
		for j := range together {
			for k := range Spread {
				if start+j < end {
					c.sum[k], c.excess[k] = compensated(c.sum[k], c.excess[k], terms[j][k])
				}
			}
		}
	}
}

// SumChunks makes the sums of a level, where all their moves go to one row. They start at a row, and those below at another.
func SumChunks[K uint32 | uint64, S Sum](t gpu.Thread, chunks, source []S, to []K, from []int, all Terms, level, row, below int) {
	shift := uint(level*chunkBits) % 64
	count, i := len(from)>>shift, t.Index()/all.spacing()
	matrix, chunk := i/count, i%count
	if matrix*all.Stored*all.Columns < len(chunks) && to[chunk<<shift] == to[(chunk+1)<<shift-1] {
		var zero S
		c := columnsOf(source, chunks, from, all, matrix, t.Index()%all.spacing(), -zero) // Only -0 changes nothing that it is added to.
		c.add(level-1, below, chunk*Chunk, (chunk+1)*Chunk)
		c.write(c.chunks, row+chunk)
	}
}

// Gather sums the terms of each element of the result, starting from a zero of either sign. It adds that to base, unless that is empty.
func Gather[S Sum](t gpu.Thread, out, base, chunks, source []S, from []int, moves []Moves, all Terms, zero S) {
	rows, i := len(moves), t.Index()/all.spacing()
	if i*all.Columns >= len(out) {
		return
	}
	c := columnsOf(source, chunks, from, all, i/rows, t.Index()%all.spacing(), zero)
	before := c.sum
	if len(base) > 0 {
		before = c.read(base, i)
	}
	start, end := int(moves[i%rows].Start), int(moves[i%rows].End)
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
	for k := range Spread {
		c.sum[k] += before[k]
	}
	c.write(out, i)
}

// Unsort puts the kept elements of each sorted row of n back where they came from.
func Unsort[S Sum](t gpu.Thread, out, sorted []S, indices []int, n, kept int) {
	for i := range t.Stride(len(sorted)) {
		out[i/kept*n+indices[i]] = sorted[i]
	}
}

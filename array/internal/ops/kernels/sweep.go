package kernels

import "github.com/kiln/kiln/gpu"

// A CPU takes running sums in one sweep. Short runs are summed plainly, and only their totals with compensation.

const (
	run = 32
	// Strip is how many columns a thread of SweepColumns has.
	Strip = 512
)

// SweepRows takes the running sums of rows of n elements. Each thread has some rows.
//
//kiln:block 1
func SweepRows[F Format[I, S, O], I any, S Sum, O any](t gpu.Thread, out []O, in []I, n, rows int) {
	var format F
	first := t.Index() * rows * n
	for row := first; row < min(first+rows*n, len(in)); row += n {
		var sum, excess S
		for start := row; start < row+n; start += run {
			var part S
			for i := start; i < min(start+run, row+n); i++ {
				part += format.load(in[i])
				out[i] = format.store(sum + part)
			}
			sum, excess = compensated(sum, excess, part)
		}
	}
}

// SweepColumns takes the running sums down matrices of n rows. Each thread has a strip of one.
//
//kiln:block 1
func SweepColumns[F Format[I, S, O], I any, S Sum, O any](t gpu.Thread, out []O, in []I, n, columns int) {
	var format F
	var sum, excess, part [Strip]S
	strips := (columns + Strip - 1) / Strip
	matrix, left := t.Index()/strips, t.Index()%strips*Strip
	width := min(Strip, columns-left)
	for row := range n {
		at := (matrix*n+row)*columns + left
		for c := range width {
			part[c] += format.load(in[at+c])
			out[at+c] = format.store(sum[c] + part[c])
		}
		if row%run == run-1 {
			for c := range width {
				sum[c], excess[c] = compensated(sum[c], excess[c], part[c])
				part[c] = 0
			}
		}
	}
}

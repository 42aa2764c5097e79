package kernels

import "github.com/kiln/kiln/gpu"

// A CPU multiplies matrices in patches, whose sums stay in its vector registers. A block goes along K in steps. In each it
// packs one strip of B after another, which stays in the nearest cache while the block's rows of A go by. Those are read
// where they lie, an element at a time. A loop over Lanes is compiled to single instructions.

// Each compile sets these.
const (
	// Lanes is the elements of a vector.
	Lanes = 16
	// A patch has so many rows, of so many vectors. Its columns are a multiple of 4.
	PatchRows    = 6
	PatchVectors = 4
	// StripDepth is the longest step along K.
	StripDepth = 128
	// InPlace leaves B where it is. Its rows must then be contiguous, and no shorter than a patch's.
	InPlace = 0
	// Widens says that elements are too slow to convert one at a time, so that a patch's rows of A are packed too.
	Widens = 0
)

const patchColumns = PatchVectors * Lanes

// Panel is the size of a block's part of the result, and of its steps along K.
type Panel struct{ Rows, Columns, Step int }

// across visits the columns of a patch.
func across(visit func(column int)) {
	for lane := range Lanes {
		for vector := range PatchVectors {
			visit(vector*Lanes + lane)
		}
	}
}

// line returns one of so many lines of an operand, or past those the last. The minimum comes after the sum, since clang would
// take a sum apart, and then lose track of whose memory it is.
func line[I any](of []I, start, i, lines int, f Factor) []I {
	return of[min(start+i*f.Line, start+(lines-1)*f.Line):]
}

// strip is a step of some columns of B.
type strip[F Converter[I, S, O], I any, S, O gpu.Number] [StripDepth][patchColumns]S

// pack fills a strip. Its columns past the given ones get any elements of B, or zeros.
func (to *strip[F, I, S, O]) pack(from []I, f Factor, columns, depth int) {
	var format F
	done := 0
	for ; f.Line == 1 && done < depth && done*f.Deep+patchColumns <= len(from); done++ {
		across(func(j int) { to[done][j] = format.load(from[done*f.Deep+j]) })
	}
	if f.Deep == 1 && depth >= 16 && done == 0 {
		to.turn(from, f, columns, depth)
		return
	}
	for ; done < depth; done++ {
		across(func(j int) { to[done][j] = 0 })
		for j := range columns {
			to[done][j] = format.load(from[done*f.Deep+j*f.Line])
		}
	}
}

const turnDepth = 64

// turn packs columns that are contiguous. Compilers weave four of them together in vectors, and no more.
func (to *strip[F, I, S, O]) turn(from []I, f Factor, columns, depth int) {
	var format F
	var woven [turnDepth][4]S
	for j := 0; j < patchColumns; j += 4 {
		column := func(i int) []I { return line(from, 0, j+i, columns, f) }
		w, x, y, z := column(0), column(1), column(2), column(3)
		for start := 0; start < depth; start += turnDepth {
			count := min(turnDepth, depth-start)
			for k := range count {
				woven[k] = [4]S{format.load(w[start+k]), format.load(x[start+k]), format.load(y[start+k]), format.load(z[start+k])}
			}
			for k := range count {
				for i := range 4 {
					to[start+k][j+i] = woven[k][i]
				}
			}
		}
	}
}

// patch is some sums.
type patch[S, O gpu.Number] [PatchRows][patchColumns]S

func (sums *patch[S, O]) reset() {
	for i := range PatchRows {
		across(func(j int) { sums[i][j] = 0 })
	}
}

// multiply sets the sums to those of a step.
func (sums *patch[S, O]) multiply(depth int, a, b func(line, k int) S) {
	sums.reset()
	var y [patchColumns]S
	for k := range depth {
		across(func(j int) { y[j] = b(j, k) })
		for i := range PatchRows {
			x := a(i, k)
			across(func(j int) { sums[i][j] += x * y[j] })
		}
	}
}

// deliver adds some rows, from column start up to end, to those of a result of n columns. The first step replaces them.
func (sums *patch[S, O]) deliver(out []O, n, rows, start, end int, first bool) {
	each := func(do func(to *O, sum S)) {
		for i := range rows {
			// What spills over from a short row is replaced by the next rows.
			if row := out[i*n:]; end-start == patchColumns || first && end-start == n && (rows-i)*n >= patchColumns {
				across(func(j int) { do(&row[j], sums[i][j]) })
			} else {
				for j := start; j < end; j++ {
					do(&row[j], sums[i][j])
				}
			}
		}
	}
	if first {
		each(func(to *O, sum S) { *to = O(sum) })
	} else {
		each(func(to *O, sum S) { *to += O(sum) })
	}
}

// MultiplyPanels makes a panel of a product. The order of each sum follows from the step alone.
//
//kiln:block 1
func MultiplyPanels[F Converter[I, S, O], I any, S, O gpu.Number](t gpu.Thread, out []O, a, b []I, p Product, size Panel) {
	var format F
	var sums patch[S, O]
	packed, widened := gpu.Shared[strip[F, I, S, O]](t), gpu.Shared[[PatchRows][Widens*(StripDepth-1) + 1]S](t)
	job := p.share(t, size.Rows, size.Columns)
	height, width := min(job.rows, size.Rows), min(job.columns, size.Columns)
	for done := 0; done < job.depth; done += size.Step {
		depth := min(job.depth-done, size.Step)
		for next := 0; next < width; next += patchColumns {
			left := next
			if InPlace == 1 {
				left = min(next, width-patchColumns) // The last patch overlaps the one before.
			}
			y, columns := line(b, job.b+done*p.B.Deep, left, width, p.B), min(width-left, patchColumns)
			if InPlace == 0 {
				packed.pack(y, p.B, columns, depth)
			}
			for top := 0; top < height; top += PatchRows {
				rows := min(height-top, PatchRows)
				x := func(i int) []I { return line(a, job.a+done*p.A.Deep, top+i, height, p.A) }
				for i := range Widens * PatchRows {
					widen[F](widened[i][:], x(i), p.A.Deep, depth)
				}
				sums.multiply(depth, func(i, k int) S {
					if Widens == 1 {
						return widened[i][k]
					}
					return format.load(x(i)[k*p.A.Deep])
				}, func(j, k int) S {
					if InPlace == 1 {
						return format.load(y[k*p.B.Deep+j])
					}
					return packed[k][j]
				})
				sums.deliver(out[job.out+top*p.N+left:], p.N, rows, next-left, columns, done == 0)
			}
		}
	}
}

func widen[F Converter[I, S, O], I any, S, O gpu.Number](to []S, from []I, step, count int) {
	var format F
	done := 0
	for ; step == 1 && done < count; done++ {
		to[done] = format.load(from[done])
	}
	for ; done < count; done++ {
		to[done] = format.load(from[done*step])
	}
}

package kernels

import "github.com/kiln/kiln/gpu"

// Where A has few rows, a CPU's time goes into reading B. These kernels read it in a few long runs, and use the constants of patches.

// RowColumns is the most columns in a panel of MultiplyRow.
const RowColumns = 1536

// MultiplyRow makes a panel of the product of one row and a B whose rows are contiguous.
//
//kiln:block 1
func MultiplyRow[F Converter[I, S, O], I any, S, O gpu.Number](t gpu.Thread, out []O, a, b []I, p Product, size Panel) {
	const together = 8
	var format F
	var sums [RowColumns]S
	job := p.share(t, 1, size.Columns)
	width := min(job.columns, size.Columns)
	x := func(k int) S { return format.load(a[job.a+k*p.A.Deep]) }
	y := func(k, j int) S { return format.load(b[job.b+k*p.B.Deep+j]) }
	for k := 0; k+together <= job.depth; k += together {
		var factors [together]S
		for i := range factors {
			factors[i] = x(k + i)
		}
		for j := range width {
			var sum S
			for i, factor := range factors {
				sum += factor * y(k+i, j)
			}
			sums[j] += sum
		}
	}
	for k := job.depth &^ (together - 1); k < job.depth; k++ {
		for j := range width {
			sums[j] += x(k) * y(k, j)
		}
	}
	for j := range width {
		out[job.out+j] = O(sums[j])
	}
}

// MultiplyDots makes a panel of a product whose operands are both contiguous along K, with the lanes of each vector along K.
// A patch then has PatchVectors columns. The step is a multiple of Lanes.
//
//kiln:block 1
func MultiplyDots[F Converter[I, S, O], I any, S, O gpu.Number](t gpu.Thread, out []O, a, b []I, p Product, size Panel) {
	var format F
	var sums patch[S, O]
	job := p.share(t, PatchRows, size.Columns)
	rows, width := min(job.rows, PatchRows), min(job.columns, size.Columns)
	// A patch's columns lie far apart, so that each is followed in memory by one of the next patch.
	apart := (width + PatchVectors - 1) / PatchVectors
	for left := range apart {
		for done := 0; done < job.depth; done += size.Step {
			x := func(i, k int) S { return format.load(line(a, job.a+done, i, rows, p.A)[k]) }
			y := func(j, k int) S { return format.load(line(b, job.b+done, left+j*apart, width, p.B)[k]) }
			depth := min(job.depth-done, size.Step)
			sums.alongLanes(depth&-Lanes, x, y)
			for i := range rows {
				for j := 0; j < PatchVectors && left+j*apart < width; j++ {
					sum := total(sums[i][j*Lanes:])
					for k := depth & -Lanes; k < depth; k++ {
						sum += x(i, k) * y(j, k)
					}
					if to := &out[job.out+i*p.N+left+j*apart]; done == 0 {
						*to = O(sum)
					} else {
						*to += O(sum)
					}
				}
			}
		}
	}
}

// alongLanes sets each vector of the sums to the parts of one dot product.
func (sums *patch[S, O]) alongLanes(depth int, a, b func(line, k int) S) {
	sums.reset()
	for k := 0; k < depth; k += Lanes {
		for i := range PatchRows {
			for lane := range Lanes {
				for j := range PatchVectors {
					sums[i][j*Lanes+lane] += a(i, k+lane) * b(j, k+lane)
				}
			}
		}
	}
}

// total adds up the lanes of a vector, by halves.
func total[S gpu.Number](vector []S) S {
	var half [Lanes / 2]S
	for lane := range Lanes / 2 {
		half[lane] = vector[lane] + vector[Lanes/2+lane]
	}
	fold := func(n int) {
		for lane := range n {
			half[lane] += half[n+lane]
		}
	}
	fold(Lanes / 4)
	fold(Lanes / 8)
	fold(Lanes / 16)
	return half[0]
}

package kernels

import "github.com/kiln/kiln/gpu"

// A CPU multiplies matrices in panels that stay in its cache. The innermost loop runs along a row, for the C compiler to vectorise.

// The size of a thread's tile, and of its steps along K.
const (
	PanelRows    = 64
	PanelColumns = PanelRows
	panelDepth   = 64
)

// pack copies a step of an operand, with zeros around it.
func pack[F Converter[I, S, O], I any, S gpu.Number, O any](to *[panelDepth][PanelColumns]S, from []I, f Factor, at, lines, depth int) {
	var format F
	if lines < PanelColumns || depth < panelDepth {
		clear(to[:(depth+3)&^3])
	}
	if f.Line == 1 {
		for k := range depth {
			for i := range lines {
				to[k][i] = format.load(from[at+k*f.Deep+i])
			}
		}
		return
	}
	for i := range lines {
		for k := range depth {
			to[k][i] = format.load(from[at+k*f.Deep+i*f.Line])
		}
	}
}

// MultiplyPanels makes a tile of a product.
//
//kiln:block 1
func MultiplyPanels[F Converter[I, S, O], I any, S gpu.Number, O any](t gpu.Thread, out []O, a, b []I, p Product) {
	var format F
	var sums [PanelRows][PanelColumns]S
	var x, y [panelDepth][PanelColumns]S
	job := p.share(t, PanelRows, PanelColumns)
	rows, columns := min(job.rows, PanelRows), min(job.columns, PanelColumns)
	for done := 0; done < job.depth; done += panelDepth {
		depth := min(job.depth-done, panelDepth)
		pack[F, I, S, O](&x, a, p.A, job.a+done*p.A.Deep, rows, depth)
		pack[F, I, S, O](&y, b, p.B, job.b+done*p.B.Deep, columns, depth)
		for row := 0; row < rows; row += 4 {
			for k := 0; k < depth; k += 4 {
				var few [4][4]S
				for i := range 16 {
					few[i/4][i%4] = x[k+i%4][row+i/4]
				}
				for column := range (columns + 15) &^ 15 {
					for i := range 4 {
						sums[row+i][column] = sums[row+i][column] + few[i][0]*y[k][column] + few[i][1]*y[k+1][column] + few[i][2]*y[k+2][column] + few[i][3]*y[k+3][column]
					}
				}
			}
		}
	}
	for row := range rows {
		for column := range columns {
			out[job.out+row*p.N+column] = format.store(sums[row][column])
		}
	}
}

package main

import (
	"cmp"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/bench/internal/report"
)

// measureCopy returns a copy's seconds for each byte that is read or written.
func measureCopy(b *bench) (perByte float64, err error) {
	const size = 256 << 20
	from, errFrom := kiln.Alloc[byte](b.dev, size)
	to, errTo := kiln.Alloc[byte](b.dev, size)
	if err := cmp.Or(errFrom, errTo); err != nil {
		return 0, err
	}
	defer from.Close()
	defer to.Close()
	w := work{name: "copy", count: 2}
	if b.Info.GPU {
		w.count = 50
	}
	copier := []entrant{b.timed(us, repeated(func() error { return kiln.Copy(to, from) }))}
	err = from.Fill(1)
	for round := 0; round <= 5 && err == nil; round++ {
		_, err = b.round(w, copier, round > 0)
	}
	perByte = b.seconds(cell{w.name, us}) / (2 * size)
	b.note("A copy moves %.0f GB/s.", 1e-9/perByte)
	return perByte, err
}

func ofFloor(share float64) target { return faster(share, report.Floor) }

func (t *arrayTable) targets(row arrayRow) []target {
	switch {
	case row.class == operator || row.class == untuned:
		return []target{ofFloor(0), faster(1 / 1.1)}
	case !t.gpu:
		return []target{ofFloor(0)}
	case row.class == fresh:
		return []target{faster(5, jaxJIT), faster(10, inductor)}
	case row.class == small:
		return []target{faster(1, fusedOp)}
	case row.class == narrow:
		return []target{twiceOrFloor}
	case row.class == longRows && (row.expression == softmax || row.expression == layerNorm):
		return []target{ofFloor(0), faster(1.4)}
	}
	return []target{ofFloor(0.9), faster(1 / 1.03)}
}

// twiceOrFloor asks for twice the best peer's speed, unless that is past the floor.
func twiceOrFloor(b *bench, row string) string {
	if b.seconds(b.fastest(row))/2 < b.seconds(cell{row, report.Floor})/0.9 {
		return ofFloor(0.9)(b, row)
	}
	return faster(2)(b, row)
}

func (t *arrayTable) noteMeans(b *bench) {
	groups := map[class][]string{}
	for _, row := range t.rows {
		c := row.class
		if !t.gpu && (c == narrow || c == longRows) {
			c = large
		}
		groups[c] = append(groups[c], row.name())
	}
	for _, c := range []class{small, large, narrow, longRows, untuned, operator} {
		title := c.String() + " rows"
		switch {
		case c == small && t.gpu:
			b.mean(title, groups[c], 3, "the best peer other than the fused operators", eager, inductor, jaxJIT, cupy)
		case c == large && !t.gpu:
			b.mean(title, groups[c], 4, numPy, numPy)
			b.mean(title, groups[c], 2, numExpr, numExpr)
		default:
			b.mean(title, groups[c], 0, "the best peer")
		}
	}
}

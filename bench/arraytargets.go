package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/kiln/kiln"
)

// Columns that only the targets use.
const (
	bestPeer    = "the best peer"
	bestGeneral = "the best general peer"
)

// finish measures the floor, gives the rows their targets, and adds the geometric means.
func (t *arrayTable) finish(b *bench, done []work) (rows []work, err error) {
	copyRow, perByte, err := measureCopy(b)
	if err != nil {
		return done, err
	}
	groups := map[class][]string{}
	for _, row := range t.rows {
		name := row.name()
		if !slices.ContainsFunc(done, func(w work) bool { return w.name == name }) {
			continue
		}
		if row.class != small && row.class != fresh {
			b.results[cell{name, copyFloor}] = slices.Repeat([]float64{perByte * float64(t.bytes[name])}, len(b.results[cell{name, us}]))
		}
		b.results.keepBest(name, bestPeer, t.peers)
		b.results.keepBest(name, bestGeneral, slices.DeleteFunc(slices.Clone(t.peers), func(who string) bool { return who == fusedOp }))
		rows = append(rows, work{name: name, targets: b.results.present(t.targets(b.results, row))})
		switch {
		case !t.gpu && row.gradients > 0: // No peer on the CPU has them.
		case t.gpu || row.class == untuned || row.class == operator:
			groups[row.class] = append(groups[row.class], name)
		default:
			groups[large] = append(groups[large], name)
		}
	}
	for _, c := range []class{small, large, narrow, longRows, untuned, operator} {
		if len(groups[c]) > 1 {
			rows = append(rows, t.mean(b.results, c, groups[c]))
		}
	}
	return append(rows, copyRow), nil
}

// measureCopy returns a copy's row, and its seconds for each byte that is read or written.
func measureCopy(b *bench) (w work, perByte float64, err error) {
	const size = 256 << 20
	from, errFrom := kiln.Alloc[byte](b.dev, size)
	to, errTo := kiln.Alloc[byte](b.dev, size)
	if err := cmp.Or(errFrom, errTo); err != nil {
		return w, 0, err
	}
	w = work{name: "copy", count: 2, prepare: only(func(*bench) (action, error) {
		return repeated(func() error { return kiln.Copy(to, from) }), from.Fill(1)
	})}
	if b.dev.Info().GPU {
		w.count = 50
	}
	err = b.measure(set{5, []work{w}})
	times := b.results[cell{w.name, us}]
	perByte = median(times) / (2 * size)
	w.name = fmt.Sprintf("copy of 256 MiB, at %.0f GB/s", 1e-9/perByte)
	b.results[cell{w.name, copyFloor}] = times
	return w, perByte, err
}

func ofFloor(name string, share float64) target {
	return target{"of the floor", cell{name, copyFloor}, share}
}

func ofBest(name string, times float64) target {
	return target{"of the best", cell{name, bestPeer}, times}
}

func (t *arrayTable) targets(r results, row arrayRow) []target {
	name := row.name()
	twiceIsPastFloor := median(r[cell{name, bestPeer}])/2 < median(r[cell{name, copyFloor}])/0.9
	switch {
	case row.class == operator:
		return []target{ofFloor(name, 0), ofBest(name, 1/1.1)}
	case row.class == untuned:
		return []target{ofFloor(name, 0), ofBest(name, 1/1.1)}
	case !t.gpu:
		return []target{ofFloor(name, 0), faster(name, numPy, 0), faster(name, numExpr, 0)}
	case row.class == fresh:
		return []target{faster(name, jaxJIT, 5), faster(name, inductor, 10)}
	case row.class == small:
		return []target{ofBest(name, 0), faster(name, fusedOp, 1)}
	case row.class == narrow && twiceIsPastFloor:
		return []target{ofFloor(name, 0.9), ofBest(name, 0)}
	case row.class == narrow:
		return []target{ofFloor(name, 0), ofBest(name, 2)}
	case row.class == longRows && (row.expression == softmax || row.expression == layerNorm):
		return []target{ofFloor(name, 0), ofBest(name, 1.4)}
	}
	return []target{ofFloor(name, 0.9), ofBest(name, 1/1.03)}
}

// mean makes a row of each round's geometric mean, for the columns that have all the rows.
func (t *arrayTable) mean(r results, c class, names []string) work {
	name := fmt.Sprintf("%v: geometric mean of %d", c, len(names))
	rounds := len(r[cell{names[0], us}])
	for _, who := range append([]string{us, copyFloor, bestPeer, bestGeneral}, t.peers...) {
		if slices.ContainsFunc(names, func(name string) bool { return len(r[cell{name, who}]) < rounds }) {
			continue
		}
		for round := range rounds {
			sum := 0.0
			for _, each := range names {
				sum += math.Log(r[cell{each, who}][round])
			}
			r[cell{name, who}] = append(r[cell{name, who}], math.Exp(sum/float64(len(names))))
		}
	}
	targets := []target{ofFloor(name, 0), ofBest(name, 0)}
	switch {
	case c == small:
		targets = []target{{"of the best but fused", cell{name, bestGeneral}, 3}}
	case c == large && !t.gpu:
		targets = []target{ofFloor(name, 0), faster(name, numPy, 4), faster(name, numExpr, 2)}
	}
	return work{name: name, targets: r.present(targets)}
}

// keepBest copies the rounds of the fastest of some peers to another column.
func (r results) keepBest(name, column string, peers []string) {
	best := cell{name, column}
	for _, who := range peers {
		if times := r[cell{name, who}]; times != nil && (r[best] == nil || median(times) < median(r[best])) {
			r[best] = times
		}
	}
}

// present drops the targets that nobody was timed for.
func (r results) present(targets []target) []target {
	return slices.DeleteFunc(targets, func(t target) bool { return r[t.of] == nil })
}

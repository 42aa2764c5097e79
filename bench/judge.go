package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/kiln/kiln/bench/internal/report"
)

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// seconds is 0 for a cell that was not timed.
func (b *bench) seconds(c cell) float64 {
	if b.best && b.times[c] != nil {
		return slices.Min(b.times[c])
	}
	return median(b.times[c])
}

// speed is Kiln's in a row over another cell's, or 0. It compares round by round, and takes the median of the ratios.
func (b *bench) speed(row string, other cell) float64 {
	ours, theirs := b.times[cell{row, us}], b.times[other]
	ratios := make([]float64, min(len(ours), len(theirs)))
	if b.best && len(ratios) > 0 {
		return slices.Min(theirs) / slices.Min(ours)
	}
	for i := range ratios {
		ratios[i] = theirs[i] / ours[i]
	}
	return median(ratios)
}

// fastest returns the cell of the best of some columns, or by default of all the peers.
func (b *bench) fastest(row string, columns ...string) cell {
	if columns == nil {
		columns = slices.DeleteFunc(slices.Clone(b.header.Columns), func(who string) bool { return who == us || who == report.Floor })
	}
	best := cell{work: row}
	for _, who := range columns {
		if c := (cell{row, who}); b.times[c] != nil && (best.who == "" || b.seconds(c) < b.seconds(best)) {
			best = c
		}
	}
	return best
}

// target gives its verdict on a row, or none if what it compares with was not timed.
type target func(b *bench, row string) string

var verdicts = map[bool]string{true: "met", false: "MISSED"}

// verdict with a bound of 0 is only the ratio.
func verdict(speed float64, of string, bound float64) string {
	switch {
	case speed == 0:
		return ""
	case bound == 0:
		return report.Times(speed) + " " + of
	}
	return fmt.Sprintf("%s %s, for %s: %s", report.Times(speed), of, report.Times(bound), verdicts[speed >= bound])
}

// faster bounds Kiln's speed over the fastest of some columns, or of all the peers.
func faster(bound float64, columns ...string) target {
	return func(b *bench, row string) string {
		best := b.fastest(row, columns...)
		return verdict(b.speed(row, best), best.who, bound)
	}
}

// fasterThan bounds Kiln's speed over a cell of another row.
func fasterThan(other cell, bound float64, called string) target {
	return func(b *bench, row string) string { return verdict(b.speed(row, other), called, bound) }
}

func under(seconds float64) target {
	return func(b *bench, row string) string {
		return fmt.Sprintf("under %s: %s", report.Time(seconds), verdicts[b.seconds(cell{row, us}) < seconds])
	}
}

// addsUnder bounds Kiln's own share, where the peer makes the calls that Kiln does.
func addsUnder(seconds float64) target {
	return func(b *bench, row string) string {
		share := b.seconds(cell{row, us}) - b.seconds(b.fastest(row))
		return fmt.Sprintf("adds %s, for under %s: %s", report.Time(share), report.Time(seconds), verdicts[share < seconds])
	}
}

// mean notes the geometric mean of Kiln's speed over the fastest of some columns, or of all the peers, in the rows that have one.
func (b *bench) mean(title string, rows []string, bound float64, of string, columns ...string) {
	sum, count := 0.0, 0
	for _, w := range b.done {
		if speed := b.speed(w.name, b.fastest(w.name, columns...)); speed > 0 && slices.Contains(rows, w.name) {
			sum, count = sum+math.Log(speed), count+1
		}
	}
	if count > 1 {
		b.note("The geometric mean of %d %s is %s.", count, title, verdict(math.Exp(sum/float64(count)), of, bound))
	}
}

// save writes the table as it stands, so that it outlives a crash.
func (b *bench) save() error {
	t := b.header
	for _, w := range b.done {
		best := b.fastest(w.name)
		row := report.Row{Work: w.name, Seconds: map[string]float64{}, Speed: b.speed(w.name, best), Peer: best.who}
		for _, who := range t.Columns {
			if seconds := b.seconds(cell{w.name, who}); seconds > 0 {
				row.Seconds[who] = seconds
			}
		}
		for _, judge := range w.targets {
			if text := judge(b, w.name); text != "" {
				row.Targets = append(row.Targets, text)
			}
		}
		t.Rows = append(t.Rows, row)
	}
	t.Columns = slices.DeleteFunc(slices.Clone(t.Columns), func(who string) bool {
		return !slices.ContainsFunc(t.Rows, func(r report.Row) bool { return r.Seconds[who] > 0 })
	})
	return report.Write(b.results(), []report.Table{t})
}

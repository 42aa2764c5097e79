package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

// best returns the fastest peer of a row, or Kiln if none has a time.
func best(row []*entry, measure string) *entry {
	winner := row[0]
	for _, e := range row[1:] {
		if seconds := e.median(measure); seconds > 0 && (winner.who == us || seconds < winner.median(measure)) {
			winner = e
		}
	}
	return winner
}

func (e *entry) format(measure string) string {
	if e.median(measure) == 0 {
		return "-"
	}
	return humanize.SIWithDigits(e.median(measure), 2, "s")
}

func verdict(row []*entry, measure string) string {
	ours, peer, target := row[0], best(row, measure), 2.0
	if peer == ours || ours.median(measure) == 0 {
		return "not compared"
	}
	if measure == settled && !ours.launches {
		target = 1
	}
	ratio, word := peer.median(measure)/ours.median(measure), "met"
	if ratio < target {
		word = "MISSED"
	}
	return fmt.Sprintf("%.2fx %s, for %.0fx: %s", ratio, peer.who, target, word)
}

func printTable(w io.Writer, contestants []string, rows [][]*entry) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Program\tWork\t%s\tTarget\n", strings.Join(contestants, "\t"))
	for _, row := range rows {
		for _, measure := range []string{cold, warm, settled} {
			fmt.Fprint(table, row[0].name, "\t", measure)
			if measure == settled {
				fmt.Fprint(table, ", a ", row[0].unit)
			}
			for _, e := range row {
				fmt.Fprint(table, "\t", e.format(measure))
			}
			fmt.Fprintf(table, "\t%s\n", verdict(row, measure))
		}
	}
	return table.Flush()
}

package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
)

// Level is the least speed that is no loss.
const Level = 0.95

// Time has three digits, and is empty for 0.
func Time(seconds float64) string {
	switch {
	case seconds == 0:
		return ""
	case seconds < 0.9995e-7:
		return fmt.Sprintf("%.3g ns", seconds*1e9)
	case seconds < 0.9995e-3:
		return fmt.Sprintf("%.3g µs", seconds*1e6)
	case seconds < 0.9995:
		return fmt.Sprintf("%.3g ms", seconds*1e3)
	}
	return fmt.Sprintf("%.3g s", seconds)
}

// Times shows a ratio.
func Times(ratio float64) string {
	switch {
	case ratio < 0.01:
		return fmt.Sprintf("%.*fx", 1-int(math.Log10(ratio)), ratio)
	case ratio < 2:
		return fmt.Sprintf("%.2fx", ratio)
	}
	return fmt.Sprintf("%.1fx", ratio)
}

func (r Row) ratio() string {
	if r.Speed == 0 {
		return ""
	}
	return Times(r.Speed) + " " + r.Peer
}

// Cells is a heading, and then rows.
type Cells [][]string

// String is for a terminal.
func (c Cells) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range c {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	table.Flush()
	return text.String()
}

func (c Cells) markdown() (text string) {
	for i, row := range c {
		text += "| " + strings.ReplaceAll(strings.Join(row, " | "), "*", `\*`) + " |\n"
		if i == 0 {
			text += strings.Repeat("|---", len(row)) + "|\n"
		}
	}
	return text
}

func (t Table) cells() Cells {
	cells := Cells{slices.Concat([]string{"Work"}, t.Columns, []string{"Kiln's speed"})}
	for _, r := range t.Rows {
		row := []string{r.Work}
		for _, who := range t.Columns {
			row = append(row, Time(r.Seconds[who]))
		}
		cells = append(cells, append(row, r.ratio()))
	}
	return cells
}

// String has the targets and the faults too.
func (t Table) String() string {
	cells := t.cells()
	cells[0] = append(cells[0], "Targets")
	for i, r := range t.Rows {
		cells[1+i] = append(cells[1+i], strings.Join(r.Targets, "; "))
	}
	text := fmt.Sprintf("== %s, on %s\n%v", t.Suite, t.Title(), cells)
	for _, note := range t.Notes {
		text += note + "\n"
	}
	for _, fault := range t.Faults {
		text += "FAILED: " + fault + "\n"
	}
	return text
}

// Ranking lists the rows whose speed is below a limit, worst first.
func Ranking(tables []Table, limit float64) Cells {
	type entry struct {
		Row
		table string
	}
	var entries []entry
	for _, t := range tables {
		for _, r := range t.Rows {
			if r.Speed > 0 && r.Speed < limit {
				entries = append(entries, entry{r, t.label()})
			}
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.Speed, b.Speed) })
	cells := Cells{{"Kiln's speed", "Table", "Work"}}
	for _, e := range entries {
		cells = append(cells, []string{e.ratio(), e.table, e.Work})
	}
	return cells
}

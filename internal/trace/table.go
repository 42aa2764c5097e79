package trace

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"
)

// onDevice says that a total is of the device's time, and not the host's.
func (t Total) onDevice() bool { return t.Kind == "kernel" || t.Kind == "library" || t.Kind == "copy" }

// Table lays out totals. The share is of the time in which the row's device worked.
func Table(totals []Total) string {
	busy := map[string]time.Duration{}
	for _, t := range totals {
		if t.onDevice() {
			busy[t.Device] += t.Time
		}
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Device\tKind\tCount\tTime\tShare\tMean\tShortest\tLongest\tName")
	for _, t := range totals {
		share, name := "", t.Name
		if t.onDevice() && t.Time > 0 {
			share = fmt.Sprintf("%.1f%%", 100*t.Time.Seconds()/busy[t.Device].Seconds())
			if t.Bytes > 0 {
				name += fmt.Sprintf(" (%.3g GB/s)", float64(t.Bytes)/float64(t.Time))
			}
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%v\t%s\t%v\t%v\t%v\t%s\n",
			t.Device, t.Kind, t.Count, rounded(t.Time), share, rounded(t.Time/time.Duration(t.Count)), rounded(t.Shortest), rounded(t.Longest), name)
	}
	_ = table.Flush() // A Builder never fails.
	return text.String()
}

// rounded keeps three digits.
func rounded(d time.Duration) time.Duration {
	unit := time.Nanosecond
	for d >= 1000*unit {
		unit *= 10
	}
	return d.Round(unit)
}

package report

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

// The chart has no background, and its colours suit both a light and a dark one.
const style = `<style>
text { font: 13px sans-serif; fill: #767d86 } line { stroke: #767d86; stroke-opacity: 0.3 } line.one { stroke-opacity: 1 }
circle { fill: #2f81f7; fill-opacity: 0.75 } circle.loss { fill: #e0690f } rect { fill: #767d86; fill-opacity: 0.08 }
</style>
`

// These are in pixels. The axis runs from left to right, and the strips start at top.
const width, left, right, top, strip = 880, 250, 820, 56, 30

// Chart is an SVG picture with a strip for each suite, device and sizes. Each row that has a peer is a dot, at its speed on a log axis.
func Chart(tables []Table) string {
	var labels []string
	rows, least, most := map[string][]Row{}, 0.5, 2.0
	for _, t := range tables {
		for _, r := range t.Rows {
			if r.Speed == 0 {
				continue
			}
			if rows[t.label()] = append(rows[t.label()], r); len(rows[t.label()]) == 1 {
				labels = append(labels, t.label())
			}
			least, most = min(least, r.Speed), max(most, r.Speed)
		}
	}
	x := func(speed float64) float64 { return left + (right-left)*math.Log(speed/least)/math.Log(most/least) }
	var svg strings.Builder
	text := func(x, y float64, anchor, words string) {
		fmt.Fprintf(&svg, `<text x="%.0f" y="%.0f" text-anchor="%s">%s</text>`+"\n", x, y, anchor, html.EscapeString(words))
	}
	bottom := top + strip*len(labels)
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d">`+"\n%s", width, bottom+8, style)
	text(8, 16, "start", "Kiln's speed over its best peer's. A dot is a row, and is orange where Kiln loses.")
	for power := int(math.Floor(math.Log10(least))); power <= int(math.Log10(most)); power++ {
		for _, digit := range []float64{1, 2, 5} {
			if tick := digit * math.Pow10(power); least <= tick && tick <= most {
				text(x(tick), top-10, "middle", fmt.Sprintf("%.3gx", tick))
				fmt.Fprintf(&svg, `<line class="%s" x1="%.1f" x2="%.1[2]f" y1="%d" y2="%d"/>`+"\n", map[bool]string{true: "one"}[tick == 1], x(tick), top-4, bottom)
			}
		}
	}
	for i, label := range labels {
		y := float64(top + strip*i + strip/2)
		if i%2 == 0 {
			fmt.Fprintf(&svg, `<rect y="%d" width="%d" height="%d"/>`+"\n", top+strip*i, width, strip)
		}
		var speeds []float64
		for j, r := range rows[label] {
			speeds = append(speeds, r.Speed)
			fmt.Fprintf(&svg, `<circle class="%s" cx="%.1f" cy="%.0f" r="3.5"><title>%s</title></circle>`+"\n",
				map[bool]string{true: "loss"}[r.Speed < Level], x(r.Speed), y+[]float64{0, -4, 4, -8, 8}[j%5], html.EscapeString(r.Work+": "+r.ratio()))
		}
		text(8, y+4, "start", label)
		text(x(slices.Min(speeds))-8, y+4, "end", Times(slices.Min(speeds)))
		if len(speeds) > 1 {
			text(x(slices.Max(speeds))+8, y+4, "start", Times(slices.Max(speeds)))
		}
	}
	return svg.String() + "</svg>\n"
}

package tune

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// The measures of a plot, in pixels.
const (
	panelWidth, panelHeight = 300.0, 200.0
	panelsInRow             = 3
	leftMargin, topMargin   = 80.0, 70.0
	gapAcross, gapDown      = 20.0, 60.0
)

const plotStyle = `<style>text{font:12px sans-serif;fill:#222;text-anchor:middle} .start{text-anchor:start} .end{text-anchor:end}` +
	` line{stroke:#ddd} circle{fill:#2a6fb0;fill-opacity:.5} .best{fill:#d9480f;fill-opacity:1}</style>`

// plot is an SVG image of panels with one logarithmic axis of time.
type plot struct {
	bytes.Buffer
	// right are the right candidates, from the winner.
	right       []Candidate
	least, most float64
}

// SVG draws the times of the right candidates: by rank, and against each parameter. A browser names each point.
func (r *Report) SVG() []byte {
	p := &plot{right: slices.DeleteFunc(r.Ranked(), func(c Candidate) bool { return !c.Status.right() }), least: math.Inf(1)}
	for _, c := range p.right {
		p.least, p.most = min(p.least, c.Seconds/1.1), max(p.most, c.Seconds*1.1)
	}
	var names []string
	summary := fmt.Sprintf("%d of %d candidates are right", len(p.right), len(r.Candidates))
	if len(p.right) > 0 {
		names = slices.Sorted(maps.Keys(p.right[0].Config))
		summary += "; the best is " + label(p.right[0])
	}
	fmt.Fprintf(p, `<svg xmlns="http://www.w3.org/2000/svg" width="%g" height="%g">`+"\n%s\n"+`<rect width="100%%" height="100%%" fill="white"/>`+"\n",
		leftMargin+panelsInRow*(panelWidth+gapAcross), topMargin+float64(len(names)/panelsInRow+1)*(panelHeight+gapDown), plotStyle)
	p.text(leftMargin, 24, "start", r.describe())
	p.text(leftMargin, 44, "start", summary)
	if len(p.right) > 0 {
		p.panel(0, "candidates, from the fastest", nil, func(rank int) float64 { return (float64(rank) + 0.5) / float64(len(p.right)) })
	}
	for i, name := range names {
		var values []Value
		for _, c := range r.Candidates {
			if !slices.Contains(values, c.Config[name]) {
				values = append(values, c.Config[name])
			}
		}
		p.panel(i+1, name, values, func(rank int) float64 {
			// Multiples of the golden ratio spread a column's points evenly.
			spread := math.Mod(0.5+float64(rank)*math.Phi, 1)
			return (float64(slices.Index(values, p.right[rank].Config[name])) + 0.3 + 0.4*spread) / float64(len(values))
		})
	}
	p.WriteString("</svg>\n")
	return p.Bytes()
}

func label(c Candidate) string { return fmt.Sprintf("%v: %s", c.Config, duration(c.Seconds)) }

func duration(seconds float64) string { return humanize.SIWithDigits(seconds, 2, "s") }

// escape also replaces the characters that XML cannot hold.
func escape(text string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(text)) // A Builder never fails.
	return b.String()
}

func (p *plot) text(x, y float64, class, text string) {
	fmt.Fprintf(p, `<text x="%.1f" y="%.1f" class="%s">%s</text>`+"\n", x, y, class, escape(text))
}

// panel draws the nth. across gives a candidate's place, from 0 to 1.
func (p *plot) panel(n int, title string, values []Value, across func(rank int) float64) {
	const lines, mostLabels = 5, 10
	left := leftMargin + float64(n%panelsInRow)*(panelWidth+gapAcross)
	bottom := topMargin + float64(n/panelsInRow)*(panelHeight+gapDown) + panelHeight
	for i := range lines {
		part := float64(i) / (lines - 1)
		y := bottom - part*panelHeight
		fmt.Fprintf(p, `<line x1="%g" x2="%g" y1="%g" y2="%[3]g"/>`+"\n", left, left+panelWidth, y)
		if n%panelsInRow == 0 {
			p.text(left-6, y+4, "end", duration(p.least*math.Pow(p.most/p.least, part)))
		}
	}
	for i := 0; i < len(values); i += (len(values)-1)/mostLabels + 1 {
		p.text(left+(float64(i)+0.5)/float64(len(values))*panelWidth, bottom+16, "value", string(values[i]))
	}
	p.text(left+panelWidth/2, bottom+34, "title", title)
	for rank, c := range slices.Backward(p.right) {
		look := `r="3"`
		if rank == 0 {
			look = `r="5" class="best"`
		}
		fmt.Fprintf(p, `<circle cx="%.1f" cy="%.1f" %s><title>%s</title></circle>`+"\n", left+across(rank)*panelWidth,
			bottom-math.Log(c.Seconds/p.least)/math.Log(p.most/p.least)*panelHeight, look, escape(label(c)))
	}
}

package report_test

import (
	"encoding/xml"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln/bench/internal/report"
)

func table(suite, sizes string, rows ...report.Row) report.Table {
	return report.Table{Suite: suite, Device: "cpu", Hardware: "abacus", Sizes: sizes, Columns: []string{report.Kiln, "Go"}, Rows: rows}
}

func row(work string, speed float64) report.Row {
	return report.Row{Work: work, Seconds: map[string]float64{report.Kiln: 1e-3, "Go": speed * 1e-3}, Speed: speed, Peer: "Go"}
}

func ExampleMerge() {
	faulty := table("copy", "seed 7", row("download", 99))
	faulty.Faults = []string{"the bytes came back changed"}
	tables := report.Merge([]report.Table{
		table("copy", "", row("upload", 0.9), row("download", 3)),
		faulty,
		table("copy", "seed 7", row("upload", 0.2)),
		table("copy", "", row("upload", 0.4)),
		table("copy", "", row("upload", 0.5), report.Row{Work: "download"}),
	})
	fmt.Print(report.Ranking(tables, math.Inf(1)))
	// Output:
	// Kiln's speed  Table              Work
	// 0.20x Go      copy, cpu, seed 7  upload
	// 0.50x Go      copy, cpu          upload
	// 3.0x Go       copy, cpu          download
}

func TestChartHasALogAxis(t *testing.T) {
	var svg struct {
		Circles []struct {
			X     float64 `xml:"cx,attr"`
			Class string  `xml:"class,attr"`
		} `xml:"circle"`
	}
	text := report.Chart([]report.Table{table("copy", "", row("a<b", 0.1), row("c", 1), row("d", 10), report.Row{Work: "alone"})})
	if err := xml.Unmarshal([]byte(text), &svg); err != nil {
		t.Fatal(err)
	}
	if c := svg.Circles; len(c) != 3 || c[1].X <= c[0].X || math.Abs(c[2].X-2*c[1].X+c[0].X) > 0.2 || c[0].Class != "loss" || c[1].Class != "" {
		t.Errorf("the dots are %v", c)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

const published = "../../../docs/performance"

var endings = []string{".json", ".md", ".svg"}

func copyOfPage(t *testing.T) string {
	base := filepath.Join(t.TempDir(), "performance")
	for _, ending := range endings {
		if err := os.WriteFile(base+ending, []byte(read(t, published+ending)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return base
}

func TestPageAgreesWithItsResults(t *testing.T) {
	base := copyOfPage(t)
	if err := report.Publish(base, nil); err != nil {
		t.Fatal(err)
	}
	for _, ending := range endings {
		if read(t, base+ending) != read(t, published+ending) {
			t.Errorf("docs/performance%s is out of date; run 'go run ./bench publish'", ending)
		}
	}
}

func TestPublishReplacesOnlyItsLike(t *testing.T) {
	base := copyOfPage(t)
	for _, fresh := range []report.Table{table("copy", "", row("fixed", 0.5)), table("copy", "seed 1", row("older", 2)), table("copy", "seed 2", row("newer", 2))} {
		if err := report.Publish(base, []report.Table{fresh}); err != nil {
			t.Fatal(err)
		}
	}
	faulty := table("copy", "", row("faulty", 9))
	faulty.Faults = []string{"the bytes came back changed"}
	for _, refused := range []report.Table{faulty, table("unheard", "", row("faulty", 9))} {
		if report.Publish(base, []report.Table{refused}) == nil {
			t.Errorf("%v was published", refused)
		}
	}
	page, words := read(t, base+".md"), []string{"| 0.50x Go | copy, cpu | fixed |", "| newer | 1 ms | 2 ms | 2.0x Go |", "| older ", "| faulty "}
	if found := slices.DeleteFunc(slices.Clone(words), func(w string) bool { return !strings.Contains(page, w) }); !slices.Equal(found, words[:2]) {
		t.Errorf("the page has %q", found)
	}
	if got, want := strings.Count(page, "**cuda: "), strings.Count(read(t, published+".md"), "**cuda: "); got != want {
		t.Errorf("the page has %d tables of the GPU, and had %d", got, want)
	}
}

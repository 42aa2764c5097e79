package report

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/atomicfile"
)

// block is a part of the page that is written from the results: a suite's tables, or "losses".
var block = regexp.MustCompile(`(?s)<!-- (\w+) -->\n.*?<!-- end -->\n`)

// Publish adds tables to the results in base.json, and from those writes the blocks of base.md, and base.svg.
// A table replaces those of its suite and kind of device that had fixed sizes, or drawn ones, as it has. One with a fault is left out, with an error.
func Publish(base string, fresh []Table) error {
	tables, errTables := Read(base + ".json")
	page, errPage := os.ReadFile(base + ".md")
	if err := cmp.Or(errTables, errPage); err != nil {
		return err
	}
	var refused error
	fresh = slices.DeleteFunc(slices.Clone(fresh), func(t Table) bool {
		if len(t.Faults) > 0 {
			refused = errors.Join(refused, fmt.Errorf("the run of %s is left out, for its fault: %s", t.label(), t.Faults[0]))
		}
		return len(t.Faults) > 0
	})
	for _, f := range fresh {
		tables = slices.DeleteFunc(tables, func(t Table) bool {
			return t.Suite == f.Suite && t.Device == f.Device && (t.Sizes == "") == (f.Sizes == "")
		})
	}
	tables = append(tables, fresh...)
	place := func(t Table) int { return strings.Index(string(page), "<!-- "+t.Suite+" -->") }
	if i := slices.IndexFunc(tables, func(t Table) bool { return place(t) < 0 }); i >= 0 {
		return fmt.Errorf("%s.md has no block for the suite %s", base, tables[i].Suite)
	}
	device := func(t Table) int { return slices.Index([]string{"cuda", "hip", "cpu", "sycl"}, t.Device) }
	slices.SortStableFunc(tables, func(a, b Table) int {
		return cmp.Or(device(a)-device(b), place(a)-place(b), cmp.Compare(a.Sizes, b.Sizes))
	})
	text := block.ReplaceAllStringFunc(string(page), func(old string) string {
		name := block.FindStringSubmatch(old)[1]
		return "<!-- " + name + " -->\n" + content(name, tables) + "<!-- end -->\n"
	})
	return cmp.Or(Write(base+".json", tables), atomicfile.Write(base+".md", []byte(text), 0o644), atomicfile.Write(base+".svg", []byte(Chart(tables)), 0o644), refused)
}

func content(name string, tables []Table) (text string) {
	if name == "losses" {
		return Ranking(tables, Level).markdown() + "\n"
	}
	for _, t := range tables {
		if t.Suite != name {
			continue
		}
		text += "**" + t.Title() + "**\n\n"
		if len(t.Rows) > 0 {
			text += t.cells().markdown() + "\n"
		}
		if len(t.Notes) > 0 {
			text += strings.Join(t.Notes, "\n") + "\n\n"
		}
	}
	return text
}

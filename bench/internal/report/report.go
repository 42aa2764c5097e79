// Package report keeps the benchmarks' results, and shows them as tables, a ranking and a chart.
package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/atomicfile"
)

// Two columns are no peers. Floor is the time of the fewest bytes at a copy's speed.
const (
	Kiln  = "Kiln"
	Floor = "Floor"
)

// Table is what one suite gave on one machine.
type Table struct {
	Suite string `json:"suite"`
	// Device is the kind, such as "cuda".
	Device   string `json:"device"`
	Hardware string `json:"hardware"`
	// Sizes says where they came from, unless they are the fixed ones.
	Sizes   string   `json:"sizes,omitempty"`
	Columns []string `json:"columns"`
	Rows    []Row    `json:"rows"`
	// Notes are about several rows, as their mean is.
	Notes  []string `json:"notes,omitempty"`
	Faults []string `json:"faults,omitempty"`
}

// Row is one piece of work.
type Row struct {
	Work string `json:"work"`
	// Seconds has the time of one operation, by column.
	Seconds map[string]float64 `json:"seconds,omitempty"`
	// Speed is Kiln's over that of the fastest peer, from their rounds. It is 0 if there is no peer.
	Speed float64 `json:"speed,omitempty"`
	Peer  string  `json:"peer,omitempty"`
	// Targets has a verdict on each.
	Targets []string `json:"targets,omitempty"`
}

// Read returns the tables of some files, in their order.
func Read(paths ...string) (all []Table, err error) {
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		var tables []Table
		if err := json.Unmarshal(text, &tables); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		all = append(all, tables...)
	}
	return all, nil
}

// Write replaces a file whole. It gives each row a line.
func Write(path string, tables []Table) error {
	text, err := json.Marshal(tables)
	if err != nil {
		return err
	}
	lines := strings.NewReplacer(`{"suite":`, "\n"+`{"suite":`, `{"work":`, "\n  "+`{"work":`, `"notes":`, "\n "+`"notes":`).Replace(string(text))
	return atomicfile.Write(path, []byte(lines+"\n"), 0o644)
}

// Merge joins the tables of one suite, machine and sizes. Of a row that several have, it keeps the one with the median speed,
// or with no peer the median time. The notes are those of the latest table that has any. A sound run replaces faulty ones before it.
func Merge(tables []Table) (merged []Table) {
	for _, t := range tables {
		i := slices.IndexFunc(merged, func(m Table) bool { return m.Suite == t.Suite && m.Title() == t.Title() })
		if i < 0 {
			merged = append(merged, t)
			continue
		}
		m := &merged[i]
		if len(m.Faults) > 0 && len(t.Faults) == 0 {
			*m = t
			continue
		}
		m.Rows, m.Faults = slices.Concat(m.Rows, t.Rows), slices.Concat(m.Faults, t.Faults)
		m.Columns = slices.Concat(m.Columns, slices.DeleteFunc(slices.Clone(t.Columns), func(c string) bool { return slices.Contains(m.Columns, c) }))
		if len(t.Notes) > 0 {
			m.Notes = t.Notes
		}
	}
	for i := range merged {
		merged[i].Rows = medianRows(merged[i].Rows)
	}
	return merged
}

func medianRows(all []Row) (rows []Row) {
	runs := map[string][]Row{}
	for _, r := range all {
		if runs[r.Work] = append(runs[r.Work], r); len(runs[r.Work]) == 1 {
			rows = append(rows, r)
		}
	}
	for i, r := range rows {
		same := runs[r.Work]
		slices.SortFunc(same, func(a, b Row) int {
			return cmp.Or(cmp.Compare(b.Speed, a.Speed), cmp.Compare(a.Seconds[Kiln], b.Seconds[Kiln]))
		})
		// A run without the peers counts only if all are so.
		if alone := slices.IndexFunc(same, func(r Row) bool { return r.Speed == 0 }); alone > 0 {
			same = same[:alone]
		}
		rows[i] = same[len(same)/2]
	}
	return rows
}

// Title says where a table was measured, and at which sizes.
func (t Table) Title() string {
	return strings.TrimSuffix(t.Device+": "+t.Hardware+"; "+t.Sizes, "; ")
}

// label is short for a table.
func (t Table) label() string { return strings.TrimSuffix(t.Suite+", "+t.Device+", "+t.Sizes, ", ") }

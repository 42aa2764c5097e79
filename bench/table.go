package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/kiln/kiln"
)

// The columns. The peers print the same names.
const (
	us     = "Kiln"
	floor  = "C++"
	cupy   = "CuPy"
	triton = "Triton"
)

const allocations = "allocations in a launch"

type cell struct{ work, who string }

// results holds seconds, or for allocations a count.
type results map[cell]float64

// add keeps the best time, since a shared machine slows down for seconds on end.
func (r results) add(c cell, seconds float64) {
	if best, ok := r[c]; !ok || seconds < best {
		r[c] = seconds
	}
}

// target is a bound on Kiln's time: a multiple of another cell, or with none, of one second.
type target struct {
	text     string
	of       cell
	multiple float64
}

func faster(work, peer string, times float64) target {
	return target{fmt.Sprintf("%vx %s", times, peer), cell{work, peer}, 1 / times}
}

func under(seconds float64) target { return target{"under " + format(seconds), cell{}, seconds} }

type row struct {
	work    string
	targets []target
}

func rows() []row {
	noFall := []target{{"no slower than one", cell{"launch", us}, 1}}
	list := []row{
		{"launch", []target{{"within 1.3x of C++", cell{"launch", floor}, 1.3}, faster("launch", triton, 3)}},
		{"launch from 16 threads, one stream", noFall},
		{"launch from 16 threads, a stream each", noFall},
		{"launch and wait", nil},
	}
	for _, direction := range []string{"upload ", "download "} {
		for _, size := range copySizes {
			r := row{work: direction + size.name}
			if size.bytes == 1<<30 {
				r.targets = []target{faster(r.work, floor, 2.5)}
			}
			list = append(list, r)
		}
	}
	return append(list,
		row{"allocate and free 4 MB", []target{under(3e-6)}},
		row{"new small kernel", []target{faster("new small kernel", cupy, 1.25)}},
		row{"first kernel with heavy headers", nil},
		row{"new kernel with heavy headers", []target{faster("new kernel with heavy headers", floor, 5)}},
		row{"hit in memory, by key", []target{under(2e-6)}},
		row{"hit in memory, by text", nil},
		row{"hit on disk, heavy headers", []target{under(2e-3)}},
	)
}

func format(seconds float64) string {
	switch {
	case seconds == 0:
		return ""
	case seconds < 0.9995e-3:
		return fmt.Sprintf("%.3g µs", seconds*1e6)
	case seconds < 0.9995:
		return fmt.Sprintf("%.3g ms", seconds*1e3)
	}
	return fmt.Sprintf("%.3g s", seconds)
}

func (r results) judge(ours float64, t target) string {
	base, known := r[t.of]
	verdict := "met"
	if t.of == (cell{}) {
		base = 1
	} else if !known {
		return t.text + ": no peer"
	} else {
		verdict = fmt.Sprintf("%.2fx, met", max(base/ours, ours/base))
	}
	if ours > base*t.multiple {
		verdict = strings.Replace(verdict, "met", "MISSED", 1)
	}
	return t.text + ": " + verdict
}

func (r results) print(w io.Writer, info kiln.Info) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s, CUDA %s; best medians\n\nWork\t%s\t%s\t%s\t%s\tTarget\n", info.Model, info.DriverVersion, us, floor, cupy, triton)
	for _, row := range rows() {
		ours, timed := r[cell{row.work, us}]
		if !timed {
			continue
		}
		fmt.Fprint(table, row.work)
		for _, who := range []string{us, floor, cupy, triton} {
			fmt.Fprint(table, "\t", format(r[cell{row.work, who}]))
		}
		var verdicts []string
		for _, t := range row.targets {
			verdicts = append(verdicts, r.judge(ours, t))
		}
		fmt.Fprintf(table, "\t%s\n", strings.Join(verdicts, "; "))
	}
	if count, ok := r[cell{allocations, us}]; ok {
		fmt.Fprintf(table, "%s\t%v\t\t\t\tnone\n", allocations, count)
	}
	return table.Flush()
}

package main

import (
	"errors"
	"reflect"
	"testing"

	"github.com/kiln/kiln/bench/internal/report"
)

// scripted takes some seconds in each turn, and fails when they run out.
func scripted(who string, seconds ...float64) entrant {
	return entrant{who, func(int) (next float64, err error) {
		if len(seconds) == 0 {
			return 0, errors.New("it is worn out")
		}
		next, seconds = seconds[0], seconds[1:]
		return next, nil
	}}
}

func TestRoundsBecomeRows(t *testing.T) {
	among := func(entrants ...entrant) preparation { return func(*bench) ([]entrant, error) { return entrants, nil } }
	for best, want := range map[bool]report.Row{
		// The ratios are 3, 0.5 and 2, where that of the medians is 1.5.
		false: {Seconds: map[string]float64{us: 2, cupy: 3, triton: 45}, Speed: 2, Targets: []string{"2.0x CuPy, for 2.0x: met", "under 1.5 s: MISSED"}},
		true:  {Seconds: map[string]float64{us: 1, cupy: 2, triton: 40}, Speed: 2, Targets: []string{"2.0x CuPy, for 2.0x: met", "under 1.5 s: met"}},
	} {
		b := &bench{order: order{Dir: t.TempDir()}, ctx: t.Context(), times: map[cell][]float64{}, best: best}
		b.measure(3,
			work{"broken", 1, among(scripted(us, 1, 1)), nil},
			work{"sound", 2, among(scripted(us, 0.1, 2, 8, 4), scripted(triton, 1, 80, 90, 99), scripted(cupy, 99, 6, 4, 8), scripted(bare, 1, 1)),
				[]target{faster(2), faster(1, bare), under(1.5)}})
		tables, err := report.Read(b.results())
		if err != nil {
			t.Fatal(err)
		}
		want.Work, want.Peer = "sound", cupy
		if got := tables[0]; !reflect.DeepEqual(got.Rows, []report.Row{want}) || len(got.Faults) != 1 || len(got.Notes) != 1 || len(got.Columns) != 3 {
			t.Errorf("with best %v the table is\n%v", best, got)
		}
	}
}

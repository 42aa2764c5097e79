package kiln

import (
	"slices"
	"testing"
)

// A service may drop a stream for each request, learn of failures from downloads, and never wait for the device.
func TestOnlyUnreportedFailuresOutlastTheirStreams(t *testing.T) {
	var r reports
	var want []*failure
	for i := range 100 {
		f := &failure{q: new(queue)}
		r.add(f)
		f.q.ended.Store(i != 20)
		if f.reported.Store(i != 10); i == 10 || i == 20 || i == 99 {
			want = append(want, f)
		}
	}
	if !slices.Equal(r.pending, want) {
		t.Errorf("%d failures are kept, want the unreported one, that of the open stream, and the last", len(r.pending))
	}
}

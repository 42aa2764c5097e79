package drivertest

import (
	"errors"
	"io"
	"time"

	"github.com/kiln/kiln"
)

// The slow kernel's time must lie within what the host saw of it.
func traced(t *trial) {
	trace := kiln.NewTrace(io.Discard)
	t.dev = t.open(kiln.WithTrace(trace))
	late, add, x, s := t.kernel("basic", "copy_late"), t.kernel("basic", "add"), upload[int32](t, 1, 2), t.stream()
	g := t.record(func(s *kiln.Stream) error { return add.Launch(kiln.For(2).On(s), x, 1, 2) })
	start := time.Now()
	check(t, errors.Join(late.Launch(one.On(s), nil, nil, 0, moment), add.Launch(kiln.For(2), x, 1, 2), g.Replay(s), g.Replay(t.dev)))
	check(t, t.dev.Wait(t.Context()))
	seen := time.Since(start)
	holds(t, x, 4, 5)

	totals := map[string]kiln.TraceTotal{}
	for _, total := range trace.Totals() {
		totals[total.Kind+" "+total.Name] = total
	}
	slow := totals["kernel "+late.Name()]
	if slow.Count != 1 || slow.Time > seen || slow.Time < time.Millisecond || totals["kernel "+add.Name()].Count != 3 ||
		totals["copy upload"].Bytes != 8 || totals["copy download"].Bytes != 8 {
		t.Errorf("the host saw %v, and the trace has\n%v", seen, trace)
	}

	check(t, errors.Join(trace.Close(), g.Replay(s)))
	holds(t, x, 5, 6)
}

package kiln

import (
	"encoding/binary"
	"slices"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/bridge"
)

// overlap finds which of a recording's steps may run at the same time: launches that keep to their buffers,
// and of which none writes what another uses. Binding cannot undo that, since it may make no new conflict.
type overlap struct {
	// run has the latest steps, all such launches. The first follows every earlier step, and the rest follow it.
	run []openStep
}

// maxRun is the number of bits in a set of a run's steps.
const maxRun = 64

type openStep struct {
	needs []need
	// follows is the set of those that end before it starts.
	follows uint64
}

// keepsToBuffers reports whether a launch can reach no memory but that of its buffers, and needs no turn of its own.
func (f *function) keepsToBuffers(call *driver.Call, buffers []bridge.Address) bool {
	params := f.description.Params
	if len(params) == 0 || params[0].Language != driver.Go || f.prints || call.Cooperative {
		return false
	}
	// Those of the report are still zero.
	return !slices.ContainsFunc(f.description.Addresses(), func(at int) bool {
		return binary.LittleEndian.Uint64(call.Args[at:]) != 0 && !slices.ContainsFunc(buffers, func(a bridge.Address) bool { return a.At == at })
	})
}

// conflict goes by addresses, since memory that has been used again has another owner.
func conflict(a, b []need) bool {
	return slices.ContainsFunc(a, func(x need) bool {
		return slices.ContainsFunc(b, func(y need) bool { return (x.access != reads || y.access != reads) && x.meets(&y.view) })
	})
}

// place returns the After of the next step, which has some index.
func (o *overlap) place(index int, needs []need, keepsToBuffers bool) (after []int) {
	first, joins, follows := index-len(o.run), !keepsToBuffers || len(o.run) == maxRun, uint64(0)
	for i, earlier := range slices.Backward(o.run) {
		if follows>>i&1 == 0 && (joins || i == 0 || conflict(needs, earlier.needs)) {
			after, follows = append(after, first+i), follows|earlier.follows|1<<i
		}
	}
	if joins {
		o.run, follows = o.run[:0], 0
	}
	if keepsToBuffers {
		o.run = append(o.run, openStep{needs, follows})
	}
	if slices.Equal(after, []int{index - 1}) {
		return nil
	}
	return after
}

package host

import (
	"bytes"
	"math/rand/v2"
	"sync"
	"sync/atomic"
)

// An allocation lies between two guards of known bytes, in a mapping with a margin at
// each end. Margins are never looked at, so they take no memory unless a kernel strays there.
const (
	guardBefore = 1 << 10
	guardAfter  = 4 << 10
	margin      = 64 << 10
	// patterns is how many allocations in a row have unlike guards, so that copying one guard to another shows.
	patterns = 251
)

// guardBytes read as floats of a modest size at any width, which nearly all arithmetic changes. A NaN would stay as it was.
var guardBytes = sync.OnceValue(func() []byte {
	random, all := rand.New(rand.NewPCG(1, 2)), make([]byte, 8*(patterns+1)+guardAfter)
	for i := range all {
		if all[i] = byte(0x81 + random.IntN(0x7e)); i%2 == 1 {
			all[i] = byte(0x40 + random.IntN(2))
		}
	}
	return all
})

var lastPattern atomic.Uint32

// guarded lays out an allocation in a mapping of 2*margin + footprint(size) bytes.
func guarded(pages []byte, size int) allocation {
	a := allocation{Region: RegionOf(pages[margin+guardBefore:][:size:size]), pages: pages, pattern: int(lastPattern.Add(1) % patterns)}
	for _, g := range a.guards() {
		copy(g.memory, g.want)
	}
	return a
}

type guard struct {
	memory, want []byte
	// offset is from the start of the allocation.
	offset int
}

func (a *allocation) guards() [2]guard {
	want, size := guardBytes()[8*a.pattern:], len(a.Data)
	return [2]guard{
		{a.pages[margin:][:guardBefore], want[:guardBefore], -guardBefore},
		{a.pages[margin+guardBefore+size:][:guardAfter], want[size%8:][:guardAfter], size},
	}
}

// Overrun is a write to a guard.
type Overrun struct {
	// Size is the allocation's. The bytes from First up to End, counted from its start, hold all that changed on one side.
	Size, First, End int
}

// Inspect looks at the guards of the allocation that holds an address, if there is one, and repairs them.
func Inspect(address uint64) (found Overrun, ok bool) {
	space.mu.RLock()
	defer space.mu.RUnlock()
	a := space.find(address, 0)
	if a == nil || a.pages == nil {
		return found, false
	}
	for _, g := range a.guards() {
		if bytes.Equal(g.memory, g.want) {
			continue
		}
		first, end := len(g.want), 0
		for i, b := range g.want {
			if g.memory[i] != b {
				first, end, g.memory[i] = min(first, i), i+1, b
			}
		}
		if first < end { // Else another stream has repaired it meanwhile.
			found, ok = Overrun{len(a.Data), g.offset + first, g.offset + end}, true
		}
	}
	return found, ok
}

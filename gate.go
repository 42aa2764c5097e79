package kiln

import (
	"math"
	"sync"
	"sync/atomic"
)

// gate counts the calls that are using a device, so that closing can wait for them.
type gate struct {
	// users is negative once the gate is shut: math.MinInt64 plus the count.
	users     atomic.Int64
	empty     chan struct{}
	emptyOnce sync.Once
}

// enter reports whether the gate is open. If so, the caller must leave.
func (g *gate) enter() bool {
	if g.users.Add(1) < 0 {
		g.leave()
		return false
	}
	return true
}

func (g *gate) leave() {
	if g.users.Add(-1) == math.MinInt64 {
		g.emptyOnce.Do(func() { close(g.empty) })
	}
}

// hold is enter for a caller that is inside already, and cannot fail.
func (g *gate) hold() { g.users.Add(1) }

// spawn runs f in a goroutine that is inside the gate, as its caller must be.
func (g *gate) spawn(f func()) {
	g.hold()
	go func() {
		defer g.leave()
		f()
	}()
}

// shut lets nobody else in, and returns a channel that is closed once all have left. It is called once.
func (g *gate) shut() <-chan struct{} {
	g.users.Add(math.MinInt64 + 1)
	g.leave()
	return g.empty
}

func (g *gate) isShut() bool { return g.users.Load() < 0 }

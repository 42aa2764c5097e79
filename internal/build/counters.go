package build

import (
	"sync/atomic"
	"time"
)

// Counters only grow, but for CachedBytes.
type Counters struct {
	// MemoryHits counts the requests that were served from memory, or by another's compile, and DiskHits those from disk.
	MemoryHits int64 `json:"memoryHits"`
	DiskHits   int64 `json:"diskHits"`
	// Misses counts the rest. Failures counts the compiles among them that gave no code.
	Misses   int64 `json:"misses"`
	Failures int64 `json:"failures"`
	// CompileTime adds up that of all compiles, which may have run at the same time.
	CompileTime time.Duration `json:"compileTime"`
	// CachedBytes is the size of the code in memory.
	CachedBytes int64 `json:"cachedBytes"`
}

type counts struct {
	memoryHits, diskHits, misses, failures, compileTime atomic.Int64
}

// Counters reads the builder's.
func (b *Builder[S]) Counters() Counters {
	c := &b.counts
	_, size := b.memory.Usage()
	return Counters{c.memoryHits.Load(), c.diskHits.Load(), c.misses.Load(), c.failures.Load(), time.Duration(c.compileTime.Load()), size}
}

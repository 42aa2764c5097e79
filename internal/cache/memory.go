package cache

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// maxEntries bounds what loaded modules cost the driver, however small they are.
const maxEntries = 8192

// Memory holds the most recently used values, up to a total size.
type Memory[V any] struct {
	mu          sync.Mutex
	entries     *simplelru.LRU[Key, sized[V]]
	size, limit int64
}

type sized[V any] struct {
	value V
	size  int64
}

// NewMemory returns an empty cache.
func NewMemory[V any](limit int64) *Memory[V] {
	m := &Memory[V]{limit: limit}
	m.entries, _ = simplelru.NewLRU(maxEntries, func(_ Key, evicted sized[V]) { m.size -= evicted.size })
	return m
}

// Get finds a value and marks it as used.
func (m *Memory[V]) Get(key Key) (V, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	entry, ok := m.entries.Get(key)
	return entry.value, ok
}

// Put stores or replaces a value, and evicts what no longer fits. A value
// larger than the limit is not kept, and evicts no other.
func (m *Memory[V]) Put(key Key, value V, size int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.entries.Remove(key)
	if size > m.limit {
		return
	}
	m.entries.Add(key, sized[V]{value, size})
	for m.size += size; m.size > m.limit; {
		m.entries.RemoveOldest()
	}
}

// Fits reports whether a value can be stored without evicting another.
func (m *Memory[V]) Fits(size int64) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.entries.Len() < maxEntries && m.size+size <= m.limit
}

// Usage returns the number of values and their total size.
func (m *Memory[V]) Usage() (entries int, size int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.entries.Len(), m.size
}

// Clear forgets every value.
func (m *Memory[V]) Clear() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.entries.Purge()
}

package cache

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMemoryAgainstAList(t *testing.T) {
	type item struct{ key, size int }
	random := rand.New(rand.NewPCG(1, 2))
	const limit = 20
	m := NewMemory[int](limit)
	var list []item // the least recently used first
	total := func() (sum int) {
		for _, it := range list {
			sum += it.size
		}
		return sum
	}
	for range 10_000 {
		it := item{random.IntN(8), random.IntN(1 + random.IntN(2*limit))}
		var old []item
		if i := slices.IndexFunc(list, func(o item) bool { return o.key == it.key }); i >= 0 {
			old = []item{list[i]}
			list = slices.Delete(list, i, i+1)
		}
		if random.IntN(2) == 0 {
			if size, ok := m.Get(key(it.key)); ok != (old != nil) || ok && size != old[0].size {
				t.Fatalf("Get gives %d, %v; want %v", size, ok, old)
			}
			list = append(list, old...)
		} else if m.Put(key(it.key), it.size, int64(it.size)); it.size <= limit {
			for list = append(list, it); total() > limit; {
				list = list[1:]
			}
		}
		if entries, size := m.Usage(); entries != len(list) || size != int64(total()) || m.Fits(3) != (total()+3 <= limit) {
			t.Fatalf("%d entries in %d bytes, want %v", entries, size, list)
		}
	}
}

func TestMemoryBoundsSmallValues(t *testing.T) {
	m := NewMemory[int](1 << 30)
	for i := range 100_000 {
		m.Put(key(i), i, 1)
	}
	if entries, size := m.Usage(); entries != maxEntries || size != maxEntries || m.Fits(1) {
		t.Errorf("%d entries in %d bytes", entries, size)
	}
	m.Clear()
	if entries, size := m.Usage(); entries != 0 || size != 0 {
		t.Errorf("%d entries in %d bytes after Clear", entries, size)
	}
}

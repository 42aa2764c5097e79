package host

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/prim"
)

// Region is memory and its address. An address is only ever turned back into memory
// by finding its region, so a wrong one is an error, and the collector sees every use.
type Region struct {
	Start uint64
	Data  []byte
}

// RegionOf takes memory that is not on a stack.
func RegionOf(data []byte) Region { return Region{prim.Address(data), data} }

// Holds reports whether a range lies within the region.
func (r Region) Holds(address uint64, size int64) bool {
	offset := address - r.Start
	return offset <= uint64(len(r.Data)) && uint64(size) <= uint64(len(r.Data))-offset
}

// addressSpace lists the memory that kernels may reach, in order of address.
type addressSpace struct {
	mu   sync.RWMutex
	list []allocation
}

// space is common to all devices of the process, as the memory of one GPU is.
var space addressSpace

func (s *addressSpace) search(address uint64) (int, bool) {
	return slices.BinarySearchFunc(s.list, address, func(a allocation, address uint64) int { return cmp.Compare(a.Start, address) })
}

var errOverlap = errors.New("it overlaps memory that a device has already")

func (s *addressSpace) add(a allocation) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	i, _ := s.search(a.Start)
	if i > 0 && s.list[i-1].Holds(a.Start, 1) || i < len(s.list) && a.Holds(s.list[i].Start, 1) {
		return errOverlap
	}
	s.list = slices.Insert(s.list, i, a)
	return nil
}

func (s *addressSpace) remove(start uint64) (allocation, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i, found := s.search(start)
	if !found {
		return allocation{}, fmt.Errorf("no allocation starts at %#x", start)
	}
	a := s.list[i]
	s.list = slices.Delete(s.list, i, i+1)
	return a, nil
}

// find needs the lock.
func (s *addressSpace) find(address uint64, size int64) *allocation {
	i, found := s.search(address)
	if !found {
		i--
	}
	if i < 0 || !s.list[i].Holds(address, size) {
		return nil
	}
	return &s.list[i]
}

// Find returns the allocation or the pinned memory that holds a range.
func Find(address uint64, size int64) (Region, bool) {
	space.mu.RLock()
	defer space.mu.RUnlock()
	if a := space.find(address, size); a != nil {
		return a.Region, true
	}
	return Region{}, false
}

// Bytes returns the memory of a range.
func Bytes(start driver.Pointer, size int64) ([]byte, error) {
	r, ok := Find(uint64(start), size)
	if !ok {
		return nil, fmt.Errorf("the %d bytes at %#x are not within one of the device's allocations", size, uint64(start))
	}
	return r.Data[uint64(start)-r.Start:][:size], nil
}

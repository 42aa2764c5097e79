package ffi

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
)

type mapping struct{ start, end uintptr }

// hostCode is the code that the process had before its first call of KeepSignals, less that of guarded libraries.
// The loader could tell too, but it is locked for as long as a library takes to load.
var hostCode struct {
	sync.Mutex
	mappings []mapping
}

// findHostCode finds none without /proc.
var findHostCode = sync.OnceFunc(func() {
	hostCode.Lock()
	defer hostCode.Unlock()
	maps, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(maps)) {
		var m mapping
		if !strings.Contains(line, " r-xp ") {
			continue
		}
		if _, err := fmt.Sscanf(line, "%x-%x", &m.start, &m.end); err == nil {
			hostCode.mappings = append(hostCode.mappings, m)
		}
	}
})

func holding(address uintptr) func(mapping) bool {
	return func(m mapping) bool { return m.start <= address && address < m.end }
}

func isHostCode(address uintptr) bool {
	hostCode.Lock()
	defer hostCode.Unlock()
	return slices.ContainsFunc(hostCode.mappings, holding(address))
}

// disown takes the library that has a function out of the host's code.
func disown(function uintptr) {
	hostCode.Lock()
	defer hostCode.Unlock()
	hostCode.mappings = slices.DeleteFunc(hostCode.mappings, holding(function))
}

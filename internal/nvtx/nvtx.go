// Package nvtx names ranges of time for NVIDIA's profilers.
//
// NVTX 3 is a header and no library. A tool names a library of its own in the environment, and the program
// hands that a table of empty slots, in which it puts the functions that it wants called. This is that program's side.
package nvtx

import (
	"fmt"
	"os"
	"sync"
	"unsafe"

	"github.com/kiln/kiln/internal/ffi"
	"github.com/kiln/kiln/internal/logs"
)

// From nvtxTypes.h.
const (
	version                      = 3
	tableCallbacks, tableInfo    = 1, 3
	moduleCore, modules          = 1, 7
	slotRangeStart, slotRangeEnd = 5, 7
	// slots is more than any module has.
	slots = 32
)

// callbacks is NvtxExportTableCallbacks, and info NvtxExportTableVersionInfo.
type (
	callbacks struct {
		size      uintptr
		functions ffi.Func
	}
	info struct {
		size       uintptr
		version, _ uint32
		setVersion ffi.Func
	}
)

// shared is what the tool points to. It is a variable of the package, so it stays in place.
var shared struct {
	callbacks [1]callbacks
	info      [1]info
	functions [modules][slots]ffi.Func
	// tables have the address of each function but the first, and then a zero.
	tables [modules][slots + 1]uintptr
}

var warnings logs.Once

// Active reports whether the process runs under a tool that takes ranges.
var Active = sync.OnceValue(func() bool {
	path := os.Getenv("NVTX_INJECTION64_PATH")
	if path == "" {
		return false
	}
	if err := attach(path); err != nil {
		warnings.Warn("the profiler in NVTX_INJECTION64_PATH gets no ranges", "cause", err)
		return false
	}
	core := &shared.functions[moduleCore]
	return core[slotRangeStart] != 0 && core[slotRangeEnd] != 0
})

func attach(path string) error {
	library, err := ffi.OpenGuarded(path)
	if err != nil {
		return err
	}
	for module := range modules {
		for slot := 1; slot < slots; slot++ {
			shared.tables[module][slot] = ffi.Address(shared.functions[module][slot:])
		}
	}
	shared.callbacks[0] = callbacks{unsafe.Sizeof(callbacks{}), ffi.Callback(moduleTable)}
	shared.info[0] = info{size: unsafe.Sizeof(info{}), version: version, setVersion: ffi.Callback(func(uint32) uintptr { return 0 })}
	var accepted int32
	if initialize := library.Func("InitializeInjectionNvtx2"); initialize != 0 {
		ffi.KeepSignals(func() { accepted = int32(initialize.CallPinned(uintptr(ffi.Callback(exportTable)))) })
	}
	if accepted == 0 {
		return fmt.Errorf("%s lacks InitializeInjectionNvtx2, or that failed", path)
	}
	return nil
}

func exportTable(id uint32) uintptr {
	switch id {
	case tableCallbacks:
		return ffi.Address(shared.callbacks[:])
	case tableInfo:
		return ffi.Address(shared.info[:])
	}
	return 0
}

func moduleTable(module uint32, table *uintptr, size *uint32) uintptr {
	if module == 0 || module >= modules {
		return 0
	}
	if table != nil {
		*table = ffi.Address(shared.tables[module][:])
	}
	if size != nil {
		*size = slots
	}
	return 1
}

// Range is one that has started. The zero Range is none.
type Range struct {
	id      uintptr
	started bool
}

// Start begins a range, which any thread may end. It does nothing unless Active.
func Start(name string) Range {
	if !Active() {
		return Range{}
	}
	var arena ffi.Arena
	defer arena.Release()
	return Range{shared.functions[moduleCore][slotRangeStart].CallPinned(arena.String(name)), true}
}

// End ends the range.
func (r Range) End() {
	if r.started {
		shared.functions[moduleCore][slotRangeEnd].CallPinned(r.id)
	}
}

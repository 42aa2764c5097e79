package ffi

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

var lastLoad atomic.Uint64

// loadFromMemory needs /proc, and a system that lets files in memory hold code.
func loadFromMemory(code []byte) (*Library, error) {
	fd, err := unix.MemfdCreate("kiln", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("making a file in memory: %w", err)
	}
	file := os.NewFile(uintptr(fd), "kiln")
	defer file.Close()
	if _, err := file.Write(code); err != nil {
		return nil, err
	}
	// The loader answers a path that it has seen with the library that it loaded then, and
	// descriptors are reused. So each load spells a number of its own in steps that lead nowhere.
	detour := strings.NewReplacer("0", "/", "1", "./").Replace(strconv.FormatUint(lastLoad.Add(1), 2))
	return Open("/proc/self/fd/" + detour + strconv.Itoa(fd))
}

package host

import (
	"golang.org/x/sys/windows"

	"github.com/kiln/kiln/internal/ffi"
)

// MapPages returns zeros from the system, which take memory only once they are touched.
func MapPages(size int) ([]byte, error) {
	address, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_RESERVE|windows.MEM_COMMIT, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	return ffi.Bytes(address, size), nil
}

// UnmapPages gives back what MapPages returned.
func UnmapPages(pages []byte) error {
	return windows.VirtualFree(ffi.Address(pages), 0, windows.MEM_RELEASE)
}

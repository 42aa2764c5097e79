package ffi

import (
	"errors"
	"fmt"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// Open loads a library by path, or by name from the system's own folders. The
// working directory is never searched.
func Open(name string) (*Library, error) {
	flags := uintptr(windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
	if filepath.IsAbs(name) {
		flags |= windows.LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR
	}
	handle, err := windows.LoadLibraryEx(name, 0, flags)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &Library{handle: uintptr(handle)}, nil
}

func (l *Library) find(symbol string) uintptr {
	address, _ := windows.GetProcAddress(windows.Handle(l.handle), symbol)
	return address
}

// Load fails, since Windows loads only files.
func Load([]byte) (*Library, error) { return nil, errors.ErrUnsupported }

// Close unloads a library whose code no thread is in.
func (l *Library) Close() error { return windows.FreeLibrary(windows.Handle(l.handle)) }

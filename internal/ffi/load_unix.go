//go:build unix

package ffi

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"

	"github.com/ebitengine/purego"

	"github.com/kiln/kiln/internal/scratch"
)

// Load loads a library from its bytes, with variables of its own. It leaves no file behind.
func Load(code []byte) (*Library, error) {
	l, first := loadFromMemory(code)
	if first == nil {
		return l, nil
	}
	l, err := loadFromFile(code)
	if err != nil && !errors.Is(first, errors.ErrUnsupported) {
		err = first // The same fault in each folder would only hide it.
	}
	return l, err
}

func loadFromFile(code []byte) (l *Library, err error) {
	dir, err := scratch.Folder(func(dir string) error {
		path := filepath.Join(dir, "kernels.so")
		if err := os.WriteFile(path, code, 0o700); err != nil {
			return err
		}
		l, err = Open(path)
		return err
	})
	if err == nil {
		_ = os.RemoveAll(dir) // The library works either way.
	}
	return l, err
}

// Close unloads a library whose code no thread is in.
func (l *Library) Close() error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return purego.Dlclose(l.handle)
}

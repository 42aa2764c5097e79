// Package scratch finds room for temporary files where the usual folder will not do.
package scratch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// Folder makes a private folder, which the caller removes, and calls use with it. If either
// fails, as where TMPDIR is read-only, full or forbids running code, it tries other places.
func Folder(use func(dir string) error) (string, error) {
	cache, _ := os.UserCacheDir()
	var failures []error
	for _, place := range slices.Compact([]string{os.TempDir(), "/tmp", "/var/tmp", "/dev/shm", cache}) {
		if place == "" {
			continue
		}
		dir, err := within(place, use)
		if err == nil {
			return dir, nil
		}
		failures = append(failures, err)
	}
	return "", fmt.Errorf("no folder for temporary files will do; name one in TMPDIR:\n%w", errors.Join(failures...))
}

func within(place string, use func(dir string) error) (string, error) {
	place, err := filepath.Abs(place)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(place, "kiln-")
	if err != nil {
		return "", err
	}
	if err := use(dir); err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return dir, nil
}

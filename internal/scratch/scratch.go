// Package scratch makes folders for temporary files, and removes those that killed processes have left.
package scratch

import (
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"
)

// Folder makes a private folder, which the caller removes, and calls use with it. If either
// fails, as where TMPDIR is read-only, full or forbids running code, it tries other places.
func Folder(use func(dir string) error) (string, error) {
	var failures []error
	for place := range places(compilersNeed) {
		dir, err := within(place, use)
		if err == nil {
			return dir, nil
		}
		failures = append(failures, err)
	}
	return "", fmt.Errorf("no folder for temporary files will do; name one in TMPDIR:\n%w", errors.Join(failures...))
}

// compilersNeed is ample room for what a compiler adds to a folder.
const compilersNeed = 32 << 20

// places yields those that are short of room last.
func places(need uint64) iter.Seq[string] {
	return func(yield func(string) bool) {
		cache, _ := os.UserCacheDir()
		all := slices.Compact([]string{os.TempDir(), "/tmp", "/var/tmp", "/dev/shm", cache})
		for _, cramped := range []bool{false, true} {
			for _, place := range all {
				if place != "" && Cramped(place, need) == cramped && !yield(place) {
					return
				}
			}
		}
	}
}

func within(place string, use func(dir string) error) (string, error) {
	dir, err := Make(place)
	if err != nil {
		return "", err
	}
	if err := use(dir); err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return dir, nil
}

// A folder's name is one that no person would choose. No compile lasts until its folder is abandoned.
const prefix, abandoned = "kiln-scratch-", 24 * time.Hour

var (
	ours = regexp.MustCompile("^" + prefix + "[A-Z2-7]{26,}$")
	// tidied holds the places that this process has looked through.
	tidied sync.Map
)

// Make makes a private folder in a place. The caller removes it, or else a later process does.
func Make(place string) (string, error) {
	place, err := filepath.Abs(place)
	if err != nil {
		return "", err
	}
	if _, done := tidied.LoadOrStore(place, nil); !done {
		go tidy(place) // The place may hold a great many files.
	}
	dir := filepath.Join(place, prefix+rand.Text())
	return dir, os.Mkdir(dir, 0o700)
}

// tidy leaves what it cannot read or remove.
func tidy(place string) {
	entries, _ := os.ReadDir(place)
	for _, entry := range entries {
		if !entry.IsDir() || !ours.MatchString(entry.Name()) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandoned {
			_ = os.RemoveAll(filepath.Join(place, entry.Name()))
		}
	}
}

package build

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
)

// manifest lists the reads of a compile, in the order of their paths.
type manifest []read

type read struct {
	// Path is in bytes, since JSON would change a string that is not UTF-8.
	// That of a folder's listing starts with listing.
	Path []byte `json:"path"`
	// Outcome is a hash of the text or of the error, or "" for a missing file.
	Outcome string `json:"outcome,omitempty"`
}

// listing is a character that no path holds.
const listing = "\x00"

// changed is the outcome for a file that changed during the compile. No later read repeats it.
const changed = "?"

func outcome(text string, err error) string {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return ""
	case err != nil:
		return fmt.Sprintf("error %x", sha256.Sum256([]byte(err.Error())))
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
}

// holds reports whether every read would give the same again.
func (m manifest) holds(files Files) bool {
	return !slices.ContainsFunc(m, func(r read) bool {
		if folder, ok := strings.CutPrefix(string(r.Path), listing); ok {
			return listed(files.ReadDir(folder)) != r.Outcome
		}
		return outcome(files.ReadFile(string(r.Path))) != r.Outcome
	})
}

func listed(names []string, err error) string { return outcome(strings.Join(names, "/"), err) }

// recorder is a driver.Files that makes a manifest.
type recorder struct {
	files    Files
	mu       sync.Mutex
	outcomes map[string]string
}

func (r *recorder) ReadFile(path string) (string, error) {
	text, err := r.files.ReadFile(path)
	r.note(path, outcome(text, err))
	return text, err
}

func (r *recorder) ReadDir(path string) ([]string, error) {
	names, err := r.files.ReadDir(path)
	r.note(listing+path, listed(names, err))
	return names, err
}

func (r *recorder) note(path, result string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if was, ok := r.outcomes[path]; ok && was != result {
		result = changed
	}
	r.outcomes[path] = result
}

// manifest returns the reads so far: an abandoned compile may go on reading.
func (r *recorder) manifest() (m manifest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(r.outcomes)) {
		m = append(m, read{[]byte(path), r.outcomes[path]})
	}
	return m
}

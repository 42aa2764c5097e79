//go:build unix

package scratch

import "golang.org/x/sys/unix"

// Cramped reports whether a place is known to have fewer than so many bytes free.
func Cramped(place string, need uint64) bool {
	var s unix.Statfs_t
	// A file system with no bound has no blocks.
	return unix.Statfs(place, &s) == nil && s.Blocks > 0 && s.Bavail*uint64(s.Bsize) < need
}

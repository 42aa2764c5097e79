//go:build unix

package scratch

import "syscall"

// Cramped reports whether a place is known to have fewer than so many bytes free.
func Cramped(place string, need uint64) bool {
	var s syscall.Statfs_t
	// A file system with no bound has no blocks.
	return syscall.Statfs(place, &s) == nil && s.Blocks > 0 && s.Bavail*uint64(s.Bsize) < need
}

//go:build unix

package host

import "golang.org/x/sys/unix"

// MapPages returns zeros from the system, which take memory only once they are touched.
func MapPages(size int) ([]byte, error) {
	return unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
}

// UnmapPages gives back what MapPages returned.
func UnmapPages(pages []byte) error { return unix.Munmap(pages) }

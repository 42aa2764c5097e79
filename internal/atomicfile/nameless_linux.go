package atomicfile

import (
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

func createNameless(dir string, mode fs.FileMode) (*os.File, func(string) error) {
	file, err := os.OpenFile(dir, os.O_WRONLY|unix.O_TMPFILE, mode)
	if err != nil {
		return nil, nil
	}
	// Without privileges, only /proc can give it a name.
	handle := fmt.Sprint("/proc/self/fd/", file.Fd())
	if _, err := os.Lstat(handle); err != nil {
		file.Close()
		return nil, nil
	}
	return file, func(path string) error {
		return unix.Linkat(unix.AT_FDCWD, handle, unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
	}
}

package atomicfile

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"unsafe"
)

// These are O_TMPFILE, AT_FDCWD and AT_SYMLINK_FOLLOW, which package syscall lacks.
const tmpfile, workingDir, followLink = 0o20000000 | syscall.O_DIRECTORY, ^uintptr(99), 0x400

func createNameless(dir string, mode fs.FileMode) (*os.File, func(string) error) {
	file, err := os.OpenFile(dir, os.O_WRONLY|tmpfile, mode)
	if err != nil {
		return nil, nil
	}
	// Without privileges, only /proc can give it a name.
	handle := fmt.Sprint("/proc/self/fd/", file.Fd())
	if _, err := os.Lstat(handle); err != nil {
		file.Close()
		return nil, nil
	}
	return file, func(path string) error { return link(handle, path) }
}

// link is os.Link, but follows a symbolic link.
func link(target, path string) error {
	from, fromErr := syscall.BytePtrFromString(target)
	to, toErr := syscall.BytePtrFromString(path)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return err
	}
	if _, _, err := syscall.Syscall6(syscall.SYS_LINKAT, workingDir, uintptr(unsafe.Pointer(from)), workingDir, uintptr(unsafe.Pointer(to)), followLink, 0); err != 0 {
		return err
	}
	return nil
}

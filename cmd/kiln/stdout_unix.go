//go:build unix

package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// reserveStdout returns standard output, and sends all else that the process
// writes there, such as a kernel's printf, to standard error.
func reserveStdout() (*os.File, error) {
	reserved, err := unix.FcntlInt(uintptr(unix.Stdout), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(reserved), "standard output"), unix.Dup2(unix.Stderr, unix.Stdout)
}

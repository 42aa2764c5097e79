//go:build unix

package cache

import (
	"io/fs"
	"os"
	"syscall"
)

// private reports whether only this user and the administrator can write to a file or folder.
func private(info fs.FileInfo) bool {
	owner := int(info.Sys().(*syscall.Stat_t).Uid)
	return info.Mode()&0o022 == 0 && (owner == os.Geteuid() || owner == 0)
}

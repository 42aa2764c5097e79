//go:build unix

package cache

import (
	"fmt"
	"os"
	"syscall"
)

// checkPrivate refuses a folder in which another user could plant code.
func checkPrivate(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	owner := int(info.Sys().(*syscall.Stat_t).Uid)
	if info.Mode()&0o022 != 0 || owner != os.Geteuid() && owner != 0 {
		return fmt.Errorf("other users can write to %s; make it private, or set KILN_CACHE_SHARED=1 to trust them", dir)
	}
	return nil
}

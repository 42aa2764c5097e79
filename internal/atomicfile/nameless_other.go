//go:build !linux

package atomicfile

import (
	"io/fs"
	"os"
)

func createNameless(string, fs.FileMode) (*os.File, func(string) error) { return nil, nil }

// Package atomicfile writes files that appear whole or not at all. Like package scratch, it imports only the standard
// library, since the C library's installer runs in modules that have no sums for more.
package atomicfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// TempSuffix ends the name of a file that is not yet in its place.
const TempSuffix = ".tmp"

// Replace has fill write a new file, of a mode that the umask narrows, and then puts it in the place of
// whatever path names. After a failure that is as it was. To outlast a loss of power too, fill syncs the file.
//
// On most of Linux's local file systems the file has no name while it is filled, so a process that is
// killed meanwhile leaves nothing. Elsewhere it leaves a file beside path, whose name starts as that does.
func Replace(path string, mode fs.FileMode, fill func(*os.File) error) error {
	err := replace(path, mode, fill, createNameless)
	// Their paths are the temporary file's.
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	} else if cause, ok := errors.AsType[*os.LinkError](err); ok {
		err = cause.Err
	}
	if err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: err}
	}
	return nil
}

// Write is Replace for some bytes, with no sync.
func Write(path string, data []byte, mode fs.FileMode) error {
	return Replace(path, mode, func(file *os.File) error {
		_, err := file.Write(data)
		return err
	})
}

// creator makes a file in a folder, and returns a function that names it. The file is nil if it cannot.
type creator func(dir string, mode fs.FileMode) (file *os.File, name func(path string) error)

func replace(path string, mode fs.FileMode, fill func(*os.File) error, nameless creator) (err error) {
	const longestStem = 128
	dir, base := filepath.Split(path)
	temp := dir + strings.ToValidUTF8(base[:min(len(base), longestStem)], "") + "." + rand.Text() + TempSuffix
	file, name := nameless(cmp.Or(dir, "."), mode)
	if file == nil {
		if file, err = os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode); err != nil {
			return err
		}
	}
	if err = fill(file); err == nil && name != nil {
		if name(path) == nil {
			return file.Close()
		}
		err = name(temp) // Only a rename takes another file's place.
	}
	if err = cmp.Or(err, file.Close()); err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp) // There may be none.
	}
	return err
}

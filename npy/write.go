package npy

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/kiln/kiln/internal/atomicfile"
)

// WriteTo writes the array in the .npy format.
func (a *Array) WriteTo(w io.Writer) (int64, error) {
	if err := a.check(); err != nil {
		return 0, err
	}
	n, err := w.Write(encodeHeader(a.Type, a.Shape))
	if err != nil {
		return int64(n), err
	}
	m, err := w.Write(a.Data)
	return int64(n + m), err
}

// WriteFile saves an [*Array], or whatever else content writes. The file appears
// whole or not at all: after a failure, an earlier file is as it was. That file's
// permissions are kept, and a link to it is followed. A pipe, a device or /dev/stdout is appended to.
func WriteFile(path string, content io.WriterTo) error {
	err := writeFile(path, content)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err // Its path may be that of a link's target.
	}
	if err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: err}
	}
	return nil
}

// descriptor matches the names of open files, where a file that the shell redirected to is no one's to replace.
var descriptor = regexp.MustCompile(`^/(dev/(stdout|stderr|fd/\d+)|proc/\w+/fd/\d+)$`)

func writeFile(path string, content io.WriterTo) error {
	// Opening the earlier file also makes sure that it may be written.
	earlier, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return replace(path, nil, content)
	}
	if err != nil {
		return err
	}
	info, err := earlier.Stat()
	inPlace := err == nil && (!info.Mode().IsRegular() || descriptor.MatchString(path))
	if inPlace {
		_, err = content.WriteTo(earlier)
	}
	if err := cmp.Or(err, earlier.Close()); err != nil || inPlace {
		return err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	return replace(path, info, content)
}

// replace gives the new file the permissions of the earlier one, which is nil if there is none.
func replace(path string, earlier fs.FileInfo, content io.WriterTo) error {
	mode := fs.FileMode(0o666)
	if earlier != nil {
		mode = earlier.Mode().Perm()
	}
	return atomicfile.Replace(path, mode, func(file *os.File) error {
		if earlier != nil {
			_ = file.Chmod(mode) // This undoes the umask, where the file system has permissions.
		}
		if _, err := content.WriteTo(file); err != nil {
			return err
		}
		return file.Sync()
	})
}

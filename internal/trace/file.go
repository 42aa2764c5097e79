package trace

import (
	"os"
	"slices"
)

// File is ended again after each write, so that it is whole JSON although nobody closes its log.
type File struct {
	file *os.File
	// size does not count the end.
	size int64
}

// Create starts a file that has no events. An earlier file is cut only once that has been written.
func Create(path string) (*File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	f := &File{file: file}
	if err := f.seal(); err != nil {
		file.Close()
		return nil, err
	}
	return f, nil
}

// seal ends the file after the events that were written whole.
func (f *File) seal() error {
	text := end
	if f.size <= int64(len(start)) {
		text, f.size = start+end, 0
	}
	_, err := f.file.WriteAt([]byte(text), f.size)
	if err == nil {
		_ = f.file.Truncate(f.size + int64(len(text))) // A device, such as /dev/null, has no size.
	}
	return err
}

// Write takes whole events. If there is no room for them, the file keeps the earlier ones.
func (f *File) Write(events []byte) (int, error) {
	if _, err := f.file.WriteAt(append(slices.Clip(events), end...), f.size); err != nil {
		_ = f.seal() // The first error is the cause.
		return 0, err
	}
	f.size += int64(len(events))
	return len(events), nil
}

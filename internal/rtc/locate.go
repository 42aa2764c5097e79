package rtc

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/kiln/kiln/driver"
)

// Layout is where a vendor's library may be on this operating system.
type Layout struct {
	// Name and Advice, on what to install, are for messages. Variable may hold the library's path, or "off".
	Name, Advice, Variable string
	// Libraries are file patterns, best first.
	Libraries []string
	// Folders hold libraries below the root of a toolkit, of a conda environment or of a Python one.
	Folders []string
	// Homes are the variables that name such roots, and Programs those whose folder is in one.
	Homes, Programs []string
	// SystemRoots and SystemFolders are searched last.
	SystemRoots, SystemFolders []string
}

// Glob lists the matches of a pattern below a folder, whose own name is no pattern, newest version first.
func Glob(dir, pattern string) []string {
	paths := []string{dir}
	for part := range strings.SplitSeq(pattern, "/") {
		var next []string
		for _, parent := range paths {
			next = append(next, children(parent, part)...)
		}
		paths = next
	}
	return paths
}

func children(dir, pattern string) (paths []string) {
	if !strings.ContainsAny(pattern, "*[") {
		path := filepath.Join(dir, pattern)
		if _, err := os.Stat(path); err != nil {
			return nil
		}
		return []string{path}
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range slices.Backward(entries) {
		if ok, _ := filepath.Match(pattern, entry.Name()); ok {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// place is somewhere to look. Its folders are listed only if the search gets there.
type place struct {
	description string
	folders     func() []string
}

// below lists the folders of libraries under some roots.
func (l Layout) below(roots ...string) func() []string {
	return func() (folders []string) {
		for _, root := range roots {
			for _, pattern := range l.Folders {
				folders = append(folders, Glob(root, pattern)...)
			}
		}
		return folders
	}
}

// places yields each place to look, in order.
func (l Layout) places(yield func(place) bool) {
	for _, variable := range append(slices.Clip(l.Homes), loaderPath()) {
		if !yield(l.namedBy(variable)) {
			return
		}
	}
	for _, program := range l.Programs {
		if !yield(l.beside(program)) {
			return
		}
	}
	if home, err := os.UserHomeDir(); err == nil && !yield(place{filepath.Join(home, ".local"), l.below(filepath.Join(home, ".local"))}) {
		return
	}
	for _, pattern := range slices.Concat(l.SystemRoots, l.SystemFolders) {
		matches, _ := filepath.Glob(pattern)
		slices.Reverse(matches)
		folders := l.below(matches...)
		if slices.Contains(l.SystemFolders, pattern) {
			folders = func() []string { return matches }
		}
		if !yield(place{pattern, folders}) {
			return
		}
	}
}

func (l Layout) namedBy(variable string) place {
	value := os.Getenv(variable)
	switch {
	case value == "":
		return place{variable + " (not set)", l.below()}
	case variable == loaderPath():
		return place{variable + "=" + value, func() []string { return slices.DeleteFunc(filepath.SplitList(value), isRelative) }}
	}
	return place{variable + "=" + value, l.below(value)}
}

func (l Layout) beside(program string) place {
	path, err := exec.LookPath(program)
	if err != nil {
		return place{program + " (not on PATH)", l.below()}
	}
	target, _ := filepath.EvalSymlinks(path)
	return place{"beside " + path, l.below(filepath.Dir(filepath.Dir(path)), filepath.Dir(filepath.Dir(target)))}
}

// within lists the libraries that a folder has.
func (l Layout) within(folder string) (paths []string) {
	for _, pattern := range l.Libraries {
		paths = append(paths, children(folder, pattern)...)
	}
	return paths
}

func loaderPath() string {
	if runtime.GOOS == "windows" {
		return "PATH"
	}
	return "LD_LIBRARY_PATH"
}

func isRelative(path string) bool { return !filepath.IsAbs(path) }

// Locate returns what inspect makes of the first library that it accepts. Nothing is loaded.
func Locate[T any](l Layout, inspect func(path string) (*T, error)) (*T, error) {
	switch path := os.Getenv(l.Variable); path {
	case "":
	case "off":
		return nil, fmt.Errorf("%s is %w: %s is off", l.Name, driver.ErrAbsent, l.Variable)
	default:
		kit, err := inspect(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", l.Variable, err)
		}
		return kit, nil
	}
	missing := &driver.SearchError{Err: fmt.Errorf("%s is %w: %s", l.Name, driver.ErrAbsent, l.Advice), Files: l.Libraries}
	for p := range l.places {
		missing.Places = append(missing.Places, p.description)
		for _, folder := range p.folders() {
			for _, path := range l.within(folder) {
				kit, err := inspect(path)
				if err == nil {
					return kit, nil
				}
				if !errors.Is(err, os.ErrNotExist) {
					missing.Places = append(missing.Places, "  "+err.Error())
				}
			}
		}
	}
	return nil, missing
}

// Examine resolves the path of a library of this machine, and returns its [Sample].
func Examine(name string) (path string, start []byte, size int64, err error) {
	if path, err = filepath.Abs(name); err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err == nil {
		start, size, err = Sample(path)
	}
	if err == nil && !native(start) {
		err = fmt.Errorf("%s is not a library for %s/%s", path, runtime.GOOS, runtime.GOARCH)
	}
	return path, start, size, err
}

// Sample reads the start of a file, where a library has its build ID and a header its version.
// Unlike a path or a time, that is the same on each machine that has the file.
func Sample(path string) (start []byte, size int64, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	start = make([]byte, min(info.Size(), 16<<10))
	_, err = io.ReadFull(file, start)
	return start, info.Size(), err
}

// native reports whether a file starts as the libraries of this machine do.
func native(start []byte) bool {
	if runtime.GOOS == "windows" {
		return strings.HasPrefix(string(start), "MZ")
	}
	var header elf.Header64
	_, err := binary.Decode(start, binary.LittleEndian, &header)
	machine := map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[runtime.GOARCH]
	return err == nil && string(header.Ident[:4]) == elf.ELFMAG &&
		elf.Class(header.Ident[elf.EI_CLASS]) == elf.ELFCLASS64 && elf.Machine(header.Machine) == machine
}

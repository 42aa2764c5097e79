package kiln

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/build"
	"github.com/kiln/kiln/internal/cxx"
	"github.com/kiln/kiln/internal/objfile"
)

// Source is code to compile: CUDA C++ under any file name, or PTX or a cubin,
// which are known by their content. Text is UTF-8, or UTF-16 with a byte order
// mark, with any line ends. A file has at most 256 MiB.
type Source struct {
	kind sourceKind
	// name is a path, or a label.
	name  string
	text  string
	fsys  fs.FS
	names []string

	key      string
	generate func() (string, error)
}

type sourceKind int

const (
	noSource sourceKind = iota
	textSource
	fileSource
	fsSource
	keyedSource
)

// Text is source in a string. The name stands for it in messages. It can
// include the files of [IncludeDir] folders, but none of the working directory.
func Text(name, text string) Source { return Source{kind: textSource, name: name, text: text} }

// Binary is a cubin, or PTX, in memory.
func Binary(name string, code []byte) Source { return Text(name, string(code)) }

// File is a source file of the operating system. It is read by each Compile.
func File(path string) Source { return Source{kind: fileSource, name: path} }

// Files is source in a file system, such as an [embed.FS], where its includes and
// relative [IncludeDir] folders are too. Several files are compiled as one, in order.
func Files(fsys fs.FS, names ...string) Source {
	return Source{kind: fsSource, fsys: fsys, names: slices.Clone(names)}
}

// Keyed is CUDA C++ that generate makes, only if it is not cached under the key.
// The cache outlives the process, so the key must change whenever the text
// would: put the generator's name and version in it. Generate runs on a goroutine
// of its own, which a cancelled Compile does not wait for; a panic there is an error.
func Keyed(key string, generate func() (string, error)) Source {
	return Source{kind: keyedSource, name: "generated.cu", key: key, generate: generate}
}

// read fills in a request's source. If that is compiled already, it is returned instead.
func (s *Source) read(r *build.Request) (compiled []byte, err error) {
	raw := s.text
	r.Job.Name = s.name
	switch s.kind {
	case keyedSource:
		if r.Key, r.Generate = s.key, s.generate; s.generate == nil {
			return nil, errors.New("a Keyed source needs a function")
		}
		return nil, nil
	case textSource:
		// Whatever the name is, it leads to no folder of the operating system.
		r.Job.Name = path.Base("/source.cu/" + path.Clean("/"+filepath.ToSlash(s.name)))
	case fileSource, fsSource:
		if raw, err = s.readFiles(r); err != nil {
			return nil, err
		}
	default:
		return nil, errors.New("the source must come from Text, Binary, File, Files or Keyed")
	}
	if format, ok := objfile.Detect([]byte(raw)); ok && format != driver.PTX {
		return []byte(raw), nil
	}
	if r.Job.Text, err = build.Clean(r.Job.Name, raw); err != nil {
		return nil, err
	}
	if _, ok := objfile.Detect([]byte(r.Job.Text)); ok {
		return []byte(r.Job.Text), nil
	}
	return nil, nil
}

func (s *Source) readFiles(r *build.Request) (string, error) {
	if s.kind == fileSource {
		name, err := absolute(s.name)
		if err != nil {
			return "", err
		}
		r.Job.Name, r.OnDisk = name, true
		data, err := r.Files.ReadBytes(r.Job.Name)
		return string(data), err
	}
	if r.Files.FS = s.fsys; s.fsys == nil || len(s.names) == 0 {
		return "", errors.New("a Files source needs a file system and a name")
	}
	var includes strings.Builder
	for _, name := range s.names {
		if name = path.Clean(name); !fs.ValidPath(name) {
			return "", fmt.Errorf("%q is not a path inside the file system", name)
		}
		data, err := r.Files.ReadBytes(name)
		if err != nil || len(s.names) == 1 {
			r.Job.Name = name
			return string(data), err
		}
		if strings.ContainsAny(name, "\"\r\n") {
			return "", fmt.Errorf("%q cannot be compiled with other files: C++ has no way to spell its name", name)
		}
		includes.WriteString(`#include "` + name + "\"\n")
	}
	r.Job.Name = "(all files)"
	return includes.String(), nil
}

// resolveIncludeDirs fixes the folders, so that the working directory is part of the cache key.
func resolveIncludeDirs(r *build.Request) (err error) {
	for i, dir := range r.Job.IncludeDirs {
		if r.Files.FS != nil {
			dir = cxx.Tidy(dir)
		} else if dir, err = absolute(dir); err != nil {
			return err
		}
		r.Job.IncludeDirs[i] = dir
	}
	return nil
}

// absolute is filepath.Abs with slashes, and with ".." as the operating system follows it.
func absolute(name string) (_ string, err error) {
	if runtime.GOOS == "windows" {
		name, err = filepath.Abs(name)
	} else if !filepath.IsAbs(name) {
		var dir string
		dir, err = os.Getwd()
		name = dir + "/" + name
	}
	return cxx.Tidy(name), err
}

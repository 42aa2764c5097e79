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
	"github.com/kiln/kiln/internal/emit/ptx"
	"github.com/kiln/kiln/internal/export"
	"github.com/kiln/kiln/internal/objfile"
)

// Source is code to compile. A folder, or a name that ends in .go, is Go. Under any
// other name it is CUDA C++, or PTX, a cubin or a library from [EmitShared], which are known
// by their content. Text is UTF-8, or UTF-16 with a byte order mark, with any line ends.
// A file has at most 256 MiB.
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
	expressionSource
)

// Text is source in a string. The name stands for it in messages. It can
// include the files of [IncludeDir] folders, but none of the working directory.
func Text(name, text string) Source { return Source{kind: textSource, name: name, text: text} }

// Binary is a cubin, PTX or an exported library in memory.
func Binary(name string, code []byte) Source { return Text(name, string(code)) }

// File is a source file, or the folder of a Go package, of the operating system. It is read by each Compile.
func File(path string) Source { return Source{kind: fileSource, name: path} }

// Files is source in a file system, such as an [embed.FS], where its imports, includes and
// relative [IncludeDir] folders are too. Several names of one language are compiled as one, in order.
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

// KeyedGo is [Keyed] for the text of a Go file.
func KeyedGo(key string, generate func() (string, error)) Source {
	s := Keyed(key, generate)
	s.name = "generated.go"
	return s
}

func isGo(name string) bool { return strings.EqualFold(path.Ext(name), ".go") }

// read fills in a request's source and language. If the source is compiled already, it is returned instead.
func (s *Source) read(r *build.Request) (compiled []byte, err error) {
	raw := s.text
	r.Job.Name, r.Language = s.name, driver.CUDA
	switch s.kind {
	case keyedSource:
		if r.Key, r.Generate = s.key, s.generate; s.generate == nil {
			return nil, errors.New("a Keyed source needs a function")
		}
	case expressionSource:
		r.Job.Text, r.Job.Expression, r.Language = s.text, true, driver.Go
		return nil, nil
	case textSource:
		// Whatever the name is, it leads to no folder of the operating system.
		r.Job.Name = path.Base("/source.cu/" + path.Clean("/"+filepath.ToSlash(s.name)))
	case fileSource:
		if s.name == "" {
			return nil, errors.New("a File source needs a path")
		}
		if r.Job.Name, err = absolute(s.name); err == nil {
			r.OnDisk = true
			raw, err = readFile(r, r.Job.Name)
		}
	case fsSource:
		raw, err = s.readFiles(r)
	default:
		err = errors.New("the source must come from Text, Binary, File, Files or Keyed")
	}
	if err != nil {
		return nil, err
	}
	if r.Job.Paths != nil || isGo(r.Job.Name) {
		r.Language = driver.Go
		r.Job.Text, err = build.Clean(r.Job.Name, raw)
		return nil, err
	}
	if format, ok := objfile.Detect([]byte(raw)); ok && format != driver.PTX || export.Detect([]byte(raw)) {
		return []byte(raw), nil
	}
	if r.Job.Text, err = build.Clean(r.Job.Name, raw); err != nil {
		return nil, err
	}
	if _, ok := objfile.Detect([]byte(r.Job.Text)); !ok {
		return nil, nil
	}
	// Go kernels take a hidden argument for failed checks, and whatever a caller put there would be written through.
	if strings.Contains(r.Job.Text, ptx.Mark) {
		return nil, fmt.Errorf("%s is the PTX of Go kernels, which lacks their types and their table of checks; "+
			"give the Go source, and warm the cache to save the compile", r.Job.Name)
	}
	return []byte(r.Job.Text), nil
}

// readFile returns a file's bytes. Go's files and folders are the compiler's to read, so it only lists those in the job.
func readFile(r *build.Request, name string) (string, error) {
	if !isGo(name) {
		if data, err := r.Files.ReadBytes(name); err == nil || !r.Files.IsDir(name) {
			return string(data), err
		}
	}
	r.Job.Paths = append(r.Job.Paths, name)
	return "", nil
}

func (s *Source) readFiles(r *build.Request) (string, error) {
	if r.Files.FS = s.fsys; s.fsys == nil || len(s.names) == 0 {
		return "", errors.New("a Files source needs a file system and a name")
	}
	var others []string
	for _, name := range s.names {
		if name = path.Clean(name); !fs.ValidPath(name) {
			return "", fmt.Errorf("%q is not a path inside the file system", name)
		}
		text, err := readFile(r, name)
		if err != nil || len(s.names) == 1 {
			r.Job.Name = name
			return text, err
		}
		if !slices.Contains(r.Job.Paths, name) {
			others = append(others, name)
		}
	}
	if r.Job.Name = "(all files)"; others != nil && r.Job.Paths != nil {
		return "", fmt.Errorf("%s is Go and %s is not; compile each language by itself", r.Job.Paths[0], others[0])
	}
	var includes strings.Builder
	for _, name := range others {
		if strings.ContainsAny(name, "\"\r\n") {
			return "", fmt.Errorf("%q cannot be compiled with other files: C++ has no way to spell its name", name)
		}
		includes.WriteString(`#include "` + name + "\"\n")
	}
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

// Package stdlib holds stand-ins for the C and C++ standard headers, which NVRTC lacks.
//
// They cover what device code can use, from C++11 on. Only <complex>, <optional>,
// <ratio> and <variant> need the CUDA toolkit's headers. Where CCCL under NVRTC
// differs from a host's library, they follow CCCL, since a program may include
// both: int64_t is long long, and int_fastN_t has N bits.
package stdlib

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
)

//go:embed all:include
var files embed.FS

// hostOnly names the headers that kernel files often include although device
// code can use nothing of their own. They all stand for one text.
const hostOnly = `atomic chrono deque exception fstream iomanip ios iosfwd iostream istream list map mutex ostream queue
	random set sstream stack stdexcept string thread typeinfo unordered_map unordered_set vector sys/time.h unistd.h`

var headers = sync.OnceValue(func() map[string]string {
	texts := map[string]string{}
	for name := range strings.FieldsSeq(hostOnly) {
		texts[name] = "#include <__kiln_host.h>\n"
	}
	err := fs.WalkDir(files, "include", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := files.ReadFile(path)
		texts[strings.TrimPrefix(path, "include/")] = string(text)
		return err
	})
	if err != nil {
		panic(err) // Embedded files are always readable.
	}
	return texts
})

// Header returns the stand-in for an include such as "stdio.h" or "cstdint".
// Stand-ins include each other in angle brackets, by names that Header also answers.
func Header(name string) (text string, ok bool) {
	text, ok = headers()[name]
	return text, ok
}

// Names lists, in order, every name that Header answers.
func Names() []string {
	return slices.Sorted(maps.Keys(headers()))
}

var digest = sync.OnceValue(func() string {
	hash := sha256.New()
	for _, name := range Names() {
		text, _ := Header(name)
		hash.Write(fmt.Appendf(nil, "%s %d\n%s", name, len(text), text))
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
})

// Digest changes whenever a stand-in does.
func Digest() string { return digest() }

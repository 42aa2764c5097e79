// Package cxx prepares CUDA C++ source and nvcc's flags for a compiler that is given all its headers.
//
// It never parses or preprocesses. It scans for includes, in every branch of
// every conditional, and points each at a name that only its own file has. The
// compiler then reads nothing but that text and its vendor's headers.
package cxx

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/cxx/mathheader"
	"github.com/kiln/kiln/internal/cxx/stdlib"
)

// Input is a source and the places of its headers.
type Input struct {
	// Name, Text and IncludeDirs are as in driver.Job.
	Name, Text  string
	IncludeDirs []string
	// PreIncludes are read before the source, as if it included them in quotes.
	PreIncludes []string
	// Defines are the macros from outside the source, which may name headers.
	Defines []string
	Files   driver.Files
	// Vendor reports whether the compiler finds a header, such as
	// "cuda_fp16.h", in its own folders.
	Vendor func(name string) bool
	// Host prepares the text for a host's compiler. It implies OnDisk, and each asm, with its qualifiers, becomes AsmMacro.
	Host bool
	// OnDisk is for a compiler that has the headers written to a folder. The user's get plain file
	// names, and like the source start with a #line that has their own.
	OnDisk bool
}

// Header is a file that the compiler gets in memory.
type Header struct {
	Name, Text string
}

// Unit is a source with every header that it may include.
type Unit struct {
	// Name and Text are the main file, as the compiler is to get it.
	Name, Text string
	// PreIncludes are the compiler's names for Input.PreIncludes.
	PreIncludes []string
	// Implied are the standard headers that the source relies on without including them.
	Implied []string
	// Outline is what the scan saw of the code.
	Outline Outline
	// Preamble is the start of Text that is worth precompiling, if any is.
	Preamble Preamble

	ctx   context.Context
	input Input
	// headers are in the order in which they were finished.
	headers []Header
	// names maps the path of each file that was looked for to its header's name, or to "".
	names map[string]string
	// loaded has each header's name under one path, however many lead to its folder.
	loaded map[string]string
	// originals maps text that the compiler may print to what the user wrote.
	originals map[string]string
	size      int
	computed  computed
	// vendorIncludes counts the includes of the vendor's headers so far.
	vendorIncludes int
	// outside says that some include leaves the user's files.
	outside bool
	// math says that some include is of kiln/math.cuh, and pastes that some macro may join identifiers.
	math, pastes bool
}

// Gather scans a source and its headers. Input past a limit gives a *driver.CompileError.
func Gather(ctx context.Context, input Input) (*Unit, error) {
	input.OnDisk = input.OnDisk || input.Host
	u := &Unit{
		Name: escape(input.Name), ctx: ctx, input: input,
		names: map[string]string{}, loaded: map[string]string{}, originals: map[string]string{},
	}
	u.Outline = Outline{Words: map[string]bool{}, Constants: map[string]bool{}, Placed: map[string]bool{}}
	u.computed.spelt, u.computed.forwarded = map[string]bool{}, map[string]bool{}
	u.originals[u.Name] = input.Name
	for _, define := range input.Defines {
		_, value, _ := strings.Cut(define, "=")
		if _, err := u.scan(place{path: input.Name}, "#define _ "+value, false); err != nil {
			return nil, err
		}
	}
	for _, name := range input.PreIncludes {
		header, _, err := u.resolve(place{path: input.Name}, `"`+name+`"`, false)
		if err != nil {
			return nil, err
		}
		u.PreIncludes = append(u.PreIncludes, header)
	}
	var err error
	if u.Text, err = u.scan(place{path: input.Name}, input.Text, true); err != nil {
		return nil, err
	}
	if input.OnDisk {
		u.Text = lineOne(u.Name) + u.Text
	}
	return u, u.answerQueries()
}

// Headers lists what the compiler needs in memory. It has the stand-ins for the
// standard headers if anything may include them, or if the caller wants them.
func (u *Unit) Headers(wantStandIns bool) []Header {
	headers := slices.Clone(u.headers)
	if u.math {
		headers = append(headers, Header{mathheader.Name, mathheader.Text(u.Outline.Words, u.pastes)})
	}
	if u.outside || wantStandIns {
		for _, name := range stdlib.Names() {
			text, _ := stdlib.Header(name)
			headers = append(headers, Header{name, text})
		}
	}
	return headers
}

// UsesVendor reports whether the source may include one of the vendor's headers.
func (u *Unit) UsesVendor() bool { return u.vendorIncludes > 0 }

// Restore puts the user's own spellings and paths back into a compiler's messages.
func (u *Unit) Restore(log string) string {
	if log == "" {
		return ""
	}
	var pairs []string
	longestFirst := func(a, b string) int { return len(b) - len(a) }
	for _, ours := range slices.SortedFunc(maps.Keys(u.originals), longestFirst) {
		if ours != "" {
			pairs = append(pairs, ours, u.originals[ours])
		}
	}
	return strings.NewReplacer(append(pairs, missingPrefix, "")...).Replace(log)
}

// lineOne names the text that follows it. The name is from escape.
func lineOne(name string) string { return "#line 1 \"" + name + "\"\n" }

// escape makes a path fit between the quotes of an include or a #line.
func escape(path string) string {
	var b strings.Builder
	for i, c := range []byte(path) {
		// Two question marks may start a trigraph.
		if c < ' ' || c == '"' || c == '\\' || c == '%' || strings.HasPrefix(path[i:], "??") {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

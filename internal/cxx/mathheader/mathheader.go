// Package mathheader makes kiln/math.cuh, which gives CUDA C++ the functions of arrays and their derivatives.
//
// The functions are printed from their IR, and only those that a source may name.
package mathheader

import (
	_ "embed" // For the parts that are written by hand.
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/kiln/kiln/internal/emit/clike"
	"github.com/kiln/kiln/internal/gofront"
	"github.com/kiln/kiln/internal/scalar"
)

// Name is what a source includes.
const Name = "kiln/math.cuh"

// generator stands for the code that makes the header. TestGenerator gives the new value whenever that changes.
const generator = "fc3ebed36668f4de"

var (
	//go:embed promote.h
	promotion string
	//go:embed reduce.h
	reducers string
	//go:embed pack.h
	packs string
)

// Identity changes whenever the header's text for some source may.
func Identity() string { return generator + gofront.LibraryDigest() }

// gradSuffix ends the name of a function's derivative.
const gradSuffix = "_grad"

// functions has the text of each function by its name, which is made once.
var functions = sync.OnceValues(func() (names []string, texts map[string]func() string) {
	texts = map[string]func() string{}
	for _, name := range scalar.Names() {
		f := scalar.Lookup(name)
		if f.Class != scalar.Exact {
			names, texts[name] = append(names, name), sync.OnceValue(func() string { return reserve(function(f)) })
		}
		if f.Class == scalar.Floats || f.Class == scalar.Numbers || f.Class == scalar.Choice {
			names, texts[name+gradSuffix] = append(names, name+gradSuffix), sync.OnceValue(func() string { return reserve(gradient(f)) })
		}
	}
	return names, texts
})

// Text returns the header for a source that has some identifiers. Pastes says that its macros may join them.
func Text(words map[string]bool, pastes bool) string {
	var text strings.Builder
	text.WriteString(start())
	names, texts := functions()
	for _, name := range names {
		if words[name] || pastes && joins(words, name) {
			// A macro of the same name is what the source means by it.
			text.WriteString("#ifndef " + name + "\n" + texts[name]() + "#endif\n")
		}
	}
	return text.String() + end
}

// The printed code may compare an unsigned number with zero.
var start = sync.OnceValue(func() string {
	return `#ifndef _KILN_MATH_CUH
#define _KILN_MATH_CUH
#if defined(__KILN_CPU__) || defined(__HIP__)
#pragma GCC system_header
#else
#pragma nv_diagnostic push
#pragma nv_diag_suppress 186
#endif
namespace kiln {
namespace __code {
` + reserve(clike.CUDA.Prelude+promotion) + "}\n" + reducers + packs
})

const end = `}
#if !defined(__KILN_CPU__) && !defined(__HIP__)
#pragma nv_diagnostic pop
#endif
#endif
`

var shortName = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\b(?:[iuf]\d\d?|ptr|end\d+)\b`)

// reserve renames the types and labels of package clike, outside strings, so that no macro of a user's can change them.
func reserve(code string) string {
	return shortName.ReplaceAllStringFunc(code, func(match string) string {
		if match[0] == '"' {
			return match
		}
		return "__" + match
	})
}

// joins reports whether a name is a run of words, and then perhaps what the preprocessor takes for a number, as in log1p.
func joins(words map[string]bool, name string) bool {
	for i := range len(name) {
		if rest := name[i+1:]; words[name[:i+1]] && (rest == "" || unicode.IsDigit(rune(rest[0])) || joins(words, rest)) {
			return true
		}
	}
	return false
}

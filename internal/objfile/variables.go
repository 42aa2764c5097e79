package objfile

import (
	"slices"
	"strings"

	"github.com/kiln/kiln/driver"
)

// compilerData starts the symbols of read-only data that the compiler makes.
var compilerData = []string{
	"$str", "__unnamed_", // string literals and __func__
	"__cudart_",                // tables of the math library
	"__const_$", "constinit_$", // initializers of local arrays and structs
	"_ZTV", "_ZTT", "_ZTC", "_ZTI", "_ZTS", // virtual tables and type information
}

// libraryScopes hold CCCL's empty tag and function objects, which every file that includes it defines.
var libraryScopes = []string{"cuda::", "thrust::", "cub::"}

// addVariable lists a symbol of global or constant memory, unless it can hold no state.
func addVariable(image *driver.Image, symbol string, size uint64, constant bool) {
	name := unprefixed(symbol)
	if hasAnyPrefix(name, compilerData) {
		return
	}
	if tree := parseSymbol(name); tree != nil {
		name = spell(tree)
	}
	if size == 1 && strings.Contains(symbol, "_INTERNAL_") && hasAnyPrefix(name, libraryScopes) {
		return
	}
	image.Variables = append(image.Variables, driver.Variable{Symbol: symbol, Name: name, Constant: constant})
}

func hasAnyPrefix(s string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

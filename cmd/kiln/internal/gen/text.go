package gen

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxText is the size of the largest file that a compiler reads.
const maxText = 256 << 20

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// ReadText returns a file as a compiler gets it, which is the same however it was saved.
func ReadText(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxText) {
		return "", fmt.Errorf("%s is not a regular file of at most %d MiB", path, maxText>>20)
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return lineEnds.Replace(string(text)), err
}

// Syntax gives what it can of a Go file with errors, which compilers report. Its comments may be in any encoding.
func Syntax(text string) *ast.File {
	syntax, _ := parser.ParseFile(token.NewFileSet(), "", strings.ToValidUTF8(text, " "), parser.SkipObjectResolution)
	return syntax
}

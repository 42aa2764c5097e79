package main

import (
	"bytes"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kiln/kiln"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// sourceOf returns the text of a program's file, as the compiler got it. It
// returns nil if the file is PTX or a cubin, which is the program's code itself.
func sourceOf(file string, program *kiln.Program) ([]byte, error) {
	raw, err := os.ReadFile(file)
	code := program.Code()
	if err != nil || bytes.Equal(raw, code) {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if text = []byte(lineEnds.Replace(string(text))); err != nil || bytes.Equal(text, code) {
		return nil, err
	}
	return text, nil
}

//go:build cgo && unix

package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/kiln/kiln"
)

// optionsOf splits flags as a shell would, but expands nothing. All are nvcc's, but for two of Kiln's own.
func optionsOf(flags string) (options []kiln.Option, err error) {
	words, err := shellquote.Split(flags)
	if err != nil {
		return nil, fmt.Errorf("build: the flags %s: %w", flags, err)
	}
	var others []string
	for i := 0; i < len(words); i++ {
		switch name, value, joined := strings.Cut(words[i], "="); {
		case words[i] == "--unchecked":
			options = append(options, kiln.Unchecked())
		case name != "--instantiate":
			others = append(others, words[i])
		case joined:
			options = append(options, kiln.Instantiate(value))
		case i+1 == len(words):
			return nil, errors.New("build: --instantiate needs a name, such as 'sum<double>'")
		default:
			i++
			options = append(options, kiln.Instantiate(words[i]))
		}
	}
	return append(options, kiln.Flags(others...)), nil
}

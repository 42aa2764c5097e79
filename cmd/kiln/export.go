package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/kiln/kiln"
)

// exports holds the forms that come with a header.
var exports = map[string]kiln.Option{"source": kiln.EmitSource(), "object": kiln.EmitObject(), "shared": kiln.EmitShared()}

// exportForm returns a product's key in exports, or "" if it is not for a C program.
func (b *buildCommand) exportForm(p *product) string {
	family, _, _ := strings.Cut(p.Target, ":")
	switch {
	case b.emit == "object" || b.emit == "shared" || b.emit == "source" && family == "cpu":
		return b.emit
	case b.emit == "binary" && family == "cpu" && b.out != "": // With no output, the cache gets what the device asks for.
		return "shared"
	}
	return ""
}

// headerPath is "" if there is no header, or if the output is something like /dev/null, beside which none belongs.
func (b *buildCommand) headerPath(p *product) string {
	if info, err := os.Stat(p.Output); b.exportForm(p) == "" || err == nil && !info.Mode().IsRegular() {
		return ""
	}
	return strings.TrimSuffix(p.Output, filepath.Ext(p.Output)) + ".h"
}

// checkReplaced refuses to write an export's header or source over a file that people have written.
func (b *buildCommand) checkReplaced(p *product) error {
	if p.Header == "" {
		return nil
	}
	paths := []string{p.Header}
	if b.emit == "source" {
		paths = append(paths, p.Output)
	}
	// Exported source has the header's first line too.
	mark, _, _ := strings.Cut(p.header, "\n")
	for _, path := range paths {
		info, err := os.Stat(path)
		var old []byte
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err == nil && info.Mode().IsRegular():
			old, err = os.ReadFile(path)
		case err == nil:
			err = fmt.Errorf("cannot write %s: it is not a plain file", path)
		}
		if err != nil {
			return err
		}
		if len(old) > 0 && !bytes.Contains(old, []byte(mark)) {
			return fmt.Errorf("cannot write %s: Kiln did not generate the file that is there; move it, or give -o another name", path)
		}
	}
	return nil
}

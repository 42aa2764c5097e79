package testenv

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

// Page is the README, or a page of the manual.
type Page struct {
	// Path is from the module's root.
	Path, Text string
}

// Manual reads all the pages, given the way to the module's root.
func Manual(t testing.TB, root string) (pages []Page) {
	t.Helper()
	files := os.DirFS(root)
	paths, _ := fs.Glob(files, "docs/*.md") // Only a bad pattern fails.
	for _, path := range append(paths, "README.md") {
		text, err := fs.ReadFile(files, path)
		if err != nil {
			t.Fatal(err)
		}
		pages = append(pages, Page{path, string(text)})
	}
	return pages
}

// Block is fenced code, and the number of its first line.
type Block struct {
	Line int
	Code string
}

var fenced = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// Blocks returns the page's code in one language.
func (p Page) Blocks(language string) (blocks []Block) {
	for _, at := range fenced.FindAllStringSubmatchIndex(p.Text, -1) {
		if p.Text[at[2]:at[3]] == language {
			blocks = append(blocks, Block{1 + strings.Count(p.Text[:at[4]], "\n"), p.Text[at[4]:at[5]]})
		}
	}
	return blocks
}

// Prose returns the page without its code.
func (p Page) Prose() string { return fenced.ReplaceAllString(p.Text, "") }

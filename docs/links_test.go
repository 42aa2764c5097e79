package docs_test

import (
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/testenv"
)

var (
	title       = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
	link        = regexp.MustCompile(`\]\(([^):\s]+)\)`)
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
)

func TestLinksLeadSomewhere(t *testing.T) {
	pages, anchors, listed := testenv.Manual(t, ".."), map[string]bool{}, map[string]bool{"README.md": true}
	for _, page := range pages {
		for _, match := range title.FindAllStringSubmatch(page.Prose(), -1) {
			anchors[page.Path+"#"+strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")] = true
		}
	}
	for _, page := range pages {
		for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(page.Prose(), ""), -1) {
			file, anchor, within := strings.Cut(match[1], "#")
			if file = path.Join(path.Dir(page.Path), file); strings.HasPrefix(match[1], "#") {
				file = page.Path
			}
			if _, err := os.Stat("../" + file); err != nil || within && !anchors[file+"#"+anchor] {
				t.Errorf("%s links to %s, which is not there", page.Path, match[1])
			}
			listed[file] = listed[file] || page.Path == "README.md"
		}
	}
	for _, page := range pages {
		if !listed[page.Path] {
			t.Errorf("the README does not link to %s", page.Path)
		}
	}
}

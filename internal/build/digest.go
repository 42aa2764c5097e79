package build

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
)

// SourceDigest hashes the sorted hashes of the texts that were compiled. Users store it, so it must never change.
func (e *Entry[S]) SourceDigest(r *Request) string {
	given := r.Key + r.Job.Text
	if e.Language == "" {
		given = string(e.Image.Code)
	}
	var hashes []string
	if given != "" {
		hashes = append(hashes, outcome(given, nil))
	}
	for _, each := range e.Reads {
		// A go.mod only tells where imports are, and an embedded copy of the source has none.
		if name := string(each.Path); each.found() && !strings.HasPrefix(name, listing) && path.Base(name) != "go.mod" {
			hashes = append(hashes, each.Outcome)
		}
	}
	slices.Sort(hashes)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(slices.Compact(hashes), "\n"))))
}

func (r read) found() bool { return r.Outcome != "" && !strings.HasPrefix(r.Outcome, "error") }

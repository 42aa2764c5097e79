package driver

import "strings"

// SearchError is a library that is in none of the places where it may be.
type SearchError struct {
	// Err says what is missing and what to install. It wraps [ErrAbsent].
	Err error
	// Files are the patterns that were sought. Places has a line for each place, and indented ones for what was wrong with the files there.
	Files, Places []string
}

func (e *SearchError) Error() string {
	return e.Err.Error() + ". Looked for " + strings.Join(e.Files, " and ") + " in:\n  " + strings.Join(e.Places, "\n  ")
}

func (e *SearchError) Unwrap() error { return e.Err }

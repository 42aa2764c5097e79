package compare

import _ "embed" // for Source

// Source is the text of Scan.
//
//go:embed compare.go
var Source string

// Package kernels holds the suite's Go kernels. Each file is compiled by itself.
package kernels

import "embed"

// Source is the kernels' text.
//
//go:embed basic.go shared.go arguments.go checks.go
var Source embed.FS

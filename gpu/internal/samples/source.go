// Package samples holds kernels that use every part of package gpu. Its tests run them
// through gputest and on a device, and compare the results with plain loops.
package samples

import "embed"

// Source has the kernels.
//
//go:embed atomics.go groups.go numbers.go threads.go
var Source embed.FS

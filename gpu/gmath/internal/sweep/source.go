package sweep

import "embed"

// Source holds kernels.go.
//
//go:embed kernels.go
var Source embed.FS

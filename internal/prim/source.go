package prim

import "embed"

//go:embed prim.go arithmetic.go atomic.go thread.go
var source embed.FS

// Path is the package's import path.
const Path = "github.com/kiln/kiln/internal/prim"

func init() { Sources[Path] = source }

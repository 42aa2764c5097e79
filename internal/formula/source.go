package formula

import (
	"embed"

	"github.com/kiln/kiln/internal/prim"
)

//go:embed random.go slope.go
var source embed.FS

// Path is the package's import path.
const Path = "github.com/kiln/kiln/internal/formula"

func init() { prim.Sources[Path] = source }

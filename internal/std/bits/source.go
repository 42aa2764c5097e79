package bits

import (
	"embed"

	"github.com/kiln/kiln/internal/prim"
)

//go:embed arithmetic.go bits.go
var source embed.FS

func init() { prim.Sources["math/bits"] = source }

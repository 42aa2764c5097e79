package gpu

import (
	"embed"

	"github.com/kiln/kiln/internal/prim"
)

//go:embed atomic.go float.go memory.go number.go print.go thread.go
var source embed.FS

func init() { prim.Sources["github.com/kiln/kiln/gpu"] = source }

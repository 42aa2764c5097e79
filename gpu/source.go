package gpu

import (
	"embed"

	"github.com/kiln/kiln/internal/prim"
)

//go:embed atomic.go block.go doc.go float.go lanes.go memory.go number.go print.go random.go thread.go warp.go
var source embed.FS

func init() { prim.Sources["github.com/kiln/kiln/gpu"] = source }

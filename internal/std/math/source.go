package math

import (
	"embed"

	"github.com/kiln/kiln/internal/prim"
)

//go:embed const.go forward.go math.go
var source embed.FS

func init() { prim.Sources["math"] = source }

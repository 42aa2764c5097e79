package cmplx

import (
	"embed"

	"github.com/kiln/kiln/internal/prim"
)

//go:embed cmplx.go
var source embed.FS

func init() { prim.Sources["math/cmplx"] = source }

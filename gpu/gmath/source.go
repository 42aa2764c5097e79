package gmath

import (
	"embed"

	"github.com/kiln/kiln/internal/prim"
)

//go:embed activation.go arc.go arithmetic.go erf.go exp.go fit_elementary.go fit_special.go float.go
//go:embed gamma.go gmath.go hyperbolic.go integer.go log.go pair.go root.go trig.go
var source embed.FS

func init() { prim.Sources["github.com/kiln/kiln/gpu/gmath"] = source }

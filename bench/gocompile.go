package main

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kiln/kiln"
)

const goHeader = `package k

import (
	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/gpu/gmath"
)

func K(t gpu.Thread, a float32, x, y []float32, n int32) {
`

// goSource is the small kernel of cudaSource, in Go.
func goSource() kiln.Source { return smallSource("Tanh", "Exp") }

// mixedSource seldom repeats its functions, whose source must then be checked anew.
func mixedSource() kiln.Source {
	names := strings.Fields("Exp Expm1 Log Log2 Log1p Sqrt Rsqrt Cbrt Sin Cos Atan Asin Tanh Sinh Erf Erfc Sigmoid Gelu Silu Softplus")
	return smallSource(names[rand.IntN(len(names))], names[rand.IntN(len(names))])
}

func smallSource(f, g string) kiln.Source {
	return kiln.Text("k.go", goHeader+fmt.Sprintf(`	if i := t.Index(); i < int(n) {
		y[i] = gmath.%s(a*x[i]) - gmath.%s(y[i])*%d
	}
}`, f, g, 2+rand.IntN(1<<24)))
}

func statements(count int) func() kiln.Source {
	return func() kiln.Source {
		var body strings.Builder
		for range count / 2 {
			fmt.Fprintf(&body, "if a > x[i+%d] {\n y[i] += gmath.Abs(a) * %d\n}\n", rand.IntN(100), rand.IntN(1<<24))
		}
		return kiln.Text("k.go", goHeader+"i := t.Index()\n"+body.String()+"}")
	}
}

// manyKernels compiles and loads.
func manyKernels(b *bench) (action, error) {
	return repeated(func() error {
		var group errgroup.Group
		for range 16 {
			group.Go(func() error {
				return repeated(func() error {
					_, err := b.kernel(goSource(), "")
					return err
				})(4)
			})
		}
		return group.Wait()
	}), nil
}

// toPTX is Kiln's own share of a compile: all but the driver's.
func toPTX(source func() kiln.Source) func(b *bench) (action, error) {
	return func(b *bench) (action, error) {
		compiler, err := kiln.DefaultCompiler()
		return repeated(func() error {
			_, err := compiler.Compile(b.ctx, b.dev.Info().Target, source())
			return err
		}), err
	}
}

package main

import (
	"cmp"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/examples/typed/kernels"
	"github.com/kiln/kiln/examples/typed/vec"
)

// measureTyped times one kernel through Launch and through the function that kiln gen wrote for it.
// With no threads a launch does all but call the driver, which leaves Kiln's own part.
func (b *bench) measureTyped() {
	for _, size := range []struct {
		name    string
		threads int
	}{{"", 256}, {", no threads", 0}} {
		plain := "untyped launch" + size.name
		b.measure(101,
			work{plain, 2000, only(steps(size.threads, false)), nil},
			work{"typed launch" + size.name, 2000, only(steps(size.threads, true)), []target{fasterThan(cell{plain, us}, 1, "Launch")}})
	}
}

func steps(threads int, typed bool) func(b *bench) (action, error) {
	return func(b *bench) (action, error) {
		stream, force, dt := b.dev.Stream(), vec.V2{Y: -1}, float32(0.25)
		particles, errBuffer := kiln.Alloc[kernels.Particle](stream, 256)
		k, err := kernels.StepKernel.On(stream)
		if err = cmp.Or(errBuffer, err); err != nil {
			return nil, err
		}
		step := func() error { return k.Launch(kiln.For(threads).On(stream), particles, force, dt) }
		if typed {
			step = func() error { return kernels.LaunchStep(stream, kiln.For(threads), particles, force, dt) }
		}
		return repeated(step), b.allocatesNothing(stream, step)
	}
}

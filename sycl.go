package kiln

import (
	"context"
	"runtime"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/backend/sycl"
	"github.com/kiln/kiln/internal/build"
	"github.com/kiln/kiln/internal/gokernel"
)

// The shim goes into the default compiler's cache, since devices are listed before any has a compiler.
func init() { driver.Register("sycl", sycl.New(keepIn(DefaultCompiler), gokernel.SYCL())) }

// lendCache lets a module of the device sycl keep its native code with the device's compiler.
func (d *Device) lendCache(native driver.Module) {
	if m, ok := native.(sycl.Keeper); ok {
		m.KeepIn(keepIn(d.compiler))
	}
}

// buildAhead has the device sycl build its code while there is a context to end the wait, which Module.Kernel lacks.
// The runtime cannot be stopped, so it then goes on in the background. It is called inside the gate.
func (l *loaded) buildAhead(ctx context.Context, program *Program) error {
	m, ok := l.native.(sycl.Keeper)
	if !ok || ctx.Done() == nil {
		return nil
	}
	built := make(chan struct{})
	l.dev.gate.spawn(func() {
		defer close(built)
		m.Build(program.request.Job.Expression)
		runtime.KeepAlive(l)
	})
	select {
	case <-built:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func keepIn(compiler func() (*Compiler, error)) sycl.Keep {
	return func(name, identity string, compile func(context.Context) ([]byte, error)) ([]byte, error) {
		c, err := compiler()
		if err != nil {
			return nil, err
		}
		entry, err := c.builder.Derive(context.Background(), &build.Step{
			Name: name, Target: "sycl", Identity: identity,
			Run: func(ctx context.Context) (*driver.Image, error) {
				code, err := compile(ctx)
				return &driver.Image{Format: driver.Shared, Code: code}, err
			},
		})
		if err != nil {
			return nil, err
		}
		return entry.Image.Code, nil
	}
}

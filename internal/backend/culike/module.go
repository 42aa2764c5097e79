package culike

import (
	"bytes"
	"errors"
	"strings"
	"sync"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/emit/ptx"
	"github.com/kiln/kiln/internal/ffi"
)

// module is a CUlibrary, or a hipModule_t. Each Load makes its own, so that variables are never shared.
type module struct {
	dev    *device
	handle uintptr
	// arena pins what the driver may use later: the options and the log for compiling PTX, or a code object.
	arena *ffi.Arena
	image *driver.Image
	// waits reports whether its kernels start by waiting for the one before, and graphs can make use of that.
	waits func() bool
	// twins are more loads of the image, one for each set of hints. They are kept by the origin, which is the first.
	origin *module
	mu     sync.Mutex
	twins  map[driver.Hints]*module
}

func (d *device) Load(image *driver.Image) (driver.Module, error) {
	m := &module{dev: d, arena: openArena(), image: image}
	m.waits = sync.OnceValue(func() bool {
		// The first drivers for CUDA 12 have no such edges in their graphs.
		return image.Format == driver.PTX && !strings.HasPrefix(d.info.DriverVersion, "12.") &&
			bytes.Contains(image.Code, []byte(ptx.Mark)) && bytes.Contains(image.Code, []byte(ptx.Waits))
	})
	if err := d.vendor.load(m); err != nil {
		_ = m.Close() // the load's error is the cause
		return nil, err
	}
	return m, nil
}

func (m *module) Close() error {
	defer closeArena(m.arena)
	if m.handle == 0 {
		return nil
	}
	return errors.Join(m.closeTwins(), m.dev.do(&m.dev.libraryUnload, m.handle))
}

func (m *module) Variable(v *driver.Variable) (driver.Pointer, int64, error) {
	var arena ffi.Arena
	defer arena.Release()
	size := new(int64)
	address, err := get[driver.Pointer](m.dev, &m.dev.libraryGlobal, ffi.Ref(&arena, size), m.handle, arena.String(v.Symbol))
	return address, *size, err
}

func (m *module) Function(description *driver.Kernel) (driver.Function, error) {
	d := m.dev
	k := &kernel{dev: d, module: m, description: description}
	k.offsets, _ = description.Layout()
	var arena ffi.Arena
	defer arena.Release()
	err := d.Do(func() (err error) {
		if k.handle, err = out[uintptr](d.api, &d.libraryKernel, m.handle, arena.String(description.Symbol)); err != nil {
			return err
		}
		return d.vendor.resolve(k)
	})
	if err != nil {
		return nil, err
	}
	return k, nil
}

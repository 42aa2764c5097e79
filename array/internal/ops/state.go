package ops

import (
	"io"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/bridge"
)

var root = bridge.Root.(bridge.Services[kiln.Place, *kiln.Device, *kiln.Stream, *kiln.Kernel, *kiln.Buffer[byte], kiln.Source])

// state is what is kept for a device. Only the device holds it, so it ends with that.
type state struct {
	// loaded has the kernels of each program. There are only so many programs.
	loaded  sync.Map
	planned *lru.Cache[MatMul, MatMul]
	library *library
	// checking is how kernels are compiled. Tests change it.
	checking []kiln.Option
}

const maxPlans = 1024

func stateOf(dev *kiln.Device) *state {
	return root.Operators(dev, func(dev *kiln.Device) io.Closer {
		planned, _ := lru.New[MatMul, MatMul](maxPlans) // Only a size below 1 fails.
		// The callers have checked the shapes. The one index that comes from the user has a check of its own.
		return &state{planned: planned, library: newLibrary(dev), checking: []kiln.Option{kiln.Unchecked()}}
	}).(*state)
}

// Close is called by the device.
func (s *state) Close() error {
	if s.library.handle == nil {
		return nil
	}
	return s.library.handle.Close()
}

package kiln

import (
	"slices"
	"sync/atomic"

	"github.com/kiln/kiln/driver"
)

// Param is a kernel's parameter: its type as the device lays it out, and its name where that is known.
type Param = driver.Param

// Kernel is a function of a module, ready to launch. It keeps the module loaded.
type Kernel struct {
	module *Module
	*function
}

// function is what all the Kernels of one loaded function share.
type function struct {
	description *driver.Kernel
	native      driver.Function
	attributes  driver.Attributes
	// offsets has one for each parameter, and then one for the report.Argument if it takes one.
	offsets  []int
	argsSize int
	// number stands for the function in its reports. prints says that it calls gpu.Printf.
	number uint64
	prints bool
	// encoders holds, for each parameter, a plan for each Go type that it has been given.
	encoders []atomic.Pointer[encoder]
	settings settings
	*fits
	// plans are the launches that have been dumped. The module's mu guards them.
	plans map[planned]bool
}

var lastFunction atomic.Uint64

func newFunction(module driver.Module, description *driver.Kernel) (*function, error) {
	native, err := module.Function(description)
	if err != nil {
		return nil, err
	}
	return functionOf(native, description), nil
}

func functionOf(native driver.Function, description *driver.Kernel) *function {
	f := &function{description: description, native: native, attributes: native.Attributes(), fits: new(fits)}
	f.settings = settings{hints: driver.NoHints(), maxShared: unlimited}
	f.attributes.NeedsCluster = f.attributes.NeedsCluster || f.attributes.Cluster != [3]int{}
	layout := *description
	if f.attributes.Reports {
		layout.Sites = make([]driver.Site, 1)
	}
	f.offsets, f.argsSize = layout.Layout()
	f.encoders = make([]atomic.Pointer[encoder], len(description.Params))
	f.number = lastFunction.Add(1)
	f.prints = slices.ContainsFunc(description.Sites, func(s driver.Site) bool { return s.Print })
	return f
}

// Name returns the kernel's name in the source.
func (k *Kernel) Name() string { return k.description.Name }

// Params lists the kernel's parameters. The types are shared, and must not be changed.
func (k *Kernel) Params() []Param { return slices.Clone(k.description.Params) }

// String returns the kernel's signature.
func (k *Kernel) String() string { return k.description.String() }

// Handle returns the native function: for CUDA, a CUfunction. It is valid while
// the module is open and k is reachable.
func (k *Kernel) Handle() uintptr { return k.native.Handle() }

// holding keeps the code loaded while the driver looks at it.
func (k *Kernel) holding(body func() error) error {
	k.module.mu.Lock()
	defer k.module.mu.Unlock()
	if k.module.closed.Load() {
		return errModuleClosed
	}
	return body()
}

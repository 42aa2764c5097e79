package kiln

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/abi"
	"github.com/kiln/kiln/internal/clock"
	"github.com/kiln/kiln/internal/worker"
)

// Module is a program that is loaded on a device, with variables of its own.
// One that becomes unreachable is unloaded, once its queued kernels are done.
type Module struct {
	*loaded
	program Program
	closed  atomic.Bool
	// children are the parts of the program that have been loaded. If it has parts, loaded has only dev, and its mu guards this.
	children map[*part]*Module
}

// loaded is code on a device. Modules share it if it has no variables.
type loaded struct {
	dev    *Device
	owner  *owner
	native driver.Module
	// access is what a launch does to the variables.
	access access
	// modules counts the open ones that share the code. The mu of its loads guards that.
	modules int

	mu        sync.Mutex
	functions map[*driver.Kernel]*function
}

// loads is where a cached program is loaded.
type loads struct {
	mu sync.Mutex
	on map[*Device]*loaded
}

var errModuleClosed = fmt.Errorf("the module is %w", ErrClosed)

func (d *Device) compiler() (*Compiler, error) {
	if d.config.compiler != nil {
		return d.config.compiler, nil
	}
	return DefaultCompiler()
}

// Compile compiles a source for the device, or finds it in the cache, and loads it. Of a
// bundle, a fatbin or a file from nvcc, a part is loaded when one of its kernels is asked for.
func (d *Device) Compile(ctx context.Context, source Source, options ...Option) (*Module, error) {
	compiler, err := d.compiler()
	if err != nil {
		return nil, err
	}
	end := d.span("compile", source.label())
	program, err := compiler.compile(ctx, d.goal(), &source, options)
	end()
	misfit, noFit := errors.AsType[*noFitError](err)
	if noFit {
		if name := misfit.device(); name != "" {
			return nil, fmt.Errorf("%w\nIt has code for the device %s, which needs no compiler for that: ask for it by name, as with KILN_DEVICE=%[2]s", err, name)
		}
	}
	if noFit || errors.Is(err, worker.ErrNoCompiler) {
		return nil, d.withBetterDevices(err)
	}
	if err != nil {
		return nil, err
	}
	m, err := d.loadProgram(ctx, &program)
	if err != nil && program.Language() == "" {
		err = d.withBetterDevices(err)
	}
	return m, err
}

// withBetterDevices adds why the families that come before the device's have no devices.
func (d *Device) withBetterDevices(err error) error {
	own, _, _ := parseDevice(d.info.Name)
	names := familyNames()
	passed := ""
	for _, name := range names[:slices.Index(names, own)] {
		if _, why := devicesOf(name); why != nil {
			passed += "\npassed over " + why.Error()
		}
	}
	if passed == "" {
		return err
	}
	return fmt.Errorf("%w\nThe device is %s:%s", err, d.info.Name, passed)
}

// Load loads a program. Modules of code without variables share one load of it.
func (d *Device) Load(program *Program) (*Module, error) {
	if program == nil || program.entry == nil {
		return nil, errors.New("kiln: load: the program is nil")
	}
	return d.loadProgram(context.Background(), program)
}

func (d *Device) loadProgram(ctx context.Context, program *Program) (m *Module, err error) {
	err = d.call("load", func() error {
		m, err = d.newModule(ctx, *program)
		return err
	})
	return m, err
}

// newModule is called inside the device's gate.
func (d *Device) newModule(ctx context.Context, program Program) (*Module, error) {
	if program.parts != nil {
		return &Module{loaded: &loaded{dev: d}, program: program, children: map[*part]*Module{}}, nil
	}
	var l *loaded
	err := d.prepare(ctx, &program)
	if err == nil {
		l, err = d.loadShared(&program)
	}
	if err == nil {
		err = l.buildAhead(ctx, &program)
	}
	if err != nil {
		return nil, fmt.Errorf("%s on %v: %w", program.name, d, err)
	}
	return &Module{loaded: l, program: program}, nil
}

// loadShared loads code that has no variables only once on a device.
func (d *Device) loadShared(program *Program) (*loaded, error) {
	image, loads := program.entry.Image, &program.entry.State
	if len(image.Variables) > 0 {
		return d.load(program)
	}
	loads.mu.Lock()
	defer loads.mu.Unlock()
	if l, ok := loads.on[d]; ok {
		l.modules++
		return l, nil
	}
	l, err := d.load(program)
	if err != nil {
		return nil, err
	}
	if loads.on == nil {
		loads.on = map[*Device]*loaded{}
	}
	maps.DeleteFunc(loads.on, func(other *Device, _ *loaded) bool { return other.gate.isShut() })
	loads.on[d], l.modules = l, 1
	return l, nil
}

func (d *Device) load(program *Program) (*loaded, error) {
	var native driver.Module
	image, start, end := program.entry.Image, clock.Now(), d.span("load", program.name)
	err := d.makingRoom(func() (err error) {
		native, err = d.native.Load(image)
		return err
	})
	end()
	if d.countLoad(clock.Since(start)); err != nil {
		return nil, err
	}
	d.lendCache(native)
	l := &loaded{dev: d, native: native, functions: map[*driver.Kernel]*function{}}
	l.owner = d.track(&resource{noun: "module", burden: d.burdenOf(native, image), release: native.Close})
	if slices.ContainsFunc(image.Variables, func(v driver.Variable) bool { return !v.Constant }) {
		l.access = writes
	}
	return l, nil
}

// burdenOf is for code with variables, the only kind that a program can load without end.
func (d *Device) burdenOf(native driver.Module, image *driver.Image) int64 {
	if len(image.Variables) == 0 {
		return 0
	}
	const least = 256 << 10 // A process can have only some thousands of libraries.
	burden := least + int64(len(image.Code))
	for i := 0; d.local && i < len(image.Variables); i++ {
		_, size, _ := native.Variable(&image.Variables[i]) // Whoever uses the variable gets the error.
		burden += size
	}
	return burden
}

// Program returns the code that was loaded, with the compiler's warnings.
func (m *Module) Program() *Program { return new(m.program) }

// Device returns the module's device.
func (m *Module) Device() *Device { return m.dev }

// call is Device.call for a method that uses the native module.
func (m *Module) call(subject string, body func() error) error {
	return m.dev.call(subject, func() error {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.closed.Load() {
			return errModuleClosed
		}
		return body()
	})
}

// Kernel finds a kernel by its name in the source, such as "Saxpy", "Sum[float32]" or
// "ns::sum<float,4>". A namespace can be left out where that is clear. An
// overload is named with its parameters, as in "scale(float*, int)". The empty
// name stands for a module's only kernel. Where two parts of a bundle or a
// library have the same name, "file.cu:scale" tells which is meant.
func (m *Module) Kernel(name string) (k *Kernel, err error) {
	if m.program.parts != nil {
		if m, name, err = m.child(kernels, name); err != nil {
			return nil, err
		}
	}
	err = m.call("find kernel", func() error {
		description, err := m.program.entry.Image.Kernel(name)
		if err != nil {
			return fmt.Errorf("%s: %w", m.program.name, err)
		}
		f, ok := m.functions[description]
		if !ok {
			if f, err = newFunction(m.native, description); err != nil {
				return err
			}
			m.functions[description] = f
		}
		k = &Kernel{m, f}
		return nil
	})
	return k, err
}

// Variable returns a module's __constant__ or __device__ variable as a buffer of
// T. Its reads and writes are ordered against the module's kernels. Closing it does nothing.
func Variable[T any](m *Module, name string) (b *Buffer[T], err error) {
	if m.program.parts != nil {
		if m, name, err = m.child(variables, name); err != nil {
			return nil, err
		}
	}
	err = m.call("find variable", func() error {
		description, err := m.program.entry.Image.Variable(name)
		if err != nil {
			return fmt.Errorf("%s: %w", m.program.name, err)
		}
		address, size, err := m.native.Variable(description)
		if err != nil {
			return err
		}
		t := reflect.TypeFor[T]()
		if err := abi.CheckElement(t); err != nil {
			return err
		}
		if size%sizeOf[T]() != 0 {
			return fmt.Errorf("%s has %d bytes, which is not a whole number of %v", strings.TrimSpace(name), size, t)
		}
		if err := checkAlignment[T](address); err != nil {
			return err
		}
		b = &Buffer[T]{view: view{owner: m.owner, address: address, size: size, home: m.dev.main, borrowed: true}}
		return nil
	})
	return b, err
}

// Close ends the use of the module, its kernels and its variables. Queued
// kernels still run, and other modules of the same program are not affected.
// On the CPU, closing the last module that uses a library unloads it.
func (m *Module) Close() (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.program.parts != nil {
		m.closed.Store(true)
		for _, child := range m.children {
			err = errors.Join(err, child.Close())
		}
		return err
	}
	if m.closed.Swap(true) || len(m.program.entry.Image.Variables) == 0 && !m.unshare() {
		return nil
	}
	return m.owner.close()
}

// unshare reports whether shared code is to be unloaded. Other than a library,
// it is slow to load, and stays while it is cached or in use.
func (m *Module) unshare() bool {
	loads := &m.program.entry.State
	loads.mu.Lock()
	defer loads.mu.Unlock()
	if m.modules--; m.modules > 0 || m.program.entry.Image.Format != driver.Shared {
		return false
	}
	delete(loads.on, m.dev)
	return true
}

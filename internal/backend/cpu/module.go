package cpu

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"slices"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/cc"
	"github.com/kiln/kiln/internal/entry"
	"github.com/kiln/kiln/internal/ffi"
	"github.com/kiln/kiln/internal/prim"
)

// module is a library of its own, even if the same code is loaded already.
type module struct {
	dev     *device
	library *ffi.Library
	// variables holds the memory of each symbol, and pinned what copies have been let into.
	variables map[string][]byte
	pinned    [][]byte
}

func (d *device) Load(image *driver.Image) (driver.Module, error) {
	if image.Format != driver.Shared {
		return nil, fmt.Errorf("the CPU cannot run code of format %q", image.Format)
	}
	if err := cc.CheckLevel(image.Code, d.level); err != nil {
		return nil, err
	}
	library, err := ffi.Load(image.Code)
	if err != nil {
		return nil, err
	}
	m := &module{dev: d, library: library}
	if err := m.findVariables(image); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

func (m *module) findVariables(image *driver.Image) error {
	if len(image.Variables) == 0 {
		return nil
	}
	file, err := elf.NewFile(bytes.NewReader(image.Code))
	if err != nil {
		return err
	}
	symbols, err := file.DynamicSymbols()
	if err != nil {
		return err
	}
	m.variables = map[string][]byte{}
	for _, v := range image.Variables {
		i, address := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == v.Symbol }), m.library.Func(v.Symbol)
		if i < 0 || address == 0 {
			continue
		}
		memory := ffi.Bytes(uintptr(address), int(symbols[i].Size))
		if m.variables[v.Symbol] = memory; len(memory) == 0 {
			continue
		}
		if !writable(file, symbols[i].Value) {
			m.variables[v.Symbol] = nil
			continue
		}
		if err := m.dev.Pin(memory); err != nil {
			return fmt.Errorf("variable %s: %w", v.Name, err)
		}
		m.pinned = append(m.pinned, memory)
	}
	return nil
}

// writable reports whether a place in a library can be written once it is loaded.
func writable(file *elf.File, address uint64) bool {
	return !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool {
		return address-p.Vaddr < p.Memsz && p.Flags&elf.PF_W == 0 && (p.Type == elf.PT_LOAD || p.Type == elf.PT_GNU_RELRO)
	})
}

func (m *module) Variable(v *driver.Variable) (driver.Pointer, int64, error) {
	memory, ok := m.variables[v.Symbol]
	switch {
	case !ok:
		return 0, 0, fmt.Errorf("the code has no variable %s", v.Symbol)
	case memory == nil:
		return 0, 0, fmt.Errorf("%s is const, so the host's compiler has made it read-only", v.Name)
	}
	return driver.Pointer(prim.Address(memory)), int64(len(memory)), nil
}

func (m *module) Function(description *driver.Kernel) (driver.Function, error) {
	address := m.library.Func(entry.Prefix + description.Symbol)
	if address == 0 {
		return nil, fmt.Errorf("the code has no kernel %s", description.Symbol)
	}
	kernel := prim.Reinterpret[entry.Kernel](ffi.Bytes(uintptr(address), prim.SizeOf[entry.Kernel]()))[0]
	return newFunction(m.dev, kernel, description), nil
}

func (m *module) Close() (err error) {
	for _, memory := range m.pinned {
		err = errors.Join(err, m.dev.Unpin(memory))
	}
	return errors.Join(err, m.library.Close())
}

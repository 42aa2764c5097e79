package kiln

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/build"
	"github.com/kiln/kiln/internal/objfile"
)

// AdoptKernel wraps a native function that another library has loaded, and keeps loaded until
// Kiln's work with it is done. For CUDA it is a CUfunction of the device's primary context.
//
// Arguments are checked against the types in the function's mangled name, and otherwise
// by size. From version 550 the driver tells both, and symbol may be empty. Before that, symbol
// must be the mangled name. For a function with C linkage, it may be the name that it would have without.
func (d *Device) AdoptKernel(handle uintptr, symbol string) (k *Kernel, err error) {
	err = d.call(fmt.Sprintf("adopt kernel %#x", handle), func() error {
		adopter, ok := d.native.(driver.FunctionAdopter)
		if !ok {
			return fmt.Errorf("%s has no native functions", d.info.Name)
		}
		if handle == 0 {
			return errors.New("the handle is null")
		}
		own, sizes, err := adopter.Identify(handle)
		if err != nil {
			return err
		}
		if symbol = cmp.Or(symbol, own); symbol != own && strings.HasPrefix(own, "_Z") {
			return fmt.Errorf("the function is %s, not %s", own, symbol)
		}
		description, err := objfile.Adopted(symbol, sizes)
		if err != nil && sizes == nil {
			return fmt.Errorf("a driver before version 550 does not tell a function's parameters, and %w", err)
		} else if err != nil {
			return err
		}
		native, err := adopter.AdoptFunction(handle, description)
		if err != nil {
			return err
		}
		// The module has no code, and nothing to release.
		m := &Module{loaded: &loaded{dev: d, owner: d.track(&resource{noun: "kernel", adopted: true})}}
		m.program.name, m.program.entry = "adopted", new(build.Entry[loads])
		k = &Kernel{module: m, function: functionOf(native, description)}
		return nil
	})
	return k, err
}

// Package likegpu gives tests a device that is the interpreter, described so that it gets the kernels of a small GPU.
package likegpu

import (
	_ "github.com/kiln/kiln" // It registers the interpreter.
	"github.com/kiln/kiln/driver"
)

// Name is the device's.
const Name = "likegpu"

type disguised struct{ driver.Driver }

func (d disguised) Devices() ([]driver.Info, error) {
	infos, err := d.Driver.Devices()
	for i := range infos {
		infos[i].GPU, infos[i].Multiprocessors = true, 4
	}
	return infos, err
}

func init() {
	interp, _ := driver.Lookup("interp")
	driver.Register(Name, disguised{interp})
}

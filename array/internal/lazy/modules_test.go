package lazy_test

import (
	"testing"

	"github.com/kiln/kiln/array"
	"github.com/kiln/kiln/driver"
)

// costly is the interpreter, described as slow to build modules. Loads hears how many kernels each has.
type costly struct {
	driver.Driver
	driver.Device
}

var loads = make(chan int, 16)

func init() {
	interp, _ := driver.Lookup("interp")
	driver.Register("costly", costly{Driver: interp})
}

func (c costly) Devices() ([]driver.Info, error) {
	infos, err := c.Driver.Devices()
	infos[0].CostlyModules = true
	return infos, err
}

func (c costly) Open(index int) (_ driver.Device, err error) {
	c.Device, err = c.Driver.Open(index)
	return c, err
}

func (c costly) Load(image *driver.Image) (driver.Module, error) {
	loads <- len(image.Kernels)
	return c.Device.Load(image)
}

func TestKernelsShareACostlyModule(t *testing.T) {
	x := array.From(open(t, "costly"), []float32{1, 2, 3, 4, 5, 6}, 2, 3)
	requireClose(t, "the sums", x.Sub(x.Sum(0)).Mul(x.Max(1).Keep()).Sum(1), []float64{-45, -36}, 0)
	if kernels := <-loads; kernels < 2 || len(loads) > 0 {
		t.Errorf("the first module has %d kernels, and there are %d more", kernels, len(loads))
	}
}

package lazy_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/kiln/kiln/array"
	"github.com/kiln/kiln/driver"
)

// guest is the interpreter as a plug-in might describe it. It loads only what passes admit.
type guest struct {
	driver.Driver
	driver.Device
	describe func(*driver.Info)
	admit    func(*driver.Image, driver.Module) error
}

func (g guest) Devices() ([]driver.Info, error) {
	infos, err := g.Driver.Devices()
	g.describe(&infos[0])
	return infos, err
}

func (g guest) Open(index int) (_ driver.Device, err error) {
	g.Device, err = g.Driver.Open(index)
	return g, err
}

func (g guest) Load(image *driver.Image) (driver.Module, error) {
	m, err := g.Device.Load(image)
	if err != nil {
		return nil, err
	}
	return m, g.admit(image, m)
}

// loads hears how many kernels each module of the device costly has.
var loads = make(chan int, 16)

// The limits of the devices smallcpu and smallgpu.
const fewThreads, littleShared = 64, 16 << 10

func init() {
	interp, _ := driver.Lookup("interp")
	driver.Register("costly", guest{interp, nil, func(info *driver.Info) { info.CostlyModules = true }, func(image *driver.Image, _ driver.Module) error {
		loads <- len(image.Kernels)
		return nil
	}})
	driver.Register("smallcpu", limited(interp, false, fewThreads, littleShared))
	driver.Register("smallgpu", limited(interp, true, fewThreads, littleShared))
}

// limited has so many threads and bytes of shared memory in a block, and no float64.
func limited(interp driver.Driver, gpu bool, threads, shared int) guest {
	return guest{interp, nil, func(info *driver.Info) {
		info.GPU, info.Cooperative, info.Multiprocessors, info.MaxThreads, info.SharedMemory = gpu, gpu, 4, threads, shared
		info.NoFloat64 = true
	}, func(image *driver.Image, m driver.Module) error {
		if bytes.Contains(image.Code, []byte(" f64 ")) {
			return errors.New("a kernel uses float64")
		}
		if block := image.Kernels[0].Block; block[0]*block[1]*block[2] > threads {
			return fmt.Errorf("a kernel needs blocks of %v", block)
		}
		f, err := m.Function(&image.Kernels[0])
		if err == nil && f.Attributes().StaticShared > shared {
			err = fmt.Errorf("a kernel has %d bytes of shared memory", f.Attributes().StaticShared)
		}
		return err
	}}
}

func TestKernelsShareACostlyModule(t *testing.T) {
	x := array.From(open(t, "costly"), []float32{1, 2, 3, 4, 5, 6}, 2, 3)
	requireClose(t, "the sums", x.Sub(x.Sum(0)).Mul(x.Max(1).Keep()).Sum(1), []float64{-45, -36}, 0)
	if kernels := <-loads; kernels < 2 || len(loads) > 0 {
		t.Errorf("the first module has %d kernels, and there are %d more", kernels, len(loads))
	}
}

// Every geometry is planned, and the small ones and the staged one are run.
func TestKernelsKeepToTheLimitsOfADevice(t *testing.T) {
	softmax, judge := reductions[2], open(t, "interp")
	for _, name := range []string{"smallcpu", "smallgpu"} {
		dev := open(t, name)
		for _, shape := range shapes {
			values := normals(shape[0] * shape[1] * shape[2])
			x := array.From(dev, values, shape[:]...)
			for _, result := range []*array.Array{softmax.of(x), x.Neg(), x.Transpose().Copy()} {
				kernels, err := array.Explain(result)
				if err != nil {
					t.Fatal(err)
				}
				for _, k := range kernels {
					if k.Block[0]*k.Block[1] > fewThreads {
						t.Fatalf("%s, %v: a kernel is %+v", name, shape, k)
					}
				}
			}
			if len(values) < 1<<16 || shape == [3]int{8200, 33, 1} {
				got, err := array.Values[float32](softmax.of(x))
				if err != nil {
					t.Fatal(err)
				}
				requireClose(t, fmt.Sprint(name, shape), array.From(judge, got), alongMiddle(values, shape, softmax.want), 2e-5)
			}
		}
	}
}

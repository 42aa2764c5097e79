package samples_test

import (
	"cmp"
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/gpu/internal/samples"
	"github.com/kiln/kiln/internal/testenv"
)

func TestOnADevice(t *testing.T) {
	testenv.EachDevice(t, func(t *testing.T, name string) { deviceRunner(t, name).runCases(t) })
}

// TestUnderTheDebugger shows that the library has no races, and reads no unwritten shared memory.
func TestUnderTheDebugger(t *testing.T) {
	r := deviceRunner(t, "interp", kiln.Debug())
	r.wholeBlocks = true
	r.runCases(t)
}

// instances lists those of generic kernels that the cases launch.
func instances() (names []string) {
	for _, row := range [][2]string{
		{"Shuffles", "float32 int8 uint64"},
		{"WarpArithmetic BlockArithmetic", "int32 uint8 float64"},
		{"Steps Arithmetic Bitwise", "int32 uint32 int64 uint64 int uint"},
		{"Steps Arithmetic Narrow", "float32 float64"},
	} {
		for generic := range strings.FieldsSeq(row[0]) {
			for argument := range strings.FieldsSeq(row[1]) {
				names = append(names, generic+"["+argument+"]")
			}
		}
	}
	return names
}

func deviceRunner(t *testing.T, name string, options ...kiln.Option) runner {
	t.Setenv("KILN_CACHE", "off")
	dev, err := kiln.Open(kiln.Named(name))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { dev.Close() })
	files, _ := fs.Glob(samples.Source, "*")
	module, err := dev.Compile(t.Context(), kiln.Files(samples.Source, files...), append(options, kiln.Instantiate(instances()...))...)
	if err != nil {
		t.Fatal(err)
	}
	return runner{lanes: dev.Info().WarpSize, launch: func(t *testing.T, k kernel, s shape, args []any) error {
		compiled, err := module.Kernel(k.name)
		if err != nil {
			t.Fatal(err)
		}
		c := call{t: t, dev: dev}
		for _, arg := range args {
			c.add(arg)
		}
		threads := kiln.Grid(s.grid[0], s.grid[1:]...).Block(s.block[0], s.block[1:]...).Shared(s.shared)
		err = errors.Join(compiled.Launch(threads, c.args...), dev.Wait(t.Context()))
		for _, download := range c.downloads {
			err = cmp.Or(err, download())
		}
		return err
	}}
}

// call has a launch's arguments, with buffers for its slices.
type call struct {
	t         *testing.T
	dev       *kiln.Device
	args      []any
	downloads []func() error
}

func (c *call) add(arg any) {
	for _, upload := range []func(*call, any) bool{
		upload[bool], upload[int8], upload[uint8], upload[uint16], upload[int32], upload[uint32], upload[int64], upload[uint64],
		upload[int], upload[uint], upload[float32], upload[float64], upload[gpu.Float16],
	} {
		if upload(c, arg) {
			return
		}
	}
	c.args = append(c.args, arg)
}

// upload adds arg if it is a []T.
func upload[T any](c *call, arg any) bool {
	values, ok := arg.([]T)
	if !ok {
		return false
	}
	buffer, err := kiln.Upload(c.dev, values)
	if err != nil {
		c.t.Fatal(err)
	}
	c.args = append(c.args, buffer)
	c.downloads = append(c.downloads, func() error { return errors.Join(buffer.Read(c.t.Context(), values), buffer.Close()) })
	return true
}

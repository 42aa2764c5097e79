package scalar_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/backend/interp"
	"github.com/kiln/kiln/internal/gokernel"
	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/lower"
	"github.com/kiln/kiln/internal/scalar"
)

// irDriver is the interpreter, with a compiler whose source is the IR of a kernel that takes one buffer.
type irDriver struct{ driver.Driver }

func init() { driver.Register("ir", irDriver{interp.New()}) }

func (d irDriver) Devices() ([]driver.Info, error) {
	infos, err := d.Driver.Devices()
	for i := range infos {
		infos[i].Target = "ir"
	}
	return infos, err
}

func (d irDriver) Compilers() []driver.Compiler       { return []driver.Compiler{d} }
func (irDriver) Language() driver.Language            { return driver.Go }
func (irDriver) Toolchain() (driver.Toolchain, error) { return driver.Toolchain{}, nil }
func (irDriver) Close() error                         { return nil }

func (irDriver) Compile(ctx context.Context, job *driver.Job, _ driver.Files) (*driver.Image, error) {
	kernels, err := ir.Parse(job.Text)
	if err != nil {
		return nil, err
	}
	word := &driver.Type{Kind: driver.Int, Size: 8, Align: 8}
	kernels[0].Params = []driver.Param{{Type: &driver.Type{Kind: driver.Address, Size: 8, Align: 8, Elem: word}}}
	config, emit, _ := gokernel.Interp(new(driver.Job))
	if kernels[0], err = lower.Run(ctx, kernels[0], config); err != nil {
		return nil, err
	}
	format, code := emit(kernels)
	return &driver.Image{Format: format, Code: code, Kernels: []driver.Kernel{kernels[0].Kernel}}, nil
}

var device = sync.OnceValues(func() (*kiln.Device, error) {
	compiler, err := kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff})
	if err != nil {
		return nil, err
	}
	return kiln.Open(kiln.Named("ir:0"), kiln.WithCompiler(compiler))
})

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

type build func(b *ir.Builder, args []*ir.Instr) *ir.Instr

// try runs code on each row of arguments. Values are as ir.Eval holds them.
func try(t *testing.T, params []scalar.Type, code build, rows [][]int64) ([]int64, error) {
	t.Helper()
	k := new(ir.Kernel)
	k.Symbol = "Rows"
	b := ir.NewBuilder(k)
	row := b.OpN(ir.Offset, ir.Ptr, 8*int64(len(params)), b.OpN(ir.Param, ir.Ptr, 0), b.OpN(ir.BlockIndex, ir.U32, 0))
	var args []*ir.Instr
	for i, param := range params {
		args = append(args, b.OpN(ir.Load, param.Computed(), 8*int64(i), row))
	}
	result := code(b, args)
	b.Op(ir.Store, ir.Void, row, result)

	dev := must(device())(t)
	module := must(dev.Compile(t.Context(), kiln.Text("rows.go", k.String())))(t)
	defer module.Close()
	buffer := must(kiln.Upload(dev, slices.Concat(rows...)))(t)
	defer buffer.Close()
	if err := errors.Join(must(module.Kernel(""))(t).Launch(kiln.Grid(len(rows)).Block(1), buffer), dev.Wait(t.Context())); err != nil {
		return nil, err
	}
	var results []int64
	for row := range slices.Chunk(must(buffer.Download())(t), len(params)) {
		results = append(results, ir.Wrap(result.Type, row[0]))
	}
	return results, nil
}

func calls(t *testing.T, f *scalar.Function) build {
	return func(b *ir.Builder, args []*ir.Instr) *ir.Instr { return must(scalar.Emit(b, f.Code, args...))(t) }
}

// slopeOf takes a gradient and the function's arguments.
func slopeOf(t *testing.T, f *scalar.Function, index int) build {
	return func(b *ir.Builder, args []*ir.Instr) *ir.Instr {
		if f.Slopes[index] == nil {
			return b.Const(args[0].Type, 0)
		}
		return calls(t, f.Slopes[index])(b, append(args, calls(t, f)(b, args[1:])))
	}
}

// onFloats runs code whose result is a float of a type. Arguments of other types are converted from the numbers given.
func onFloats(t *testing.T, params []scalar.Type, result scalar.Type, code build, rows [][]float64) (results []float64) {
	t.Helper()
	var bits [][]int64
	for _, row := range rows {
		words := make([]int64, len(params))
		for i, x := range row {
			if words[i] = int64(x); params[i].IsFloat() {
				words[i] = ir.FloatBits(params[i].Computed(), x)
			}
		}
		bits = append(bits, words)
	}
	asResult := func(b *ir.Builder, args []*ir.Instr) *ir.Instr {
		x := code(b, args)
		if x.Type == ir.Bool {
			return scalar.Cast(b, result, scalar.Bool, x)
		}
		return x
	}
	for _, n := range must(try(t, params, asResult, bits))(t) {
		results = append(results, ir.FloatOf(result.Computed(), n))
	}
	return results
}

// near reports whether two numbers are the same, or differ by at most a bound.
func near(got, want, bound float64) bool {
	return got == want || math.IsNaN(got) && math.IsNaN(want) || !math.IsInf(want, 0) && math.Abs(got-want) <= bound
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

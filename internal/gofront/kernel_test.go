package gofront_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/gofront"
	"github.com/kiln/kiln/internal/ir"
)

func ExampleCompile() {
	job := &driver.Job{Name: "fill.go", Instances: []string{"Fill[float32]"}, Text: `package kernels

import "github.com/kiln/kiln/gpu"

//kiln:block 128
func Fill[T any](t gpu.Thread, x []T, value T) { x[t.Index()] = value }
`}
	kernels, err := gofront.Compile(context.Background(), job, nil)
	if err != nil {
		panic(err)
	}
	fmt.Println(kernels[0].Name, kernels[0].Symbol, kernels[0].Params[0].Type.Name, kernels[0].Block)
	// Output: Fill[float32] Fill_float32 []float32 [128 1 1]
}

func TestInstancesAndSymbols(t *testing.T) {
	const source = `type cell struct{ a, b int16 }
type word = uint32
func Sum[T any](t gpu.Thread, x []T) {}
func Pair[S ~[]E, E ~int8](t gpu.Thread, x S) {}
func Unasked[T any](t gpu.Thread) {}
func Sum_uint8(t gpu.Thread) {}
func Größe(t gpu.Thread) {}
`
	job := textJob(source)
	job.Instances = []string{"Sum[byte]", "Sum[ uint8 ]", "Sum[word]", "Sum[[2]cell]", "Sum[gpu.Float16]", "Pair[[]int8]"}
	var got []string
	for _, k := range compile(t, job, nil) {
		got = append(got, fmt.Sprintf("%s %s %q", k.Name, k.Symbol, k.Aliases))
	}
	want := []string{
		`Sum[uint8] Sum_uint8_2 ["Sum[byte]" "Sum[ uint8 ]"]`, `Sum[uint32] Sum_uint32 ["Sum[word]"]`,
		`Sum[[2]cell] Sum__2_cell ["Sum[[2]cell]"]`, `Sum[gpu.Float16] Sum_gpu_Float16 ["Sum[gpu.Float16]"]`,
		`Pair[[]int8,int8] Pair___int8_int8 ["Pair[[]int8]"]`, `Sum_uint8 Sum_uint8 []`, `Größe Gru00f6u00dfe []`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
	for instance, want := range map[string]string{
		"Sum": "without instantiation", "Sum[": "expected", "Sum[nothing]": "undefined: nothing", "Pair[[]int]": "does not satisfy",
		"Total[int]": "no such kernel", "Größe[int]": "cannot index", "Sum[int] == nil": "not an instance", "Sum[any]": "no interface values",
	} {
		if job.Instances = []string{instance}; !strings.Contains(compileError(t, job, nil).Message, want) {
			t.Errorf("%s: got %v, want %s", instance, compileError(t, job, nil), want)
		}
	}
	if e := compileError(t, textJob("func Sum[T any](t gpu.Thread) {}"), nil); !strings.Contains(e.Hint, "Sum[float32]") {
		t.Errorf("got %v", e)
	}
}

func TestBlockFollowsDefines(t *testing.T) {
	job := textJob("const Tile = 4\n// K has a block.\n//\n//kiln:block 16, max(Tile, 2) // A remark.\nfunc K(t gpu.Thread) {}")
	job.Defines = []string{"Tile=8"}
	if got := compile(t, job, nil)[0].Block; got != [3]int{16, 8, 1} {
		t.Errorf("got %v", got)
	}
}

func TestParameters(t *testing.T) {
	k := compile(t, textJob(`type view struct { on bool; data []uint64; scale [2]int16 }
func K(t gpu.Thread, small int8, v view, table [100]uint16, _ complex64, h *gpu.BFloat16, out []uint64) {
	small++
	if v.on && h == nil {
		out[0] = v.data[small] + uint64(v.scale[1]) + uint64(table[small+98]) + uint64(cap(v.data))
	}
}`), nil)[0]
	var describe func(*driver.Type) string
	describe = func(d *driver.Type) string {
		text := fmt.Sprintf("%s=%s%d/%d", d.Name, d.Kind, d.Size, d.Align)
		if d.Elem != nil {
			text += fmt.Sprintf("[%d %s]", d.Len, describe(d.Elem))
		}
		for _, f := range d.Fields {
			text += fmt.Sprintf("{%s@%d %s}", f.Name, f.Offset, describe(f.Type))
		}
		return text
	}
	var got []string
	for _, p := range k.Params {
		got = append(got, p.Name+" "+describe(p.Type))
	}
	want := []string{
		"small int8=int1/1",
		"v view=struct32/8{on@0 bool=bool1/1}{data@8 []uint64=slice16/8[0 uint64=uint8/8]}{scale@24 [2]int16=array4/2[2 int16=int2/2]}",
		"table [100]uint16=array200/2[100 uint16=uint2/2]",
		" complex64=array8/4[2 float32=float4/4]",
		"h *gpu.BFloat16=pointer8/8[0 gpu.BFloat16=bfloat162/2]",
		"out []uint64=slice16/8[0 uint64=uint8/8]",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}

	m := newMachine()
	m.args, _ = binary.Append(nil, binary.LittleEndian, []uint64{0, 1})
	m.pass([]uint64{0, 1000, 0})
	m.args, _ = binary.Append(m.args, binary.LittleEndian, [4 + 100 + 4 + 4]uint16{1: 200, 4 + 99: 30})
	out := m.pass([]uint64{0})
	if _, size := k.Layout(); size != len(m.args) {
		t.Fatalf("the arguments take %d bytes, want %d", size, len(m.args))
	}
	if m.run(k); out()[0] != 1233 {
		t.Errorf("got %d", out()[0])
	}
}

func TestPrintf(t *testing.T) {
	k := compile(t, textJob(`func K(t gpu.Thread, x []uint64) {
	gpu.Printf("%5s|%q %03d%% %#x %t %.2f %v %6.1f\n", "5%d", "a", int8(x[0]), x[0], x[0] > 1, float64(x[0])/3, 1+2i, complex(1, -float64(x[0])))
}`), nil)[0]
	want := fmt.Sprintf("%5s|%q %03d%% %#x %t %.2f %v %6.1f\n", "5%d", "a", 20, 20, true, 20.0/3, 1+2i, 1-20i)
	if _, m := runOn(k, []uint64{20}); m.printed != want {
		t.Errorf("got %q, want %q", m.printed, want)
	}
}

func TestUncheckedKeepsOnlyPanics(t *testing.T) {
	job := textJob(`func K(t gpu.Thread, x []int, p *int) {
	if x[*p]/x[1]<<x[2:][0] > 0 {
		panic("positive")
	}
}`)
	if job.Unchecked = true; count(compile(t, job, nil)[0], ir.Check) != 1 {
		t.Error(compile(t, job, nil)[0])
	}
}

func TestChecksHaveTheUsersLines(t *testing.T) {
	k := compile(t, textJob(`func at(x []uint64, i uint64) uint64 {
	return x[i]
}
func K(t gpu.Thread, x []uint64) {
	x[0] = at(x, x[0]) +
		bits.Rem64(1, 1, x[1])
}`), nil)[0]
	for line, in := range map[int][]uint64{3: {2, 1}, 7: {0, 0}} {
		if _, m := runOn(k, in); m.failedAt != (ir.Pos{File: "k.go", Line: line}) {
			t.Errorf("%q is at %v, want line %d", m.failure, m.failedAt, line)
		}
	}
}

func TestWhatIsKnownIsNotBuilt(t *testing.T) {
	k := compile(t, textJob(`func scale(x float32, mode int) float32 {
	switch mode {
	case 0:
		return gmath.Exp(x)
	case 1:
		return float32(x * x)
	}
	return 0
}
func K(t gpu.Thread, x []float32) {
	for i := range t.Stride(len(x)) {
		x[i] = scale(x[i], 1)
	}
}`), nil)[0]
	for op, want := range map[ir.Op]int{ir.Loop: 1, ir.If: 1, ir.Block: 0, ir.Rounded: 1, ir.FMA: 0} {
		if got := count(k, op); got != want {
			t.Errorf("%d of %v, want %d in\n%v", got, op, want, k)
		}
	}
}

func TestEachCallHasItsOwnSharedMemory(t *testing.T) {
	k := compile(t, textJob(`func tile(t gpu.Thread) *[8]float32 { return gpu.Shared[[8]float32](t) }
func K(t gpu.Thread) { tile(t)[0], tile(t)[0], gpu.DynamicShared[float32](t)[0], gpu.DynamicShared[int8](t)[0] = 1, 2, 3, 4 }`), nil)[0]
	var got []string
	for _, m := range k.Memories {
		got = append(got, fmt.Sprint(m.Space, " ", m.Size))
	}
	if !slices.Equal(got, []string{"shared 32", "shared 32", "dynamic 0"}) {
		t.Errorf("got %v", got)
	}
}

func TestCompilesAtOnceAgree(t *testing.T) {
	functions := []string{"Sin", "Tanh", "Erf", "Cbrt", "Atan", "Log1p"}
	texts := make([][2]string, 4*len(functions))
	var group sync.WaitGroup
	for i := range texts {
		group.Go(func() {
			job := textJob("func K(t gpu.Thread, x []float32) { x[0] = gpu.BlockSum(t, gmath." + functions[i/4] + "(x[1])) }")
			kernels, err := gofront.Compile(t.Context(), job, nil)
			texts[i] = [2]string{fmt.Sprint(kernels), fmt.Sprint(err)}
		})
	}
	group.Wait()
	for i, text := range texts {
		if text[1] != "<nil>" || text != texts[i/4*4] {
			t.Errorf("%s differs, with error %s", functions[i/4], text[1])
		}
	}
}

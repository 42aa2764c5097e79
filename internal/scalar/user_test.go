package scalar_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/scalar"
)

const source = `package user

import (
	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/gpu/gmath"
)

const Terms = 3

var weights = [...]float64{1, 10, 100, 1000}

func Weigh(x float32, i int) float64 {
	var powers [len(weights)]float64
	for n := range Terms {
		powers[n] = gmath.Pow(float64(x), float64(n)) * weights[n]
	}
	return powers[i] + weights[i] // index
}

func Identity[T any](x T) T { return x }

func Mean(x gpu.Float16, y gpu.BFloat16, _ bool) gpu.Float16 { return gpu.ToFloat16((x.Float32() + y.Float32()) / 2) }

func Fails(x int8) int8 { panic("never") } // panic

func Pair(x float32) (float32, float32) { return x, x }
func Sum(x []float32) float32           { return x[0] }
func Loops(x float32) float32           { return Loops(x) }
func Broken(x float32) float32          { return y }
func Threads(x int) int                 { var t gpu.Thread; return x + t.Index() }
`

func compile(t *testing.T, name string, defines ...string) (*scalar.Function, error) {
	return scalar.Compile(t.Context(), &driver.Job{Name: "user.go", Text: source, Defines: defines}, nil, name)
}

func lineOf(text string) int {
	before, _, _ := strings.Cut(source, text)
	return 1 + strings.Count(before, "\n")
}

func TestUsersFunction(t *testing.T) {
	f := must(compile(t, "Weigh"))(t)
	if !slices.Equal(f.Params, []scalar.Type{scalar.Float32, scalar.Int64}) || f.Result != scalar.Float64 || f.Class != scalar.Exact || len(f.Slopes) > 0 {
		t.Fatalf("Weigh is %v %v", f.Params, f.Result)
	}
	if again := must(compile(t, "Weigh"))(t); again.Code != f.Code || again.ID == f.ID {
		t.Error("a second compile must give the same code and another ID")
	}
	twice := func(b *ir.Builder, args []*ir.Instr) *ir.Instr {
		sum := b.Op(ir.Add, ir.F64, calls(t, f)(b, args), calls(t, f)(b, args))
		if memories := b.Kernel().Memories; len(memories) != 3 {
			t.Errorf("two copies have %d memories, want a table and an array each", len(memories))
		}
		return sum
	}
	rows := [][]float64{{2, 0}, {2, 2}, {2, 3}}
	if got := onFloats(t, f.Params, f.Result, twice, rows); !slices.Equal(got, []float64{4, 1000, 2000}) {
		t.Errorf("got %v", got)
	}
	if got := onFloats(t, f.Params, f.Result, calls(t, must(compile(t, "Weigh", "Terms=4"))(t)), rows); got[2] != 9000 {
		t.Errorf("with a define, got %v", got)
	}
	if _, err := scalar.Emit(ir.NewBuilder(new(ir.Kernel)), f.Code); err == nil {
		t.Error("it takes no arguments")
	}
}

func TestUsersTypes(t *testing.T) {
	for of := scalar.Bool; of <= scalar.Float64; of++ {
		name := "Identity[" + strings.NewReplacer("bfloat16", "gpu.BFloat16", "float16", "gpu.Float16").Replace(of.String()) + "]"
		f, value := must(compile(t, name))(t), int64(1)
		if of.IsFloat() {
			value = ir.FloatBits(of.Computed(), -1.5)
		}
		if got := must(try(t, f.Params, calls(t, f), [][]int64{{value}}))(t); f.Params[0] != of || f.Result != of || got[0] != value {
			t.Errorf("%s takes %v %#x to %v %#x", name, f.Params, value, f.Result, got)
		}
	}
	f := must(compile(t, "Mean"))(t)
	// The arguments are rounded to their types first.
	if got := onFloats(t, f.Params, f.Result, calls(t, f), [][]float64{{math.Pi, math.E, 0}}); got[0] != (3.140625+2.71875)/2 {
		t.Errorf("the mean is %v", got)
	}
}

func TestUsersChecks(t *testing.T) {
	for _, c := range []struct {
		name, line, message string
		row                 []int64
	}{
		{"Weigh", "// index", "index out of range [4] with length 4", []int64{0, 4}},
		{"Fails", "// panic", "never", []int64{0}},
	} {
		f := must(compile(t, c.name))(t)
		_, err := try(t, f.Params, calls(t, f), [][]int64{c.row})
		if e, ok := errors.AsType[*kiln.CheckError](err); !ok || e.File != "user.go" || e.Line != lineOf(c.line) || !strings.Contains(e.Message, c.message) {
			t.Errorf("%s gives %v", c.name, err)
		}
	}
}

func TestUsersErrors(t *testing.T) {
	for _, c := range []struct{ name, line, message string }{
		{"Absent", "", "there is no function Absent"},
		{"Terms", "", "there is no function Terms"},
		{"Identity", "func Identity", "Identity is generic"},
		{"Identity[", "func Identity", "instance Identity["},
		{"Identity[float]", "func Identity", "undefined: float"},
		{"Identity[complex64]", "func Identity", "complex64 is not the type of an element"},
		{"Identity[gpu.Float8E5M2]", "func Identity", "is not the type of an element"},
		{"Identity(1)", "", "there is no function"},
		{"Weigh[float32]", "func Weigh", "instance Weigh[float32]"},
		{"Pair", "func Pair", "does not take one or more numbers and return one"},
		{"Sum", "func Sum", "[]float32 is not the type of an element"},
		{"Loops", "func Loops", "recursive"},
		{"Broken", "func Broken", "undefined: y"},
		{"Threads", "func Threads", "cannot use threads"},
	} {
		_, err := compile(t, c.name)
		e, ok := errors.AsType[*driver.CompileError](err)
		if !ok || e.File != "user.go" || c.line != "" && e.Line != lineOf(c.line) || !strings.Contains(e.Message, c.message) {
			t.Errorf("%s gives %v, want %q", c.name, err, c.message)
		}
	}
}

package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/kiln/kiln/array"
)

// expression takes two arrays of one shape, and a vector as long as their last axis.
type expression func(x, y, b *array.Array, axis int) *array.Array

// The expressions that the tables are named for. peers/array_work.py has the peers' forms.
const (
	gelu       = "GELU"
	softmax    = "softmax"
	layerNorm  = "layer norm"
	distance   = "squared distance"
	products   = "sum of x*y"
	matMul     = "matmul"
	scatterAdd = "scatter-add"
)

var expressions = map[string]struct {
	// reads names the operands that it needs.
	reads string
	build expression
}{
	gelu: {"xyb", func(x, y, b *array.Array, _ int) *array.Array {
		h := x.Add(b)
		return h.Mul(0.5).Mul(h.Add(h.Mul(0.044715).Mul(h).Mul(h)).Mul(0.7978845608).Tanh().Add(1)).Add(y)
	}},
	softmax: {"x", func(x, _, _ *array.Array, axis int) *array.Array {
		e := x.Sub(x.Max(axis).Keep()).Exp()
		return e.Div(e.Sum(axis).Keep())
	}},
	layerNorm: {"xb", func(x, _, b *array.Array, axis int) *array.Array {
		d := x.Sub(x.Mean(axis).Keep())
		return d.Div(d.Mul(d).Mean(axis).Keep().Add(1e-5).Sqrt()).Mul(b).Add(b)
	}},
	distance: {"xy", func(x, y, _ *array.Array, _ int) *array.Array {
		d := x.Sub(y)
		return d.Mul(d).Sum()
	}},
	products: {"xy", func(x, y, _ *array.Array, axis int) *array.Array { return x.Mul(y).Sum(axis) }},
	matMul:   {"xy", func(x, y, _ *array.Array, _ int) *array.Array { return x.MatMul(y) }},
	scatterAdd: {"xy", func(x, y, _ *array.Array, _ int) *array.Array {
		return x.ScatterAdd(0, y.Abs().Mul(500).Cast(array.Int64), x)
	}},
	"sort":     {"x", func(x, _, _ *array.Array, axis int) *array.Array { return x.Sort(axis) }},
	"argsort":  {"x", func(x, _, _ *array.Array, axis int) *array.Array { return x.ArgSort(axis) }},
	"top 10":   {"x", top(10)},
	"top 100":  {"x", top(100)},
	"x+y":      {"xy", func(x, y, _ *array.Array, _ int) *array.Array { return x.Add(y) }},
	"max":      {"x", func(x, _, _ *array.Array, axis int) *array.Array { return x.Max(axis) }},
	"argmax":   {"x", func(x, _, _ *array.Array, axis int) *array.Array { return x.ArgMax(axis) }},
	"cumsum":   {"x", func(x, _, _ *array.Array, axis int) *array.Array { return x.CumSum(axis) }},
	"variance": {"x", func(x, _, _ *array.Array, axis int) *array.Array { return x.Var(axis) }},
}

// top finds the indices too.
func top(k int) expression {
	return func(x, _, _ *array.Array, axis int) *array.Array {
		values, _ := x.TopK(k, axis)
		return values
	}
}

// novel puts x and y through functions that differ with the serial number.
func novel(f expression, serial int) expression {
	unary := []func(*array.Array) *array.Array{(*array.Array).Tanh, (*array.Array).Sin, (*array.Array).Cos, (*array.Array).Abs, (*array.Array).Square}
	return func(x, y, b *array.Array, axis int) *array.Array {
		return f(unary[serial/len(unary)%len(unary)](x).Mul(unary[serial%len(unary)](y)), y, b, axis)
	}
}

// view is how an operand is cut from the matrix that stores it.
type view string

const (
	transposed view = "transposed"
	sliced     view = "sliced"
	stepped    view = "stepped"
)

func (v view) of(x *array.Array) *array.Array {
	switch v {
	case transposed:
		return x.Transpose()
	case sliced:
		return x.Slice(0, 1, -1).Slice(1, 1, -1)
	case stepped:
		return x.Step(1, 2)
	}
	return x
}

// stored returns the shape whose view has a given one.
func (v view) stored(shape []int) []int {
	switch v {
	case transposed:
		return []int{shape[1], shape[0]}
	case sliced:
		return []int{shape[0] + 2, shape[1] + 2}
	case stepped:
		return []int{shape[0], 2 * shape[1]}
	}
	return shape
}

// class decides a row's targets.
type class int

const (
	large class = iota
	small
	narrow
	longRows
	untuned
	fresh
	operator
)

func (c class) String() string {
	return [...]string{"large", "small", "narrow", "long", "odd", "new", "operator"}[c]
}

// arrayRow is one expression on inputs of one shape, type and layout.
type arrayRow struct {
	class      class
	expression string
	shape      []int
	axis       int
	t          array.Type
	// views are those of x and y.
	views [2]view
	// gradients is 1 for that of x, and 2 for those of x and b, with y as the cotangent.
	gradients int
}

func (r arrayRow) name() string {
	parts := []string{r.expression, strings.ReplaceAll(strings.Trim(fmt.Sprint(r.shape), "[]"), " ", "×")}
	if !slices.Contains([]string{gelu, distance, "x+y", matMul, scatterAdd}, r.expression) {
		parts = append(parts, fmt.Sprint("axis ", r.axis))
	}
	if r.t != array.Float32 {
		parts = append(parts, r.t.String())
	}
	for i, v := range r.views {
		if v != "" {
			parts = append(parts, fmt.Sprintf("%c %s", "xy"[i], v))
		}
	}
	if r.gradients > 0 {
		parts[0] = "gradient of " + parts[0]
	}
	if r.class == operator {
		return strings.Join(parts, ", ")
	}
	return r.class.String() + ": " + strings.Join(parts, ", ")
}

// stored returns the shapes of x, y and b in memory.
func (r arrayRow) stored() [3][]int {
	x, y, last := r.shape, r.shape, len(r.shape)-1
	switch r.expression {
	case matMul: // The shape ends in M, K and N.
		x, y = r.shape[:last], slices.Concat(r.shape[:last-2], r.shape[last-1:])
	case scatterAdd:
		y = r.shape[:1]
	}
	return [3][]int{r.views[0].stored(x), r.views[1].stored(y), r.shape[last:]}
}

// fewestBytes is what must be read, if each operand is read once. A stepped view's gaps come with it.
func (r arrayRow) fewestBytes() (bytes int) {
	for i, shape := range r.stored() {
		if strings.Contains(expressions[r.expression].reads, "xyb"[i:i+1]) || i == 1 && r.gradients > 0 {
			bytes += elements(shape) * r.t.Size()
		}
	}
	return bytes
}

func elements(shape []int) int {
	n := 1
	for _, size := range shape {
		n *= size
	}
	return n
}

func expressionRows(gpu bool, seed uint64) []arrayRow {
	if seed == 0 {
		return tunedRows(gpu)
	}
	return oddRows(gpu, seed)
}

// tunedRows have the fixed sizes. On the CPU it has a quarter of the elements, and only large arrays.
func tunedRows(gpu bool) (rows []arrayRow) {
	add := func(c class, shape []int, names ...string) {
		for _, name := range names {
			row := arrayRow{class: c, expression: name, shape: shape, axis: 1, t: array.Float32}
			if name == products {
				row.axis = 0
			}
			rows = append(rows, row)
		}
	}
	five, share := []string{gelu, softmax, layerNorm, distance, products}, 4
	if gpu {
		add(small, []int{64, 1024}, five...)
		share = 1
	}
	add(large, []int{16384 / share, 4096}, five...)
	add(narrow, []int{2_097_152 / share, 33}, five...)
	add(longRows, []int{64, 1_048_576 / share}, five...)
	if gpu {
		add(fresh, []int{64, 1024}, gelu, softmax)
	}
	return rows
}

// oddRows have other shapes, types and views, at drawn sizes. On the CPU the longest axis of the large ones is a quarter as long.
func oddRows(gpu bool, seed uint64) []arrayRow {
	const f16, f32, f64 = array.Float16, array.Float32, array.Float64
	var plain [2]view
	rows := []arrayRow{
		{untuned, gelu, []int{12_347, 4099}, 1, f32, plain, 0},
		{untuned, softmax, []int{12_347, 4099}, 1, f32, plain, 0},
		{untuned, products, []int{12_347, 4099}, 0, f32, plain, 0},
		{untuned, softmax, []int{12_347, 4099}, 0, f32, plain, 0},
		{untuned, softmax, []int{1021, 50_257}, 1, f32, plain, 0},
		{untuned, "argmax", []int{1021, 50_257}, 1, f32, plain, 0},
		{untuned, layerNorm, []int{200_003, 257}, 1, f32, plain, 0},
		{untuned, products, []int{10_000_019, 5}, 1, f32, plain, 0},
		{untuned, "variance", []int{7, 7_000_003}, 1, f32, plain, 0},
		{untuned, softmax, []int{1500, 1001}, 1, f32, plain, 0},
		{untuned, "x+y", []int{8000, 6000}, 1, f32, [2]view{transposed}, 0},
		{untuned, softmax, []int{8000, 6000}, 1, f32, [2]view{transposed}, 0},
		{untuned, gelu, []int{8000, 6000}, 1, f32, [2]view{sliced, sliced}, 0},
		{untuned, layerNorm, []int{8000, 6000}, 1, f32, [2]view{sliced}, 0},
		{untuned, distance, []int{8000, 3000}, 1, f32, [2]view{stepped, stepped}, 0},
		{untuned, products, []int{300, 500, 333}, 1, f32, plain, 0},
		{untuned, softmax, []int{300, 500, 333}, 1, f32, plain, 0},
		{untuned, "max", []int{50_000, 100, 10}, 1, f32, plain, 0},
		{untuned, gelu, []int{20_000, 5120}, 1, f16, plain, 0},
		{untuned, softmax, []int{20_000, 5120}, 1, f16, plain, 0},
		{untuned, layerNorm, []int{130_000, 768}, 1, f16, plain, 0},
		{untuned, gelu, []int{10_000, 3000}, 1, f64, plain, 0},
		{untuned, softmax, []int{10_000, 3000}, 1, f64, plain, 0},
		{untuned, products, []int{10_000, 3000}, 0, f64, plain, 0},
		{untuned, gelu, []int{24_000, 2048}, 1, f32, plain, 2},
		{untuned, softmax, []int{24_000, 2048}, 1, f32, plain, 1},
		{untuned, layerNorm, []int{24_000, 2048}, 1, f32, plain, 2},
		{untuned, "cumsum", []int{12_347, 4099}, 1, f32, plain, 0},
		{untuned, "cumsum", []int{12_347, 4099}, 0, f32, plain, 0},
		{untuned, "cumsum", []int{50, 1_000_003}, 1, f32, plain, 0},
		{small, gelu, []int{50, 700}, 1, f32, plain, 0},
		{small, softmax, []int{50, 700}, 1, f32, plain, 0},
		{small, layerNorm, []int{300, 70}, 1, f32, plain, 0},
		{small, distance, []int{3, 1000}, 1, f32, plain, 0},
		{small, products, []int{20, 30}, 0, f32, plain, 0},
	}
	random := rand.New(rand.NewPCG(seed, 0))
	for _, row := range rows {
		if resize(row.shape, random); !gpu && row.class != small {
			row.shape[slices.Index(row.shape, slices.Max(row.shape))] /= 4
		}
	}
	return rows
}

// resize makes each size from two thirds to half as large again. A multiple of 128 stays one, as the layers of a model do.
func resize(shape []int, random *rand.Rand) {
	for axis, size := range shape {
		grain := 1
		if size%128 == 0 {
			grain = 128
		}
		shape[axis] = near(random, size, grain)
	}
}

// operatorRows are those of products, sorting and scatter-add. With a seed they have other shapes, at drawn sizes.
func operatorRows(gpu bool, seed uint64) (rows []arrayRow) {
	const f16, f32, f64 = array.Float16, array.Float32, array.Float64
	add := func(name string, t array.Type, views [2]view, shapes ...[]int) {
		for _, shape := range shapes {
			rows = append(rows, arrayRow{class: operator, expression: name, shape: shape, axis: len(shape) - 1, t: t, views: views})
		}
	}
	plain, left, right := [2]view{}, [2]view{transposed}, [2]view{"", transposed}
	switch {
	case !gpu:
		add(matMul, f32, plain, []int{1024, 1024, 1024}, []int{256, 784, 256})
		add(matMul, f32, right, []int{1, 128, 250_000}, []int{64, 128, 250_000})
		add("top 100", f32, plain, []int{16, 1_000_000})
		add("argsort", f32, plain, []int{1, 1_000_000})
		add(scatterAdd, f32, plain, []int{100_000, 64})
	case seed == 0:
		add(matMul, f32, right, []int{1, 128, 1_000_000}, []int{16, 128, 1_000_000}, []int{256, 128, 1_000_000})
		add(matMul, f32, plain, []int{256, 784, 256}, []int{256, 256, 10}, []int{4096, 4096, 4096})
		add(matMul, f32, left, []int{784, 256, 256})
		add(matMul, f16, plain, []int{4096, 4096, 4096})
		add("top 10", f32, plain, []int{1, 1_000_000})
		add("top 100", f32, plain, []int{1, 1_000_000}, []int{100, 1_000_000})
		add("argsort", f32, plain, []int{1, 1_000_000}, []int{10_000, 1024})
		add("sort", f32, plain, []int{1, 30_000_000})
		add(scatterAdd, f32, plain, []int{100_000, 256})
	default:
		add(matMul, f32, right, []int{37, 96, 1_200_007}, []int{700_001, 200, 5}, []int{301, 160, 500_009})
		add(matMul, f32, plain, []int{333, 1001, 517}, []int{1531, 2049, 1777}, []int{300, 77, 65, 91}, []int{100_003, 7, 5, 6})
		add(matMul, f32, left, []int{45, 900_001, 70})
		add(matMul, f64, plain, []int{1201, 900, 1003})
		add("top 10", f32, plain, []int{20_011, 1000})
		add("top 100", f32, plain, []int{13, 3_000_017})
		add("top 100", f16, plain, []int{1021, 50_257})
		add("argsort", f64, plain, []int{77, 50_257})
		add("sort", f32, plain, []int{300_007, 37})
		add(scatterAdd, f32, plain, []int{3_000_017, 3})
	}
	if seed == 0 {
		return rows
	}
	add(matMul, f32, plain, []int{40, 90, 50})
	add("top 10", f32, plain, []int{5, 2000})
	add("argsort", f32, plain, []int{1, 3000})
	add(scatterAdd, f32, plain, []int{2000, 5})
	random := rand.New(rand.NewPCG(seed, 1))
	for _, row := range rows {
		resize(row.shape, random)
	}
	return rows
}

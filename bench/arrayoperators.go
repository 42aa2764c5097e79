package main

import (
	"math/rand/v2"

	"github.com/kiln/kiln/array"
)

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

package gpu_test

import (
	"fmt"
	"log"

	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/gpu/gputest"
)

// Dot adds the dot product of x and y to out[0].
func Dot(t gpu.Thread, x, y, out []float32) {
	var sum float32
	for i := range t.Stride(len(x)) {
		sum += x[i] * y[i]
	}
	if sum = gpu.BlockSum(t, sum); t.Rank() == 0 {
		gpu.AtomicAdd(&out[0], sum)
	}
}

func Example() {
	x, y, out := []float32{1, 2, 3}, []float32{4, 5, 6}, []float32{0}
	if err := gputest.Run(gputest.For(len(x)), func(t gpu.Thread) { Dot(t, x, y, out) }); err != nil {
		log.Fatal(err)
	}
	fmt.Println(out[0])
	// Output: 32
}

// A scan tells each thread where its element goes, so that a filter keeps the order.
func ExampleBlockExclusiveSum() {
	in, out := []int32{3, -1, 4, -1, -5, 9}, make([]int32, 6)
	err := gputest.Run(gputest.Grid(1).Block(64), func(t gpu.Thread) {
		i, kept := t.Index(), 0
		if i < len(in) && in[i] > 0 {
			kept = 1
		}
		if place, _ := gpu.BlockExclusiveSum(t, kept); kept == 1 {
			out[place] = in[i]
		}
	})
	fmt.Println(out, err)
	// Output: [3 4 9 0 0 0] <nil>
}

func ExampleWarpReduce() {
	err := gputest.Run(gputest.Grid(1).Block(5), func(t gpu.Thread) {
		product := gpu.WarpReduce(t, t.Lane()+1, func(x, y int) int { return x * y })
		if t.Lane() == 0 {
			gpu.Printf("%d! is %d\n", t.BlockThreads(), product)
		}
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: 5! is 120
}

func ExampleShared() {
	x := []int32{1, 2, 3, 4}
	err := gputest.Run(gputest.Grid(1).Block(4), func(t gpu.Thread) {
		tile := gpu.Shared[[4]int32](t)
		tile[t.Rank()] = x[t.Index()]
		t.Barrier()
		x[t.Index()] = tile[3-t.Rank()]
	})
	fmt.Println(x, err)
	// Output: [4 3 2 1] <nil>
}

func ExampleDot4() {
	x, y := gpu.Reinterpret[int32]([]int8{1, -2, 3, -4}), gpu.Reinterpret[int32]([]int8{10, 10, 10, 10})
	fmt.Println(gpu.Dot4(x[0], y[0], 100))
	// Output: 80
}

func ExampleNewRand() {
	const points = 100_000
	var inside int32
	err := gputest.Run(gputest.Grid(4).Block(64), func(t gpu.Thread) {
		for i := range t.Stride(points) {
			r := gpu.NewRand(42, i)
			if x, y := r.Float32(), r.Float32(); x*x+y*y < 1 {
				gpu.AtomicAdd(&inside, 1)
			}
		}
	})
	fmt.Printf("%.1f %v\n", 4*float64(inside)/points, err)
	// Output: 3.1 <nil>
}

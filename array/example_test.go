package array_test

import (
	"context"
	"fmt"
	"log"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
)

func exampleDevice() *kiln.Device {
	dev, err := openShared()
	if err != nil {
		log.Fatal(err)
	}
	return dev
}

func Example() {
	dev := exampleDevice() // kiln.Open() gives the best there is.
	a := array.From(dev, []float32{1, 2, 3, 5, 5, 5}, 2, 3)
	e := a.Sub(a.Max(1).Keep()).Exp()
	p, err := array.Values[float32](e.Div(e.Sum(1).Keep()))
	fmt.Printf("%.2f %v\n", p, err)
	// Output: [0.09 0.24 0.67 0.33 0.33 0.33] <nil>
}

func ExampleGradient() {
	dev := exampleDevice()
	x := array.From(dev, []float32{1, 2, 3})
	w, b := array.Full(dev, array.Float32, 2), array.Zeros(dev, array.Float32)
	value, grads := array.Gradient(func(w, b *array.Array) *array.Array {
		return x.Mul(w).Add(b).Square().Sum()
	}, w, b)
	fmt.Println(array.Item[float32](value))
	fmt.Println(array.Item[float32](grads[0]))
	fmt.Println(array.Item[float32](grads[1]))
	// Output:
	// 56 <nil>
	// 56 <nil>
	// 24 <nil>
}

func ExampleArray_Set() {
	a := array.Zeros(exampleDevice(), array.Int32, 2, 3)
	before := a.Add(1)
	if err := a.Index(0, 1).Set(7); err != nil {
		log.Fatal(err)
	}
	fmt.Println(array.Values[int32](a))
	fmt.Println(array.Values[int32](before))
	// Output:
	// [0 0 0 7 7 7] <nil>
	// [1 1 1 1 1 1] <nil>
}

func ExampleScope() {
	scope := array.NewScope(exampleDevice())
	total := array.Arange(scope, 1, 101, 1).Sum().Retain()
	scope.Close()
	defer total.Close()
	fmt.Println(array.Item[int](total))
	// Output: 5050 <nil>
}

func ExampleCompile() {
	dev := exampleDevice()
	source := kiln.Text("leap.go", `package calendar
		func IsLeap(year int) bool { return year%4 == 0 && (year%100 != 0 || year%400 == 0) }`)
	isLeap, err := array.Compile(context.Background(), dev, source, "IsLeap")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(array.Item[int](array.Arange(dev, 2000, 2400, 1).Map(isLeap).Sum()))
	// Output: 97 <nil>
}

func ExampleArray_TopK() {
	dev := exampleDevice()
	vectors := array.From(dev, []float32{1, 0, 0, 1, 3, 4, -1, 0}, 4, 2)
	scores, nearest := vectors.MatMul(array.From(dev, []float32{1, 1})).TopK(2, 0)
	fmt.Println(array.Values[float32](scores))
	fmt.Println(array.Values[int](nearest))
	// Output:
	// [7 1] <nil>
	// [2 0] <nil>
}

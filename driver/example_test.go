package driver_test

import (
	"fmt"
	"log"

	"github.com/kiln/kiln/driver"
)

// A compiler describes each kernel, and Kiln lays out the arguments of a launch from that.
func ExampleKernel_Layout() {
	float := &driver.Type{Kind: driver.Float, Name: "float", Size: 4, Align: 4}
	pointer := &driver.Type{Kind: driver.Address, Name: "float*", Size: 8, Align: 8, Elem: float}
	image := &driver.Image{Kernels: []driver.Kernel{{
		Symbol: "_ZN4blas5scaleEfPf", Name: "blas::scale",
		Params: []driver.Param{{Name: "a", Type: float}, {Name: "x", Type: pointer}},
	}}}
	scale, err := image.Kernel("scale")
	if err != nil {
		log.Fatal(err)
	}
	offsets, size := scale.Layout()
	fmt.Println(scale, offsets, size)
	// Output: blas::scale(float a, float* x) [0 8] 16
}

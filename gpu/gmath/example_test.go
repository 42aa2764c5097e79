package gmath_test

import (
	"fmt"

	"github.com/kiln/kiln/gpu/gmath"
)

func Example() {
	x := float32(-100)
	fmt.Printf("%.3g %.3g\n", gmath.Sigmoid(x), gmath.LogSigmoid(x))
	fmt.Println(gmath.Mod(-7.0, 3), gmath.Fmod(-7.0, 3), gmath.FloorDivideInt(-7, 3))
	// Output:
	// 3.78e-44 -100
	// 2 -1 -3
}

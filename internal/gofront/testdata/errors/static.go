package k

import "github.com/kiln/kiln/gpu"

func inc(x int) int { return x + 1 }
func dec(x int) int { return x - 1 }

func choose(up bool) func(int) int {
	if up {
		return inc
	}
	return dec // ERROR not known at compile time
}

func search(x []int) func() int {
	for _, v := range x {
		if v > 0 {
			return func() int { return v }
		}
	}
	panic("none")
}

func Functions(t gpu.Thread, x []int) {
	f := inc
	if x[0] > 0 {
		f = dec // ERROR not known at compile time
	}
	for range 2 {
		x[0] = f(1)
		f = func(int) int { return 0 } // ERROR not known at compile time
	}
	x[1] = choose(true)(1)
	x[2] = choose(x[0] > 0)(1)
	x[3] = search(x)()                   // ERROR not known at compile time
	x[4] = []func(int) int{inc}[x[0]](1) // ERROR cannot be in memory
	g := inc                             // ERROR cannot be in memory
	_ = &g
	var none func()
	none() // ERROR nil function
}

func Strings(t gpu.Thread, x []byte) {
	name := "a"
	if x[0] > 0 {
		name = "b" // ERROR not known at compile time
	}
	_ = string(x)    // ERROR cannot convert to or from a string
	_ = []byte(name) // ERROR cannot convert to or from a string
	_ = name[1:]     // ERROR cannot slice a string
	for range name { // ERROR cannot range over a string
	}
}

func Closure(t gpu.Thread, x []int) {
	var fib func(int) int
	fib = func(n int) int {
		if n < 2 {
			return n
		}
		return fib(n-1) + fib(n-2) // ERROR calls nest more than 200 deep
	}
	x[0] = fib(x[0])
}

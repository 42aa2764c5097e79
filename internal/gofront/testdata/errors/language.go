package k

import (
	"fmt"
	"math"
	"sync"

	"github.com/kiln/kiln/gpu"
)

type shape interface{ area() float32 }

type set map[int]bool // ERROR no maps

type guarded struct {
	lock sync.Mutex // ERROR cannot use package "sync"
	n    int
}

func external(x int) int // ERROR external has no body

func work() {}

func factorial(n int) int {
	if n < 2 {
		return 1
	}
	return n * factorial(n-1) // ERROR factorial is recursive
}

func even(n int) bool { return n == 0 || odd(n-1) }
func odd(n int) bool {
	return n != 0 && even(n-1) // ERROR even is recursive
}

func Everything(t gpu.Thread, x []int, h []gpu.Float16) {
	counts := map[int]int{} // ERROR no maps
	counts[1]++
	x[0] = counts[1]
	done := make(chan bool) // ERROR no channels
	done <- true
	for range done {
		go work() // ERROR no go statement
	}
	defer work() // ERROR no defer
	var s shape  // ERROR no interface values
	x[1] = int(s.area())
	var err error // ERROR no interface values
	if err != nil {
		x[2] = factorial(x[0])
	}
	var seen set
	if seen[1] || even(x[0]) {
		x = append(x, 1) // ERROR append allocates
	}
	_ = make([]int, 4) // ERROR make allocates
	_ = new(int)       // ERROR new allocates
	_ = *new(int)
	println(1)     // ERROR no built-in println
	recover()      // ERROR cannot recover
	fmt.Println(x) // ERROR cannot use package "fmt"
	var g guarded
	x[3] = g.n + external(1)
	x[4] = int(math.Nothing(1)) // ERROR package math has no Nothing
	_ = h[0].String()           // ERROR String is for the host only
	switch any(x).(type) {      // ERROR no interface values
	}
	x[5] = "five" // ERROR cannot use "five"
	unused := 1   // ERROR declared and not used
}

func Again(t gpu.Thread, x []int) {
	if even(x[1]) {
		panic(x[0]) // ERROR panic takes a constant string
	}
}

// No kernel reaches these.

func (g *guarded) area() float32 { return float32(len(fmt.Sprint(g))) }

func x() { go fmt.Println(nowhere) }

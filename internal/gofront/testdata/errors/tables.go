package k

import "github.com/kiln/kiln/gpu"

var (
	counter int // ERROR counter is declared without a value
	squares = [3]int{0, 1, 4}
	late    [4]int // ERROR late is declared without a value
	tuned   = []int{1, 2}
	nested  = [][]int{{1}, {2}}  // ERROR nested is not constant data
	built   = build()            // ERROR built is not constant data
	hidden  = [2]int{squares[1]} // Host code has a variable of its own by this name.
)

func build() (all [4]int) {
	for i := range all {
		all[i] = i
	}
	return all
}

func init() {
	tuned[0] = 3 // ERROR this changes tuned
}

func host() {
	hidden := 0
	hidden++
}

func Tables(t gpu.Thread, x []int) {
	counter++ // ERROR counter is a package-level variable
	p := &squares[x[0]]
	*p = 1 // ERROR package-level variable
	x[4] = hidden[0]
	x[0] = late[0]
	x[1] = tuned[0]
	x[2] = nested[0][0]
	x[3] = built[1]
}

package k

import "github.com/kiln/kiln/gpu"

type linked struct{ next *linked }

func Parameters(
	t gpu.Thread,
	name string, // ERROR a launch cannot pass string
	f func(), // ERROR a launch cannot pass func
	rows [][]float32, // ERROR threads cannot share it
	list *linked, // ERROR threads cannot share it
	nothing []struct{}, // ERROR a launch cannot pass \[\]struct
	other gpu.Thread, // ERROR a launch cannot pass gpu.Thread
	x []int,
) {
	x[0] = len(name) + len(rows)
	f()
}

func Prints(t gpu.Thread, x []int, h gpu.Float16) {
	gpu.Printf("%d %d", 1)  // ERROR has no value for %d
	gpu.Printf("%d", 1, 2)  // ERROR more values than verbs
	gpu.Printf("%d", 1.5)   // ERROR cannot print float64 with %d
	gpu.Printf("%s", x[0])  // ERROR cannot print int with %s
	gpu.Printf("%*d", 1, 2) // ERROR cannot print int with %\*
	gpu.Printf("100%", 1)   // ERROR cannot print int with %$
	gpu.Printf("%v", x)     // ERROR cannot print \[\]int
	gpu.Printf("%v", h)     // ERROR cannot print gpu.Float16
	gpu.Printf("%v", nil)   // ERROR cannot print untyped nil
	_ = gpu.Printf          // ERROR can only be called

	gpu.Printf("%v%v%v%v%v%v%v%v", 1i, 1i, 1i, 1i, 1i, 1i, 1i, 1) // ERROR at most 14 numbers
}

//kiln:block 64, 32 // ERROR whose product is at most 1024
func Wide(t gpu.Thread) {}

//kiln:block Tile // ERROR //kiln:block: undefined: Tile
func Unknown(t gpu.Thread) {}

//kiln:block 1.5 // ERROR sizes of at least 1
func Fraction(t gpu.Thread) {}

//kiln:block 1, 2, 3, 4 // ERROR one to three sizes
func Four(t gpu.Thread) {}

//kiln:blocks 4 // ERROR unexpected directive //kiln:blocks
func Misspelt(t gpu.Thread) {}

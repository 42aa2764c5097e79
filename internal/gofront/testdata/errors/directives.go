package k

import "github.com/kiln/kiln/gpu"

// kiln:block 64 // ERROR would have no effect
func Spaced(t gpu.Thread) {}

//kiln:block 64 // ERROR would have no effect

func Apart(t gpu.Thread) {
	//kiln:block 64 // ERROR would have no effect
}

//kiln:block 64 // ERROR would have no effect
func helper(t gpu.Thread) {}

// Fine may speak of kiln:block in its comment.
//
//kiln:block 64
func Fine(t gpu.Thread) {}

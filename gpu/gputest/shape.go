package gputest

import (
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/kiln/kiln/gpu"
)

// The limits of a launch, which are at least those of a GPU.
const (
	maxThreads = 1024
	maxLanes   = 64
	maxShared  = 16 << 20
)

// Shape is a launch's threads and shared memory, as kiln.Shape is. Start one with [For] or [Grid].
type Shape struct {
	// size counts threads for For, and blocks for Grid.
	size, block   extent
	inThreads     bool
	shared, lanes int
}

// extent is a size along three axes. The zero extent is one that was not given.
type extent struct {
	n    [3]int
	axes int
}

func extentOf(x int, more []int) extent {
	e := extent{[3]int{x, 1, 1}, 1 + len(more)}
	copy(e.n[1:], more)
	return e
}

// each yields every place, along x first.
func (e extent) each(yield func([3]int) bool) {
	if e.n[0] == 0 || e.n[1] == 0 {
		return
	}
	for z := range e.n[2] {
		for y := range e.n[1] {
			for x := range e.n[0] {
				if !yield([3]int{x, y, z}) {
					return
				}
			}
		}
	}
}

func dim(n [3]int) gpu.Dim { return gpu.Dim{X: n[0], Y: n[1], Z: n[2]} }

// For asks for a thread for each of x elements, or of x×y or x×y×z, rounded up to whole
// blocks. Unless [Shape.Block] says otherwise, those are 256, 16×16 or 8×8×4 threads.
func For(x int, yz ...int) Shape { return Shape{size: extentOf(x, yz), inThreads: true, lanes: 32} }

// Grid asks for a number of blocks along up to three axes. It needs [Shape.Block].
func Grid(x int, yz ...int) Shape { return Shape{size: extentOf(x, yz), lanes: 32} }

// Block sets the threads of a block, up to 1024 in all. A kernel that declares
// its block needs it here too, since the Go compiler drops comments.
func (s Shape) Block(x int, yz ...int) Shape {
	s.block = extentOf(x, yz)
	return s
}

// Shared sets the dynamic shared memory of a block, in bytes.
func (s Shape) Shared(bytes int) Shape {
	s.shared = bytes
	return s
}

// WarpSize sets the lanes of a warp, which are otherwise 32, to a power of two up to 64.
func (s Shape) WarpSize(lanes int) Shape {
	s.lanes = lanes
	return s
}

// resolve checks the shape, and makes its size count blocks.
func (s *Shape) resolve() error {
	switch {
	case s.size.axes == 0:
		return errors.New("the shape must come from For or Grid")
	case s.size.axes > 3 || s.block.axes > 3:
		return errors.New("there are at most three axes")
	case s.shared < 0 || s.shared > maxShared:
		return fmt.Errorf("a block has 0 to %d bytes of shared memory, not %d", maxShared, s.shared)
	case s.lanes > maxLanes || s.lanes < 1 || bits.OnesCount(uint(s.lanes)) != 1:
		return fmt.Errorf("a warp's size is a power of two up to %d, not %d", maxLanes, s.lanes)
	case s.block.axes == 0 && !s.inThreads:
		return errors.New("a Grid needs a Block")
	case s.block.axes == 0:
		s.block.n = [...][3]int{{256, 1, 1}, {16, 16, 1}, {8, 8, 4}}[s.size.axes-1]
	}
	if x, y, z := s.block.n[0], s.block.n[1], s.block.n[2]; min(x, y, z) < 1 || max(x, y, z) > maxThreads || x*y*z > maxThreads {
		return fmt.Errorf("a block has 1 to %d threads, not %d×%d×%d", maxThreads, x, y, z)
	}
	for axis, n := range s.size.n {
		if s.inThreads && n > 0 {
			n = (n-1)/s.block.n[axis] + 1
		}
		if n < 0 || n > math.MaxInt32 {
			return fmt.Errorf("a grid has 0 to %d blocks along %c, not %d", math.MaxInt32, 'x'+axis, n)
		}
		s.size.n[axis] = n
	}
	return nil
}

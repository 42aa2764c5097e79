package gpu

import "github.com/kiln/kiln/internal/prim"

// Thread is one of the threads that run a kernel. Threads are grouped in blocks,
// which share memory and barriers, and the blocks form a grid. Only a launch makes a Thread.
type Thread prim.Thread

// Dim is a place or a size along three axes.
type Dim struct{ X, Y, Z int }

// Index is the thread's place in the whole grid along x.
func (t Thread) Index() int {
	p := prim.Thread(t)
	return int(prim.BlockIndex(p, 0))*int(prim.BlockSize(p, 0)) + int(prim.ThreadIndex(p, 0))
}

// IndexY is the thread's place in the whole grid along y.
func (t Thread) IndexY() int {
	p := prim.Thread(t)
	return int(prim.BlockIndex(p, 1))*int(prim.BlockSize(p, 1)) + int(prim.ThreadIndex(p, 1))
}

// IndexZ is the thread's place in the whole grid along z.
func (t Thread) IndexZ() int {
	p := prim.Thread(t)
	return int(prim.BlockIndex(p, 2))*int(prim.BlockSize(p, 2)) + int(prim.ThreadIndex(p, 2))
}

// Stride shares the numbers from 0 to n-1 among the grid's threads along x, however
// many there are. It yields this thread's: Index, and on in steps of the grid's width.
func (t Thread) Stride(n int) func(yield func(int) bool) {
	return func(yield func(int) bool) {
		step := int(prim.GridSize(prim.Thread(t), 0)) * int(prim.BlockSize(prim.Thread(t), 0))
		for i := t.Index(); i < n; i += step {
			if !yield(i) {
				return
			}
		}
	}
}

// ThreadIdx is the thread's place in its block.
func (t Thread) ThreadIdx() Dim {
	p := prim.Thread(t)
	return Dim{int(prim.ThreadIndex(p, 0)), int(prim.ThreadIndex(p, 1)), int(prim.ThreadIndex(p, 2))}
}

// BlockIdx is the block's place in the grid.
func (t Thread) BlockIdx() Dim {
	p := prim.Thread(t)
	return Dim{int(prim.BlockIndex(p, 0)), int(prim.BlockIndex(p, 1)), int(prim.BlockIndex(p, 2))}
}

// BlockDim is the size of a block, in threads.
func (t Thread) BlockDim() Dim {
	p := prim.Thread(t)
	return Dim{int(prim.BlockSize(p, 0)), int(prim.BlockSize(p, 1)), int(prim.BlockSize(p, 2))}
}

// GridDim is the size of the grid, in blocks.
func (t Thread) GridDim() Dim {
	p := prim.Thread(t)
	return Dim{int(prim.GridSize(p, 0)), int(prim.GridSize(p, 1)), int(prim.GridSize(p, 2))}
}

// Rank numbers the threads of a block of any shape from 0, along x first.
func (t Thread) Rank() int { return int(rank(prim.Thread(t))) }

// BlockThreads counts the threads of a block.
func (t Thread) BlockThreads() int { return int(blockThreads(prim.Thread(t))) }

// WarpSize counts the lanes of a warp, which is a run of threads in the order of
// [Thread.Rank]. It is a power of two, up to 64. A block's last warp may have fewer threads.
func (t Thread) WarpSize() int { return int(prim.WarpSize(prim.Thread(t))) }

// Warp is the place of the thread's warp in its block.
func (t Thread) Warp() int { return int(rank(prim.Thread(t)) / prim.WarpSize(prim.Thread(t))) }

// Lane is the thread's place in its warp.
func (t Thread) Lane() int { return int(prim.Lane(prim.Thread(t))) }

// Barrier waits until every thread of the block has reached this call or has returned.
// What they wrote before it, they all see after it.
func (t Thread) Barrier() { prim.Barrier(prim.Thread(t)) }

// WarpBarrier is [Thread.Barrier] for the threads of one warp.
func (t Thread) WarpBarrier() { prim.WarpBarrier(prim.Thread(t)) }

func rank(p prim.Thread) uint32 {
	return (prim.ThreadIndex(p, 2)*prim.BlockSize(p, 1)+prim.ThreadIndex(p, 1))*prim.BlockSize(p, 0) + prim.ThreadIndex(p, 0)
}

func blockThreads(p prim.Thread) uint32 {
	return prim.BlockSize(p, 0) * prim.BlockSize(p, 1) * prim.BlockSize(p, 2)
}

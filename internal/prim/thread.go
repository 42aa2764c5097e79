package prim

// Host runs a thread of a kernel that the Go compiler built. In a kernel that
// Kiln compiles, a value of this type has no size.
type Host interface {
	// Place returns the thread's index, its block's index and size, and the grid's size, along an axis.
	Place(axis int) (thread, block, blockSize, gridSize uint32)
	// Warp returns the thread's lane, and the lanes of a warp.
	Warp() (lane, size uint32)
	Barrier()
	WarpBarrier()
	Shuffle(x uint64, lane uint32) uint64
	Ballot(vote bool) uint64
	// Shared returns the block's memory for the caller's chain of calls, aligned to 16 bytes.
	Shared(size int) []byte
	DynamicShared() []byte
}

// Thread is what gpu.Thread is defined as.
type Thread struct {
	host Host
}

// NewThread is for the host only.
func NewThread(host Host) Thread { return Thread{host} }

// The next four take a constant axis: 0, 1 or 2.

// ThreadIndex is the thread's index in its block.
func ThreadIndex(t Thread, axis int) uint32 {
	n, _, _, _ := t.host.Place(axis)
	return n
}

// BlockIndex is the block's index in the grid.
func BlockIndex(t Thread, axis int) uint32 {
	_, n, _, _ := t.host.Place(axis)
	return n
}

// BlockSize counts the threads of a block.
func BlockSize(t Thread, axis int) uint32 {
	_, _, n, _ := t.host.Place(axis)
	return n
}

// GridSize counts the blocks.
func GridSize(t Thread, axis int) uint32 {
	_, _, _, n := t.host.Place(axis)
	return n
}

// Lane is the thread's place in its warp. Warps are runs of threads of a block, x first.
func Lane(t Thread) uint32 {
	lane, _ := t.host.Warp()
	return lane
}

// WarpSize is a power of two, up to 64.
func WarpSize(t Thread) uint32 {
	_, size := t.host.Warp()
	return size
}

// Barrier waits for the threads of the block that have not returned.
func Barrier(t Thread) { t.host.Barrier() }

// WarpBarrier waits for the threads of the warp that have not returned, as do Shuffle and Ballot.
func WarpBarrier(t Thread) { t.host.WarpBarrier() }

// Shuffle returns the x of a lane, modulo the warp's size. For a lane that has returned, or does not exist, it is any value.
func Shuffle[T Number](t Thread, x T, lane uint32) T {
	word := new(uint64)
	*Cast[T](word) = x
	*word = t.host.Shuffle(*word, lane)
	return *Cast[T](word)
}

// Ballot has a bit for each lane that votes true.
func Ballot(t Thread, vote bool) uint64 { return t.host.Ballot(vote) }

// Shared returns memory that the block's threads share, with any contents. Each chain of calls that leads here has its own.
func Shared[T any](t Thread) *T {
	if SizeOf[T]() == 0 {
		return new(T)
	}
	return &Reinterpret[T](t.host.Shared(SizeOf[T]()))[0]
}

// DynamicShared returns the shared memory whose size the launch gives, aligned to 16 bytes.
func DynamicShared(t Thread) []byte { return t.host.DynamicShared() }

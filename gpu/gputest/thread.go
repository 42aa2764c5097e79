package gputest

// operation is what a thread waits at.
type operation uint8

const (
	nothing operation = iota
	barrier
	warpBarrier
	shuffle
	ballot
)

func (o operation) String() string {
	return [...]string{"nothing", "a barrier", "a warp barrier", "a shuffle", "a vote, reduction or scan"}[o]
}

// thread is the prim.Host of one place in a block.
type thread struct {
	launch *launch
	worker *worker
	index  [3]int
	lane   uint32

	at operation
	// offer is the thread's value in a shuffle or its bit in a ballot, and from is the lane that it asks for.
	offer, result uint64
	from          uint32
	// where, if not nil, is to be filled in by the thread as it is stopped.
	where *Error
}

func (t *thread) Place(axis int) (thread, block, blockSize, gridSize uint32) {
	l := t.launch
	return uint32(t.index[axis]), uint32(l.blockIndex[axis]), uint32(l.shape.block.n[axis]), uint32(l.shape.size.n[axis])
}

func (t *thread) Warp() (lane, size uint32) { return t.lane, uint32(t.launch.shape.lanes) }

func (t *thread) Barrier() { t.wait(barrier) }

func (t *thread) WarpBarrier() { t.wait(warpBarrier) }

func (t *thread) Shuffle(x uint64, lane uint32) uint64 {
	t.offer, t.from = x, lane&uint32(t.launch.shape.lanes-1)
	t.wait(shuffle)
	return t.result
}

func (t *thread) Ballot(vote bool) uint64 {
	t.offer = 0
	if vote {
		t.offer = 1 << t.lane
	}
	t.wait(ballot)
	return t.result
}

func (t *thread) Shared(size int) []byte { return t.launch.memory.static(size) }

func (t *thread) DynamicShared() []byte { return t.launch.memory.dynamic }

func (t *thread) wait(at operation) {
	t.at = at
	if !t.worker.yield(struct{}{}) {
		if t.where != nil {
			*t.where = *t.errorHere(nil)
		}
		panic(errStopped)
	}
	t.at = nothing
}

// abandon stops a waiting thread, and says where it was.
func (t *thread) abandon() *Error {
	t.where = new(Error)
	t.worker.stop()
	return t.where
}

// exchange gives its result to each thread of a warp that has met at an operation.
func exchange(warp []thread, at operation) {
	var votes uint64
	for i := range warp {
		if warp[i].at == ballot {
			votes |= warp[i].offer
		}
	}
	for i := range warp {
		switch t := &warp[i]; {
		case at != shuffle:
			t.result = votes
		case int(t.from) < len(warp) && warp[t.from].at == shuffle:
			t.result = warp[t.from].offer
		default:
			t.result = ^uint64(0)
		}
	}
}

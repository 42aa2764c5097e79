package gputest

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/internal/prim"
)

// launch schedules the threads of one block at a time.
type launch struct {
	shape      Shape
	kernel     func(gpu.Thread)
	blockIndex [3]int
	threads    []thread
	// unstarted is the end of threads that no worker has taken.
	unstarted     []thread
	workers, idle []*worker
	memory        memory
	failure       *Error
}

// worker is a coroutine that runs threads until one has to wait, so a kernel
// whose threads never meet needs only one. Later blocks use it again.
type worker struct {
	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	stop   func()
}

// errStopped unwinds a waiting thread when the launch ends early.
var errStopped = errors.New("gputest: the launch has ended")

func newLaunch(shape Shape, kernel func(gpu.Thread)) *launch {
	l := &launch{shape: shape, kernel: kernel, memory: newMemory(shape.shared)}
	for index := range shape.block.each {
		l.threads = append(l.threads, thread{launch: l, index: index, lane: uint32(len(l.threads) % shape.lanes)})
	}
	return l
}

func (l *launch) run() {
	defer func() { // A kernel may call runtime.Goexit, as t.Fatal does.
		for _, w := range l.workers {
			w.stop()
		}
	}()
	for l.blockIndex = range l.shape.size.each {
		l.memory.reset()
		l.startThreads()
		for l.failure == nil && l.reachBarrier() {
			l.release(l.threads)
		}
		if l.failure != nil {
			return
		}
	}
}

func (l *launch) startThreads() {
	for l.unstarted = l.threads; len(l.unstarted) > 0 && l.failure == nil; {
		if len(l.idle) == 0 {
			l.addWorker()
		}
		w := l.idle[len(l.idle)-1]
		l.idle = l.idle[:len(l.idle)-1]
		w.resume()
	}
}

func (l *launch) addWorker() {
	w := new(worker)
	w.resume, w.stop = iter.Pull(func(yield func(struct{}) bool) {
		w.yield = yield
		for going := true; going; {
			going = l.work(w) && yield(struct{}{})
		}
	})
	l.workers, l.idle = append(l.workers, w), append(l.idle, w)
}

// work runs threads until there are no more to start. It returns false if one panics.
func (l *launch) work(w *worker) bool {
	var t *thread
	defer func() {
		value := recover()
		err, isError := value.(error)
		if value == nil || l.failure != nil || errors.Is(err, errStopped) {
			return
		}
		if !isError {
			err = fmt.Errorf("panic: %v", value)
		}
		l.failure = t.errorHere(err)
	}()
	for len(l.unstarted) > 0 {
		t, l.unstarted = &l.unstarted[0], l.unstarted[1:]
		t.worker = w
		l.kernel(gpu.Thread(prim.NewThread(t)))
	}
	l.idle = append(l.idle, w)
	return true
}

// reachBarrier runs each warp until its threads have returned or wait for the block, and reports whether any wait.
func (l *launch) reachBarrier() (waiting bool) {
	for warp := range slices.Chunk(l.threads, l.shape.lanes) {
		at := l.meeting(warp)
		for ; at != nothing && at != barrier; at = l.meeting(warp) {
			exchange(warp, at)
			l.release(warp)
		}
		waiting = waiting || at == barrier
	}
	return waiting
}

// meeting returns what a warp's threads wait at. If they differ, none could ever go on, and the launch fails.
func (l *launch) meeting(warp []thread) operation {
	if l.failure != nil {
		return nothing
	}
	var first *thread
	for i := range warp {
		switch t := &warp[i]; {
		case t.at == nothing:
		case first == nil:
			first = t
		case t.at != first.at:
			l.deadlock(first, t)
			return nothing
		}
	}
	if first == nil {
		return nothing
	}
	return first.at
}

func (l *launch) deadlock(a, b *thread) {
	aAt, bAt := a.at, b.at
	failure, other := a.abandon(), b.abandon()
	failure.Err = fmt.Errorf("deadlock: it waits at %s, and thread %s of the same warp at %s (%s:%d)", aAt, text(other.Thread), bAt, other.File, other.Line)
	l.failure = failure
}

// release lets each waiting thread run until it next waits or returns.
func (l *launch) release(threads []thread) {
	for i := range threads {
		if t := &threads[i]; t.at != nothing && l.failure == nil {
			t.worker.resume()
		}
	}
}

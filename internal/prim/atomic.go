package prim

import "sync/atomic"

// The atomics return what was in memory before. On a device they order no other access.

// AtomicLoad reads *p.
func AtomicLoad[T Wide](p *T) T {
	if SizeOf[T]() == 4 {
		return T(atomic.LoadUint32(Cast[uint32](p)))
	}
	return T(atomic.LoadUint64(Cast[uint64](p)))
}

// update replaces *p by a function of itself.
func update[T Number](p *T, f func(T) T) T {
	if SizeOf[T]() == 4 {
		return updateWord(Cast[uint32](p), atomic.CompareAndSwapUint32, f)
	}
	return updateWord(Cast[uint64](p), atomic.CompareAndSwapUint64, f)
}

func updateWord[T Number, W Word](p *W, swap func(*W, W, W) bool, f func(T) T) T {
	for {
		if old := AtomicLoad(p); swap(p, old, Bitcast[W](f(Bitcast[T](old)))) {
			return Bitcast[T](old)
		}
	}
}

// AtomicSwap stores x.
func AtomicSwap[T Wide](p *T, x T) T { return update(p, func(T) T { return x }) }

// AtomicCAS stores x if *p is expected.
func AtomicCAS[T Wide](p *T, expected, x T) T {
	return update(p, func(old T) T {
		if old == expected {
			return x
		}
		return old
	})
}

// AtomicAdd adds x. For a float32, a GPU may flush subnormal operands and results to zero.
func AtomicAdd[T Wide | Float](p *T, x T) T { return update(p, func(old T) T { return old + x }) }

// AtomicMin keeps the lesser.
func AtomicMin[T Wide](p *T, x T) T { return update(p, func(old T) T { return min(old, x) }) }

// AtomicMax keeps the greater.
func AtomicMax[T Wide](p *T, x T) T { return update(p, func(old T) T { return max(old, x) }) }

// AtomicAnd clears the bits that x lacks.
func AtomicAnd[T Wide](p *T, x T) T { return update(p, func(old T) T { return old & x }) }

// AtomicOr sets the bits of x.
func AtomicOr[T Wide](p *T, x T) T { return update(p, func(old T) T { return old | x }) }

// AtomicXor flips the bits of x.
func AtomicXor[T Wide](p *T, x T) T { return update(p, func(old T) T { return old ^ x }) }

// Fence orders a thread's accesses, as the whole device sees them. The host's atomics do so themselves.
func Fence() {}

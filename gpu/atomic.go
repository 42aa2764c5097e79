package gpu

import "github.com/kiln/kiln/internal/prim"

// Atomic is a type that the atomic functions take. They work on buffers and on shared
// memory, and return the value from before their change. They order no other
// access: [Fence] and barriers do that.
type Atomic interface{ Integer | Float }

// AtomicLoad reads *p.
func AtomicLoad[T Atomic](p *T) T {
	if prim.SizeOf[T]() == 4 {
		return prim.Bitcast[T](prim.AtomicLoad(prim.Cast[uint32](p)))
	}
	return prim.Bitcast[T](prim.AtomicLoad(prim.Cast[uint64](p)))
}

// AtomicStore writes v to *p.
func AtomicStore[T Atomic](p *T, v T) { AtomicSwap(p, v) }

// AtomicSwap writes v to *p, and returns the old value.
func AtomicSwap[T Atomic](p *T, v T) T {
	if prim.SizeOf[T]() == 4 {
		return prim.Bitcast[T](prim.AtomicSwap(prim.Cast[uint32](p), prim.Bitcast[uint32](v)))
	}
	return prim.Bitcast[T](prim.AtomicSwap(prim.Cast[uint64](p), prim.Bitcast[uint64](v)))
}

// AtomicCompareAndSwap writes v to *p if that holds expected. It returns the old value,
// and whether it wrote. Floats are compared by their bits, so a NaN matches itself and 0 is not -0.
func AtomicCompareAndSwap[T Atomic](p *T, expected, v T) (old T, swapped bool) {
	if prim.SizeOf[T]() == 4 {
		old = prim.Bitcast[T](prim.AtomicCAS(prim.Cast[uint32](p), prim.Bitcast[uint32](expected), prim.Bitcast[uint32](v)))
	} else {
		old = prim.Bitcast[T](prim.AtomicCAS(prim.Cast[uint64](p), prim.Bitcast[uint64](expected), prim.Bitcast[uint64](v)))
	}
	return old, sameBits(old, expected)
}

// AtomicUpdate replaces *p by f(*p, v), and returns the old value. It calls f again
// whenever another thread got there first, and writes nothing if f changes nothing.
func AtomicUpdate[T Atomic](p *T, v T, f func(old, v T) T) T {
	old := AtomicLoad(p)
	for {
		next := f(old, v)
		if sameBits(next, old) {
			return old
		}
		found, swapped := AtomicCompareAndSwap(p, old, next)
		if swapped {
			return old
		}
		old = found
	}
}

// flushSafe is the least magnitude of a float32 v for which an adder that flushes
// subnormals, those below 2^-126, gives the right sum with any x.
//
// If x is subnormal, the adder gives v. So does rounding, as v's neighbours are at
// least 2^-125 away. If the sum is below 2^-126, x is above 2^-102. Then both are
// multiples of 2^-125, so the sum is 0.
const flushSafe = 0x1p-101

// AtomicAdd adds v to *p, and returns the old value. Subnormal floats are kept.
func AtomicAdd[T Atomic](p *T, v T) T {
	if prim.SizeOf[T]() == 4 {
		if isFloat[T]() && prim.Abs(prim.Bitcast[float32](v)) < flushSafe {
			return AtomicUpdate(p, v, add[T])
		}
	}
	return prim.AtomicAdd(p, v)
}

// AtomicSub subtracts v from *p, and returns the old value.
func AtomicSub[T Atomic](p *T, v T) T { return AtomicAdd(p, -v) }

// AtomicMin sets *p to min(*p, v), and returns the old value. As in Go, a NaN wins, and -0 is less than 0.
func AtomicMin[T Atomic](p *T, v T) T {
	if isFloat[T]() {
		return AtomicUpdate(p, v, lesser[T])
	}
	if prim.SizeOf[T]() == 4 {
		if isSigned[T]() {
			return T(prim.AtomicMin(prim.Cast[int32](p), int32(v)))
		}
		return T(prim.AtomicMin(prim.Cast[uint32](p), uint32(v)))
	}
	if isSigned[T]() {
		return T(prim.AtomicMin(prim.Cast[int64](p), int64(v)))
	}
	return T(prim.AtomicMin(prim.Cast[uint64](p), uint64(v)))
}

// AtomicMax sets *p to max(*p, v), and returns the old value. As in Go, a NaN wins, and 0 is greater than -0.
func AtomicMax[T Atomic](p *T, v T) T {
	if isFloat[T]() {
		return AtomicUpdate(p, v, greater[T])
	}
	if prim.SizeOf[T]() == 4 {
		if isSigned[T]() {
			return T(prim.AtomicMax(prim.Cast[int32](p), int32(v)))
		}
		return T(prim.AtomicMax(prim.Cast[uint32](p), uint32(v)))
	}
	if isSigned[T]() {
		return T(prim.AtomicMax(prim.Cast[int64](p), int64(v)))
	}
	return T(prim.AtomicMax(prim.Cast[uint64](p), uint64(v)))
}

// AtomicAnd clears the bits of *p that v lacks, and returns the old value.
func AtomicAnd[T Integer](p *T, v T) T { return prim.AtomicAnd(p, v) }

// AtomicOr sets the bits of *p that v has, and returns the old value.
func AtomicOr[T Integer](p *T, v T) T { return prim.AtomicOr(p, v) }

// AtomicXor flips the bits of *p that v has, and returns the old value.
func AtomicXor[T Integer](p *T, v T) T { return prim.AtomicXor(p, v) }

// Fence keeps the thread's accesses before it ahead of those after it, as the whole
// device sees them. To hand data to another block, write it, call Fence, and set a
// flag atomically. The reader loads the flag atomically, calls Fence, and reads.
func Fence() { prim.Fence() }

func sameBits[T Atomic](x, y T) bool {
	if prim.SizeOf[T]() == 4 {
		return prim.Bitcast[uint32](x) == prim.Bitcast[uint32](y)
	}
	return prim.Bitcast[uint64](x) == prim.Bitcast[uint64](y)
}

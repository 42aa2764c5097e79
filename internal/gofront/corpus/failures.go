package corpus

import "github.com/kiln/kiln/gpu"

// BadIndex may index past the end.
func BadIndex(_ gpu.Thread, in, out []uint64) {
	var a [5]uint64
	i := small(in[1])
	switch in[0] % 4 {
	case 0:
		out[0] = in[in[2]] + 1
	case 1:
		a[uint8(i)] = 1
	case 2:
		out[0] = uint64("abc"[i])
	case 3:
		a[i] = in[:3][i]
	}
	out[1] = a[0]
}

// BadSlice may fail in each way that a slice expression can.
func BadSlice(_ gpu.Thread, in, out []uint64) {
	var a [5]uint64
	s, i, j, k := a[:3], small(in[1]), small(in[2]), small(in[3])
	switch in[0] % 6 {
	case 0:
		s = s[i:j]
	case 1:
		s = a[i:j]
	case 2:
		s = s[i:]
	case 3:
		s = s[i:j:k]
	case 4:
		s = a[i:j:k]
	case 5:
		s = (*[4]uint64)(in[:i])[:]
	}
	out[0], out[1] = uint64(len(s)), uint64(cap(s))
}

// BadArithmetic may divide by zero, or shift by a negative count.
func BadArithmetic(_ gpu.Thread, in, out []uint64) {
	out[0] = 100 / (in[0] % 5)
	out[1] = uint64(100 % int8(in[1]%5))
	out[2] = 1 << (small(in[2]) - 2)
}

// BadPointer may follow nil.
func BadPointer(_ gpu.Thread, in, out []uint64) {
	var l linked
	var a *[2]uint64
	if in[1]%2 == 0 {
		l.labelled, a = &labelled{id: 3}, &[2]uint64{4, 5}
	}
	switch in[0] % 4 {
	case 0:
		out[0] = uint64(l.id)
	case 1:
		l.move(1)
	case 2:
		out[0] = a[1]
	case 3:
		out[0] = uint64(len(a[:]))
	}
}

// BadIterator ranges over a function that does not stop when it is told to.
func BadIterator(_ gpu.Thread, in, out []uint64) {
	deaf := func(yield func(int) bool) {
		for i := range 4 {
			yield(i)
		}
	}
	for i := range deaf {
		if out[i] = 1; i == small(in[0]) {
			break
		}
	}
}

func assert(ok bool, message string) {
	if !ok {
		panic(message)
	}
}

func unreachable() int { panic("no value") }

// Panics gives up with its own messages.
func Panics(_ gpu.Thread, in, out []uint64) {
	assert(in[0]%4 != 0, "100% of %d")
	if in[1]%4 == 0 {
		out[0] = uint64(unreachable() + 1)
	}
	out[1] = 1
}

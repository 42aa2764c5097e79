package corpus

import "github.com/kiln/kiln/gpu"

// note records that it was called.
func note[T any](r *record, id int, x T) T {
	r.ints(id)
	return x
}

// Branches evaluates conditions only as far as it must.
func Branches(_ gpu.Thread, in, out []uint64) {
	r, a, b := &record{out: out}, small(in[0]), small(in[1])
	if c := a - b; c > 2 {
		r.ints(1, c)
	} else if d := -c; d > 2 {
		r.ints(2, c, d)
	} else {
		r.ints(3)
	}
	if a > 3 && note(r, 4, b > 3) && in[a] > 5 {
		r.ints(5)
	}
	r.bools(a > 3 || note(r, 6, b > 3), b != 0 && a/b > 1, a > 1 && b > 1 || a == b, a+4 >= len(in) || in[a+4] > 3)
}

func classify(n int) int {
	switch {
	default:
		return 0
	case n < 2:
		return 1
	case n == 3, n == 5:
		return 2
	}
}

// Switches falls through, breaks, and compares structs.
func Switches(_ gpu.Thread, in, out []uint64) {
	r, a, b := &record{out: out}, small(in[0]), small(in[1])
	r.ints(classify(a), classify(3))
	switch c := a + 1; c {
	case 1, note(r, 10, b):
		r.ints(1)
		fallthrough
	default:
		if r.ints(2); b > 4 {
			break
		}
		fallthrough
	case note(r, 11, 3):
		r.ints(3)
	case 4:
	case 5:
		c = 6
		fallthrough
	case 6:
		r.ints(c)
	}
	switch (point{int32(a % 2), 1}) {
	case point{0, 1}:
		r.ints(20)
	case point{1, int8(b)}:
		r.ints(21)
	}
	switch a {
	case func() int { a = b; return b }():
		r.ints(22)
	}
}

// Loops has each form of the for statement.
func Loops(_ gpu.Thread, in, out []uint64) {
	r, n := &record{out: out}, small(in[0])
	for i, j := 0, n; i < j && j > 1; i, j = i+1, j-1 {
		if i == 1 {
			continue
		}
		r.ints(i, j)
	}
	for n < 20 {
		n += n + 1
	}
	for {
		if n -= 3; n < 0 {
			break
		}
		var fresh [2]int
		var sum int
		fresh[n%2] += n
		sum += n
		r.ints(fresh[0], fresh[1], sum)
	}
	for i := 1; i < 9; i++ {
		p := &i
		*p += small(in[1])
		r.ints(func() int { return i }())
	}
}

// Ranges evaluates what it ranges over once, and copies an array.
func Ranges(_ gpu.Thread, in, out []uint64) {
	r, n := &record{out: out}, small(in[0])
	for i := range n {
		n--
		i += 2
		r.ints(i)
	}
	for i := range int8(in[1]) % 4 {
		r.ints(int(i * 100))
	}
	array := [4]int{1, 2, 3, small(in[2])}
	for i, v := range array {
		array[3-i] += v
	}
	for i, v := range &array {
		array[3-i] += v
	}
	s := array[:]
	for i, v := range s {
		s[len(s)-1] += v
		s = s[:4-i]
	}
	var last uint8
	for last = range 3 {
		r.ints(int(last))
	}
	i := 1
	for i, array[i] = range [2]int{7, 8} {
		r.ints(i)
	}
	var none *[2]int
	for j := range none {
		r.ints(j)
	}
	for range note(r, 1, array) {
		r.ints(i, int(last))
	}
	r.ints(array[:]...)
}

// Labels leaves several loops at once.
func Labels(_ gpu.Thread, in, out []uint64) {
	r, a, b := &record{out: out}, small(in[0]), small(in[1])
outer:
	for i := range 5 {
		for j := 1; j < 5; j++ {
		choice:
			switch {
			case i*j == a+2:
				continue outer
			case i+j == b+3:
				break outer
			case j == 2:
				for range 2 {
					if i > 0 {
						break choice
					}
				}
				continue
			}
			r.ints(10*i + j)
		}
	}
}

// Gotos jumps both ways, and into the middle of a cycle.
func Gotos(_ gpu.Thread, in, out []uint64) {
	r, n := &record{out: out}, small(in[0])
	limit := 2 * small(in[1])
	if n > 4 {
		goto middle
	}
top:
	r.ints(n)
middle:
	n += 2
	for i := range 3 {
		if n+i == 11 {
			goto end
		}
	}
	if n < limit {
		goto top
	} else if n < 9 {
		goto middle
	}
	r.ints(-1)
end:
	twice := [2]int{n, n}
again:
	if twice[n%2]--; twice[0]+twice[1] > 2*n-3 {
		goto again
	}
	r.ints(twice[0], twice[1])
}

// Order makes calls from left to right, and reads variables after them as gc does.
func Order(_ gpu.Thread, in, out []uint64) {
	r, x := &record{out: out}, small(in[0])
	next := func() int { x++; return x }
	var a [32]int
	a[note(r, 1, 0)], a[note(r, 2, 1)] = note(r, 3, 5), note(r, 4, 6)
	a[note(r, 5, 2)] += note(r, 6, 7)
	a[note(r, 7, 3)]++
	p := point{y: note[int8](r, 8, 1), x: note[int32](r, 9, 2)}
	s := note(r, 10, a[:])[note(r, 11, 1):note(r, 12, 3)]
	r.ints(next()*10+next(), int(p.x), len(s))
	r.ints(x + next())
	a[x] = next()
	x += next()
	r.ints(x)
	r.ints(a[:16]...)
}

// Assignments finds all its places before it writes any.
func Assignments(_ gpu.Thread, in, out []uint64) {
	r, i, j := &record{out: out}, small(in[0])%3, small(in[1])%3
	a := [3]int{1, 2, 3}
	r.ints(i)
	i, a[i] = j, 9
	a[i], a[j], i = a[j]+1, a[i]+2, a[0]
	i, j = j, i
	s, other := a[:], []int{4, 5}
	s[1]++
	s, s[0] = other, 8
	first, second := point{1, 2}, point{3, 4}
	p := &first
	p.y++
	p, p.x = &second, 7
	i, k := divide(j+20, i+1)
	_, _ = note(r, 1, 0), p
	var u, v = divide(k+5, 2)
	(u) = u + 1
	r.ints(i, j, k, u, v, a[0], a[1], a[2], s[0], int(first.x), int(p.x))
}

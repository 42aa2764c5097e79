package corpus

import (
	"iter"

	"github.com/kiln/kiln/gpu"
)

func divide(a, b int) (quotient, remainder int) {
	if b == 0 {
		return
	}
	quotient = a / b
	return quotient, a - quotient*b
}

func swapped(a, b int) (x, y int) {
	x, y = a, b
	return y, x
}

func sum(first int, rest ...int) int {
	for i, x := range rest {
		first += x
		rest[i] = 0
	}
	return first + len(rest)
}

func find(s []uint64, limit uint64) (int, bool) {
	for i, x := range s {
		if x < limit {
			return i, true
		}
	}
	return -1, false
}

func aliased() (n int, p *int) {
	p = &n
	return 5, p
}

// Calls passes and returns by value.
func Calls(_ gpu.Thread, in, out []uint64) {
	r, a, b := &record{out: out}, small(in[0]), small(in[1])
	r.ints(divide(a+20, b))
	r.ints(swapped(swapped(a, b+1)))
	list := []int{a, b}
	r.ints(sum(1), sum(1, a, b), sum(divide(9, a)), sum(2, list...), sum(3, nil...))
	i, found := find(in, 4)
	n, p := aliased()
	r.ints(i, list[0], n, *p)
	r.bools(found)
}

func (p point) norm() int    { return int(p.x*p.x) + int(p.y) }
func (p *point) move(by int) { p.x += int32(by) }
func (p *point) isNil() bool { return p == nil }

type (
	labelled struct {
		id int
		point
	}
	linked struct{ *labelled }
	row    []int
	triple [3]int
)

func (w weekday) next() weekday { return w%7 + 1 }
func (w *weekday) advance()     { *w = w.next() }
func (s row) last() int         { return s[len(s)-1] }
func (t *triple) rotate()       { t[0], t[1], t[2] = t[1], t[2], t[0] }

// Methods takes addresses and follows pointers where Go does.
func Methods(_ gpu.Thread, in, out []uint64) {
	r, a := &record{out: out}, small(in[0])
	l := labelled{1, point{2, 3}}
	l.move(a)
	link := linked{&l}
	link.move(1)
	norm, move := l.norm, link.move
	move(2)
	(*labelled).move(&l, 3)
	day, t := weekday(a), [2]triple{{1, 2, 3}}
	day.advance()
	t[a%2].rotate()
	r.ints(norm(), link.norm(), point.norm(l.point), (*point).norm(&l.point), linked.norm(link), link.id, int(day.next()), row(t[0][:]).last())
	r.bools((*point)(nil).isNil(), l.isNil())
}

func accumulator(total int) (add func(int), get func() int) {
	return func(x int) { total += x }, func() int { return total }
}

func twice(f func(int) int) func(int) int { return func(x int) int { return f(f(x)) } }

func chosen(kind int) func(int) int {
	switch kind {
	case 0:
		return classify
	case 1:
		return twice(classify)
	}
	return nil
}

type scaler struct {
	by    int
	after func(int) int
}

// Closures share the variables that they capture.
func Closures(_ gpu.Thread, in, out []uint64) {
	r, a := &record{out: out}, small(in[0])
	add, get := accumulator(a)
	addOther, getOther := accumulator(1)
	for i := range a {
		add(i)
		addOther(get())
	}
	step := func(x int) int {
		if a++; x > 10 {
			return x - a
		}
		return x + a
	}
	var f func(int) int
	r.bools(f == nil, step != nil, chosen(2) == nil)
	f = twice(step)
	f = twice(f)
	s := scaler{2, chosen(1)}
	s.by += a
	r.ints(get(), getOther(), f(1), s.after(s.by), chosen(0)(a))
}

func upTo(r *record, n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range n {
			if !yield(i) {
				r.ints(-1)
				break
			}
		}
		r.ints(-2)
	}
}

func mapped[A, B any](seq iter.Seq[A], f func(A) B) iter.Seq[B] {
	return func(yield func(B) bool) {
		for x := range seq {
			if !yield(f(x)) {
				return
			}
		}
	}
}

func (s row) ends(yield func(int, *int) bool) { _ = yield(0, &s[0]) && yield(len(s)-1, &s[len(s)-1]) }

func firstPair(r *record, product int) (int, int) {
	numbers := upTo(r, 4)
	for i := range numbers {
		for j := range numbers {
			if i*j == product {
				return i, j
			}
		}
	}
	return -1, -1
}

// Iterators finish their own code before a loop is left.
func Iterators(_ gpu.Thread, in, out []uint64) {
	r, a, b := &record{out: out}, small(in[0]), small(in[1])
	double := func(x int) int { return 2 * x }
	for x := range mapped(mapped(upTo(r, a), double), double) {
		if x == 4 {
			continue
		} else if x > 3*b {
			break
		}
		r.ints(x)
	}
	r.ints(firstPair(r, a))
	s, last := row{1, 2, 3}, 0
outer:
	for range 3 {
		for i, p := range s.ends {
			for last = range upTo(r, 3) {
				if *p += last; *p == b+2 {
					continue outer
				} else if *p+i == a+6 {
					break outer
				}
			}
		}
	}
	for range upTo(r, b) {
		if last++; last == 5 {
			return
		}
	}
	r.ints(s[0], s[2], last)
}

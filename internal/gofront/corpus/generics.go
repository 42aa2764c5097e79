package corpus

import (
	"cmp"

	"github.com/kiln/kiln/gpu"
)

func largest[S ~[]E, E cmp.Ordered](s S) E {
	best := s[0]
	for _, x := range s[1:] {
		best = max(best, x)
	}
	return best
}

func fold[T, A any](s []T, f func(A, T) A) A {
	total := *new(A)
	for _, x := range s {
		total = f(total, x)
	}
	return total
}

func plus[T integer | float](a, b T) T { return a + b }

func reversed[A ~[3]E | ~[4]E, E any](a A) A {
	for i := range len(a) / 2 {
		a[i], a[len(a)-1-i] = a[len(a)-1-i], a[i]
	}
	return a
}

func spread[T integer](x T) bool {
	type pair struct{ low, high T }
	return pair{x, x + 100} == pair{1, 101} || x+100 < x
}

// Generics infers and passes on type arguments.
func Generics(_ gpu.Thread, in, out []uint64) {
	r, a := &record{out: out}, small(in[0])
	var add func(uint8, uint8) uint8
	r.bools(add == nil)
	add = plus
	r.ints(int(largest(in)), largest(row{3, a}), int(fold(in, plus)), int(add(uint8(in[1]), 200)), reversed[triple, int](triple{a, 1, 2})[2])
	r.floats(float64(fold([]celsius{0.1, celsius(a)}, plus[celsius])), reversed[[4]float64, float64]([4]float64{1, 2})[a%4])
	r.bools(spread(int8(in[2])), spread(in[2]))
}

type stack[T any] struct {
	items [8]T
	n     int
}

func (s *stack[T]) push(x T) {
	s.items[s.n] = x
	s.n++
}

func (s *stack[U]) pop() U {
	s.n--
	return s.items[s.n]
}

type (
	both[A, B any] struct {
		a A
		b B
	}
	keyed[V any] = both[int, V]
	normed       interface{ norm() int }
	mover[T any] interface {
		*T
		move(int)
	}
	history[T any] struct{ stack[both[T, bool]] }
)

func (p both[A, B]) flipped() both[B, A] { return both[B, A]{p.b, p.a} }
func (w weekday) norm() int              { return -int(w) }

func norms[T normed](x T) int { return x.norm() + T.norm(x) }

func moved[T any, P mover[T]](x T) T {
	P(&x).move(4)
	return x
}

// GenericTypes calls methods of instances, and through constraints.
func GenericTypes(_ gpu.Thread, in, out []uint64) {
	r, a := &record{out: out}, small(in[0])
	var points stack[point]
	var h history[int8]
	for i := range a + 1 {
		points.push(point{int32(i), 1})
		h.push(both[int8, bool]{int8(in[i]), i%2 == 0})
	}
	top, l := points.pop(), labelled{point: point{3, 4}}
	r.ints(norms(top), norms(&top), norms(weekday(a)), norms(linked{&l}), moved(l).norm(), moved(top).norm(), int(h.pop().flipped().b))
	r.ints(keyed[float32]{a, 2}.flipped().b)
}

package corpus

import (
	"math"

	"github.com/kiln/kiln/gpu"
)

type point struct {
	x int32
	y int8
}

type segment struct {
	from, to point
	weight   float32
	_        int16
	open     bool
	none     struct{}
}

// Structs copies, converts and compares.
func Structs(_ gpu.Thread, in, out []uint64) {
	r := &record{out: out}
	a := segment{from: point{int32(in[0]), 1}, weight: math.Float32frombits(uint32(in[1])), none: struct{}{}}
	b := a
	b.to.y, b.open = int8(in[2]%2), in[3] > 5
	c := b
	c.from, c.to = c.to, c.from
	type twin struct {
		x int32
		y int8
	}
	r.bools(a == b, a != b, b == c, a.from == point{x: 1, y: 1}, a.none == b.none, twin(a.to) == twin{})
	r.ints(int(c.from.y), int(c.to.x), int(struct{ p point }{a.from}.p.x))
	list := [2]segment{1: c}
	list[small(in[4])%2].to.x++
	r.bools(list[1] == c, list[0] == segment{})
}

func squares(n int) (a [4]int) {
	for i := range a {
		a[i] = (n + i) * (n + i)
	}
	return a
}

// Arrays are values.
func Arrays(_ gpu.Thread, in, out []uint64) {
	r, i := &record{out: out}, small(in[0])%3
	grid := [3][3]int16{{1, 2, 3}, 2: {1: 5, 6}}
	other := grid
	other[i][uint8(in[1]%3)] = 5
	grid[0], grid[i] = grid[i], grid[0]
	r.bools(grid == other, grid[1] != other[1], [0]uint64(in) == [0]uint64{}, [2]float64{0, math.Float64frombits(in[2])} == [2]float64{})
	r.ints(int(grid[0][1]), int(other[2][2]), squares(i)[i], squares(2)[3], [...]int{4, 5, 6}[i], len(grid[i]), cap(&other))
}

type large struct {
	head  int8
	cells [40][3]uint16
	tail  *int
}

func bump(l large, i int) large {
	if l.cells[i][1]++; i > 5 {
		return large{head: 9}
	}
	return l
}

func (l large) total() (sum int) {
	for _, row := range l.cells {
		sum = 3*sum + int(row[0]+row[1]+row[2])
		l.cells[39][0] = 1000
	}
	return sum + int(l.head)
}

// LargeValues are as those that fit in registers.
func LargeValues(_ gpu.Thread, in, out []uint64) {
	r, i := &record{out: out}, small(in[0])
	a := large{tail: &i}
	for j := range a.cells {
		a.cells[j][j%3] = uint16(in[j%8])
	}
	b := bump(a, i)
	c := b
	total := c.total
	c.head++
	a, b = b, a
	r.ints(a.total(), b.total(), total(), total(), bump(bump(c, 1), 2).total(), *b.tail)
	r.bools(a == b, a != c, b.cells == c.cells, a == bump(b, i))
	for j := range 3 {
		var zeroed [100]int
		zeroed[j]++
		before := b
		b.cells[j][0] += 7
		r.ints(zeroed[0], zeroed[1], before.total())
	}
	a = large{cells: b.cells, head: a.head}
	r.ints(a.total())
}

// Slices keeps lengths and capacities.
func Slices(_ gpu.Thread, in, out []uint64) {
	r, i := &record{out: out}, small(in[0])
	var array [12]int
	for j := range array {
		array[j] = j * j
	}
	s := array[i : i+2 : 11]
	longer := s[1:4]
	longer[0] = -1
	var none []int
	r.ints(len(s), cap(s), len(longer), cap(longer), longer[2], s[1], len(s[2:]), cap(s[:0:1]), cap(in[uint8(i):]), len(none[:0]))
	r.bools(none == nil, nil == s, none[0:] == nil, s[:0] != nil, []int{} == nil)
	rows := [][]int{s, longer, nil, 4: {7, 8, 9}}
	rows[1][1]++
	rows[0], rows[4] = rows[4], rows[0][1:]
	pair, view := [2]int(longer), (*[3]int)(longer)
	view[0]--
	r.ints(len(rows), len(rows[i%5]), rows[4][0], pair[0], pair[1], view[1], view[1:][1])
}

// Copies may overlap.
func Copies(_ gpu.Thread, in, out []uint64) {
	r, i, j := &record{out: out}, small(in[0]), small(in[1])
	var a [80]int
	for k := range a {
		a[k] = k
	}
	r.ints(copy(a[i:10], a[j:]), copy(out[500:], in[i:]), copy(a[:0], a[:]))
	*(*[70]int)(a[i:]) = [70]int(a[j:])
	clear(a[20+i : 28])
	r.ints(a[:]...)
	points := []point{{1, 2}, {3, 4}, {5, 6}}
	copy(points[i%2:], points[j%2:])
	clear(points[2:])
	r.ints(int(points[0].x), int(points[1].y), int(points[2].x))
}

type node struct {
	value int
	next  *node
}

func counter(start int) *int { return &start }

// Pointers point to variables, fields and elements.
func Pointers(_ gpu.Thread, in, out []uint64) {
	r, a, b := &record{out: out}, 1, 2
	var s segment
	p := &a
	if in[0]%2 == 0 {
		p = &b
	}
	pp, field, word := &p, &s.to.y, &out[400+small(in[1])]
	**pp += 10
	*field, *word = 3, 77
	first, second := counter(1), counter(2)
	*first += *second
	r.ints(a, b, int(s.to.y), *first)
	r.bools(p == &a, p != nil, first == second, field == &s.to.y)
	nodes := [3]node{{value: 1}, {value: 2}, {value: 3}}
	head := &node{value: 9}
	for i := range small(in[2]) % 4 {
		nodes[i].next, head = head, &nodes[i]
	}
	for n := head; n != nil; n = n.next {
		r.ints(n.value)
	}
	r.ints(int([]*point{{1, 2}, {3, 4}}[in[3]%2].y))
}

var (
	primes  = [...]uint8{2, 3, 5, 7, 11, 13, 17, 19}
	weights = []float32{0.5, 6: -1.25, 3}
	corners = [2]segment{{from: origin, open: true}, {to: point{-5, -6}, weight: 2}}
	origin  = point{y: -1}
	sparse  = [300]int16{7: 1, 299: 2}
	same    = sparse
	turns   = [2]complex64{1i, -1}
	ceiling = math.Inf(1)
	halve   = func(x int) int { return x / 2 }
)

func pick(table [300]int16, i int) int { return int(table[i]) }

// Tables are package-level variables.
func Tables(_ gpu.Thread, in, out []uint64) {
	r, i := &record{out: out}, small(in[0])
	own := sparse
	own[i]++
	r.ints(int(primes[i]), int(primes[2]), len(weights), int(corners[i%2].to.y), int(corners[0].from.y), pick(same, i), pick(own, i), halve(i))
	r.floats(float64(weights[i]), float64(weights[6:][1]), float64(imag(turns[i%2])), ceiling)
	for _, p := range primes[i:] {
		r.ints(int(p))
	}
	r.bools(corners[i%2].open, corners[1].from == origin, own == sparse)
}

const digits = "0123456789abcdef"

func width(unit string) int {
	switch unit + "s" {
	case "bytes":
		return 1
	case "words":
		return 8
	}
	return len(unit)
}

// Strings are known at compile time.
func Strings(_ gpu.Thread, in, out []uint64) {
	r, name := &record{out: out}, "kiln"
	var text [6]byte
	r.ints(int(digits[in[0]%16]), int(name[in[1]%4]), width("word"), width(name), copy(text[:], name), int(text[3]), len(min(name, "a")))
	r.bools(name == "kiln", name < "j")
}

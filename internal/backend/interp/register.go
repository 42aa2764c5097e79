package interp

import (
	"cmp"
	"math"
	"slices"

	"github.com/kiln/kiln/internal/ir"
)

// register holds a value or a variable: in a cell if it is uniform, and else in a row, with an element for each thread.
type register struct {
	// It lies offset + row*machine.width bytes into a frame.
	offset, row int
	// mask turns a thread's number into the index of its element.
	mask lane

	size int
	// first and last bound its life. Each thread goes through a loop on its own, so a life that enters one covers it.
	first, last int
	// writes lists the times at which steps set it.
	writes []int
	reads  int
	// single says that it holds the result of one instruction.
	single bool
	// fixed says that it holds the same for every block of a launch.
	fixed bool
	// carrier is the last loop that it was found to enter.
	carrier *loop
	// merged is the register that has taken its place.
	merged *register
}

func (r *register) uniform() bool { return r.mask == 0 }

type loop struct {
	start   int
	carried []*register
}

// lives makes registers, and follows when they are in use. Time is a place in the program's text.
type lives struct {
	now       int
	open      []*loop
	registers []*register
}

func (l *lives) tick() int {
	l.now++
	return l.now
}

func (l *lives) add(t ir.Type, varies bool, first int) *register {
	r := &register{size: int(t.Size()), first: first, last: first}
	if varies {
		r.mask = math.MaxUint16
	}
	l.registers = append(l.registers, r)
	return r
}

// temporary makes a register for the result of the next step.
func (l *lives) temporary(t ir.Type, varies bool) *register {
	r := l.add(t, varies, l.now+1)
	r.single = true
	return r
}

// mutable makes a variable's register. Unless it is scoped, it may carry a value round any loop that it is in.
func (l *lives) mutable(t ir.Type, varies, scoped bool) *register {
	if !scoped && len(l.open) > 0 {
		return l.add(t, varies, l.open[0].start-1)
	}
	return l.add(t, varies, l.now+1)
}

func (l *lives) permanent(t ir.Type, varies bool) *register {
	r := l.add(t, varies, 0)
	r.last = math.MaxInt
	return r
}

func (l *lives) touch(r *register) {
	if r != nil {
		r.reads++
		l.extend(r)
	}
}

func (l *lives) write(r *register) {
	r.writes = append(r.writes, l.now)
	l.extend(r)
}

func (l *lives) extend(r *register) {
	r.last = max(r.last, l.now)
	if i := slices.IndexFunc(l.open, func(o *loop) bool { return o.start > r.first }); i >= 0 && r.carrier != l.open[i] {
		r.carrier = l.open[i]
		r.carrier.carried = append(r.carrier.carried, r)
	}
}

func (l *lives) enterLoop() { l.open = append(l.open, &loop{start: l.tick()}) }

func (l *lives) leaveLoop() {
	end := l.tick()
	for _, r := range l.open[len(l.open)-1].carried {
		r.last = max(r.last, end)
	}
	l.open = l.open[:len(l.open)-1]
}

func (r *register) absorb(other *register) {
	r.first, r.last, other.merged = min(r.first, other.first), max(r.last, other.last), r
}

func (r *register) resolved() *register {
	if r != nil && r.merged != nil {
		return r.merged
	}
	return r
}

// dropCopies removes most Gets and Sets, by letting steps work on variables directly.
func dropCopies(segments []*segment) {
	for _, s := range segments {
		s.steps = slices.DeleteFunc(s.steps, dropGet)
		s.condition = s.condition.resolved()
		// latest holds the index of the last step that named each register.
		latest := map[*register]int{}
		kept := s.steps[:0]
		for _, each := range s.steps {
			for _, r := range each.sources() {
				*r = (*r).resolved()
			}
			if i, near := latest[each.a]; each.in.Op == ir.Set && near && latest[each.d] <= i && canRedirect(&kept[i], &each) {
				each.d.absorb(each.a)
				kept[i].d, latest[each.d] = each.d, i
				continue
			}
			for _, r := range each.sources() {
				latest[*r] = len(kept)
			}
			latest[each.d] = len(kept)
			kept = append(kept, each)
		}
		s.steps = kept
	}
}

// dropGet merges a Get's result with its variable, if that keeps its value for long enough.
func dropGet(s step) bool {
	if s.in.Op != ir.Get {
		return false
	}
	if i, _ := slices.BinarySearch(s.a.writes, s.at); i < len(s.a.writes) && s.a.writes[i] <= s.d.last {
		return false
	}
	s.a.absorb(s.d)
	return true
}

// canRedirect reports whether a step's result serves only a Set, and is of its variable's kind.
func canRedirect(source, set *step) bool {
	return source.d == set.a && set.a.single && set.a.reads == 1 && set.a.mask == set.d.mask
}

// place gives each register its storage. Those whose lives do not overlap share rows.
func (l *lives) place(p *program) {
	var inputs, rows []*register
	for _, r := range l.registers {
		switch {
		case r.merged != nil:
		case !r.uniform():
			rows = append(rows, r)
		case r.last == math.MaxInt:
			inputs = append(inputs, r)
		default:
			p.uniforms = append(p.uniforms, r)
		}
	}
	for _, r := range slices.Concat(p.uniforms, inputs) {
		r.offset = p.cellsSize
		p.cellsSize += 8
	}
	slices.SortFunc(rows, func(a, b *register) int { return cmp.Compare(a.first, b.first) })
	ending := slices.SortedFunc(slices.Values(rows), func(a, b *register) int { return cmp.Compare(a.last, b.last) })
	// Only registers of one size share a row, so that a thread's element never overlaps another's.
	var free [9][]int
	for _, r := range rows {
		for ; ending[0].last < r.first; ending = ending[1:] {
			free[ending[0].size] = append(free[ending[0].size], ending[0].row)
		}
		if list := free[r.size]; len(list) > 0 {
			r.row, free[r.size] = list[len(list)-1], list[:len(list)-1]
		} else {
			r.row = p.rowsSize
			p.rowsSize += r.size
		}
		r.offset = p.cellsSize
	}
}

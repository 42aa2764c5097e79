package lower

import (
	"math"

	"github.com/kiln/kiln/internal/ir"
)

// homes maps the ID of each instruction to the one that directly encloses it.
func homes(k *ir.Kernel) []*ir.Instr {
	homes := make([]*ir.Instr, k.Instrs)
	ir.Walk(k.Body, func(outer *ir.Instr) {
		for _, list := range [...][]*ir.Instr{outer.Body, outer.Else} {
			for _, in := range list {
				homes[in.ID] = outer
			}
		}
	})
	return homes
}

// counter is the variable that steers a loop. The loop starts by comparing it,
// and sets it exactly once in each iteration that goes on to the next.
type counter struct {
	loop *ir.Instr
	v    *ir.Var
	// get is the variable at the start of an iteration, and next what it is set to.
	get, next *ir.Instr
	// test is a comparison. The loop goes on while that equals goesOn.
	test   *ir.Instr
	goesOn bool
	homes  []*ir.Instr
}

func (c *counter) inside(x *ir.Instr) bool {
	return int(x.ID) < len(c.homes) && c.homes[x.ID] == c.loop
}

func counterOf(loop *ir.Instr, homes []*ir.Instr) (c *counter, ok bool) {
	c = &counter{loop: loop, homes: homes}
	for _, in := range loop.Body {
		if in.Op == ir.If && len(in.Else) == 0 && len(in.Body) == 1 && ir.Leaves(in.Body) {
			if c.test = in.Args[0]; c.test.Op == ir.Not {
				c.test, c.goesOn = c.test.Args[0], true
			}
		}
		if in.Op.Info().Effect > ir.Reads {
			break
		}
	}
	if c.test == nil || c.test.Op != ir.Lt && c.test.Op != ir.Eq || !c.inside(c.test) {
		return nil, false
	}
	for _, x := range c.test.Args {
		if x, _ = split(x); x.Op == ir.Get && x.Type.IsInt() && c.inside(x) {
			c.get, c.v = x, x.Var
		}
	}
	sets := 0
	ir.Walk(loop.Body, func(in *ir.Instr) {
		if in.Op == ir.Set && in.Var == c.v {
			if sets++; c.inside(in) {
				c.next = in.Args[0]
			}
		}
	})
	return c, sets == 1 && c.next != nil
}

// eval bounds an expression of the old loop, for the counter within a span.
func (s *simplifier) eval(c *counter, x *ir.Instr, within span, depth int) span {
	switch effect := x.Op.Info().Effect; {
	case x == c.get:
		return within
	case !c.inside(x):
		return s.span(s.copies[x.ID])
	case effect == ir.Input:
		return spanOfInput(s.k, x)
	case effect != ir.Pure || depth == 0:
		return spanOfType(x.Type)
	}
	var args [3]span
	for i, arg := range x.Args {
		args[i] = s.eval(c, arg, within, depth-1)
	}
	return spanOf(x.Op, x.Type, x.Args[0].Type, args, len(x.Args))
}

const (
	evalDepth = 5
	maxTrips  = 64
	// maxUnrolled bounds an unrolled loop. It is larger if unrolling may move an array to registers.
	maxUnrolled, maxUnrolledForArray = 640, 4096
)

// tripCount returns the number of iterations of a loop that is to be unrolled whole.
func (s *simplifier) tripCount(c *counter) (int, bool) {
	size, limit, nested := 0, maxUnrolled, false
	ir.Walk(c.loop.Body, func(in *ir.Instr) {
		size++
		nested = nested || in.Op == ir.Loop
		if in.Op == ir.Offset && root(in).Op == ir.Address && root(in).Memory.Space == ir.Local {
			limit = maxUnrolledForArray
		}
	})
	if nested || c.loop.N != 0 {
		limit = size
	}
	at := s.spanOfVar(c.v.ID)
	for trips := 0; at.single() && trips <= maxTrips && trips*size <= min(limit, s.growth); trips++ {
		test := s.eval(c, c.test, at, evalDepth)
		if !test.single() {
			break
		}
		if test.lo != truth(c.goesOn) {
			s.growth -= trips * size
			return trips, true
		}
		at = s.eval(c, c.next, at, evalDepth)
	}
	return 0, false
}

// counterSpan bounds the counter at the start of any iteration. It guesses that
// the counter only rises, or only falls, and keeps a guess that one step preserves.
func (s *simplifier) counterSpan(c *counter) span {
	start, all := s.spanOfVar(c.v.ID), spanOfType(c.v.Type)
	for _, guess := range [...]span{{min(start.lo, 0), start.hi}, {start.lo, all.hi}, {all.lo, start.hi}} {
		passing := guess.intersect(s.passing(c))
		if passing.lo > passing.hi {
			return start
		}
		if next := s.eval(c, c.next, passing, evalDepth); next.within(guess) && next != all {
			return start.hull(next)
		}
	}
	return all
}

// passing bounds the values of the counter for which the loop goes on.
func (s *simplifier) passing(c *counter) span {
	side := truth(c.test.Args[1] == c.get)
	if c.test.Op != ir.Lt || c.test.Args[side] != c.get {
		return anything
	}
	bound, gap := s.eval(c, c.test.Args[1-side], spanOfType(c.v.Type), evalDepth), truth(c.goesOn)
	switch below := (side == 0) == c.goesOn; {
	case below && c.v.Type == ir.U64 && bound.natural():
		return span{0, bound.hi - gap}
	case c.v.Type == ir.U64:
	case below && bound.hi > math.MinInt64:
		return span{math.MinInt64, bound.hi - gap}
	case !below && bound.lo < math.MaxInt64:
		return span{bound.lo + gap, math.MaxInt64}
	}
	return anything
}

// hoistInvariants moves out of each loop what every iteration would compute alike.
func hoistInvariants(k *ir.Kernel) bool {
	h := hoister{varies: make([]*ir.Instr, k.Instrs), setIn: make([]*ir.Instr, len(k.Vars))}
	k.Body = h.list(k.Body)
	return h.changed
}

type hoister struct {
	// varies and setIn hold the last loop that an instruction stayed in, or that set a variable.
	varies, setIn []*ir.Instr
	changed       bool
}

func (h *hoister) list(body []*ir.Instr) []*ir.Instr {
	out := make([]*ir.Instr, 0, len(body))
	for _, in := range body {
		if in.Op >= ir.If {
			in.Body, in.Else = h.list(in.Body), h.list(in.Else)
		}
		if in.Op == ir.Loop {
			out = h.hoist(out, in)
		}
		out = append(out, in)
	}
	return out
}

func (h *hoister) hoist(out []*ir.Instr, loop *ir.Instr) []*ir.Instr {
	ir.Walk(loop.Body, func(in *ir.Instr) {
		if in.Op == ir.Set {
			h.setIn[in.Var.ID] = loop
		}
	})
	kept := loop.Body[:0]
	for _, in := range loop.Body {
		movable := in.Op.Info().Effect <= ir.Pure || in.Op == ir.Get && h.setIn[in.Var.ID] != loop
		for _, arg := range in.Args {
			movable = movable && h.varies[arg.ID] != loop
		}
		// A quotient is bounded on the grounds that its divisor has been checked.
		if (in.Op == ir.Div || in.Op == ir.Rem) && in.Type.IsInt() && in.Args[1].Op != ir.Const {
			movable = false
		}
		if movable {
			out, h.changed = append(out, in), true
		} else {
			kept, h.varies[in.ID] = append(kept, in), loop
		}
	}
	loop.Body = kept
	return out
}

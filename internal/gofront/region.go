package gofront

import (
	"slices"

	"github.com/kiln/kiln/internal/ir"
)

// region is a stretch of code that control can enter or leave as a whole. Values made in it are lost at its end.
type region struct {
	parent *region
	list   *[]*ir.Instr
	depth  int
	// target is what a break out of it names. A block gets one on its first break.
	target *ir.Instr
	breaks int
	// isBlock says that it runs once whenever its parent reaches it.
	isBlock bool
	// dissolved is set for a block that needed no instruction, and so is part of its parent.
	ended, dissolved bool
}

// visible reports whether the values of a region can still be used.
func (r *region) visible() bool {
	for r.dissolved {
		r = r.parent
	}
	return !r.ended
}

// follows reports whether the present place is certain to be reached from the top of a region.
func (c *compiler) follows(home *region) bool {
	for home != nil && home.dissolved {
		home = home.parent
	}
	r := c.region
	for r != home && r.isBlock && r.breaks == 0 {
		r = r.parent
	}
	return r == home
}

// within builds a region that appends to a list.
func (c *compiler) within(list *[]*ir.Instr, build func(*region)) *region {
	r := &region{parent: c.region, list: list, depth: c.region.depth + 1}
	if r.depth > maxNesting {
		c.halt(refusal{"branches, loops and calls nest more than %d deep", "use a switch or a table in place of a long chain of else if"}.with(maxNesting))
	}
	c.region = r
	c.b.Into(list, func() { build(r) })
	c.region, r.ended = r.parent, true
	return r
}

// branch is ir.Builder.If, with regions.
func (c *compiler) branch(condition *ir.Instr, then, otherwise func()) {
	if c.b.Left() {
		return
	} else if condition.Op == ir.Const {
		c.b.If(condition, then, otherwise)
		return
	}
	in := c.b.Op(ir.If, ir.Void, condition)
	c.within(&in.Body, func(*region) { then() })
	if otherwise != nil {
		c.within(&in.Else, func(*region) { otherwise() })
	}
}

// loop repeats what build adds. Its variables have the given lifetime.
func (c *compiler) loop(life *lifetime, build func(*region)) {
	if c.b.Left() {
		return
	}
	in, outer := c.b.Op(ir.Loop, ir.Void), c.life
	c.life = life
	c.within(&in.Body, func(r *region) {
		r.target = in
		build(r)
	})
	c.life = outer
}

// block adds code that can be broken out of. It makes a Block only if a break needs one.
func (c *compiler) block(build func(*region)) {
	start := c.mark()
	r := c.within(c.region.list, func(r *region) {
		r.isBlock = true
		build(r)
	})
	if last := c.mark() - 1; r.breaks == 1 && (*r.list)[last].Target == r.target {
		*r.list, r.breaks = (*r.list)[:last], 0
	}
	if r.dissolved = r.breaks == 0; !r.dissolved {
		r.target.Body = c.cut(start)
		c.b.Append(r.target)
	}
}

// breakFrom goes to the end of a loop or a block.
func (c *compiler) breakFrom(r *region) {
	if c.b.Left() {
		return
	}
	if r.target == nil {
		r.target = c.b.New(ir.Block, ir.Void)
	}
	r.breaks++
	c.b.Break(r.target)
}

// mark returns the length of the present list, and cut takes back what has been added since.
func (c *compiler) mark() int { return len(*c.region.list) }

func (c *compiler) cut(mark int) []*ir.Instr {
	list := c.region.list
	tail := slices.Clone((*list)[mark:])
	*list = (*list)[:mark]
	return tail
}

func (c *compiler) paste(code []*ir.Instr) {
	for _, in := range code {
		c.b.Append(in)
	}
}

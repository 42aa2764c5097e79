package gofront

import (
	"context"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/kiln/kiln/internal/ir"
)

// compiler lowers one kernel.
type compiler struct {
	*program
	b      *ir.Builder
	frame  *frame
	region *region
	life   *lifetime
	// plainEnv is the env of code that is not generic.
	plainEnv *env

	// early holds the results of calls that were made ahead of the expression around them.
	early map[earlyKey][]value
	// statics are by the N of the instruction that stands for each. Strings have one of those each.
	statics []*static
	strings map[string]*ir.Instr

	storage
	steps int
	// halted is set once a limit is passed.
	halted bool
	// blamed holds the lines that have a problem.
	blamed map[ir.Pos]bool
}

// frame is one inlined copy of a function's body, or of the body of a loop over a function.
type frame struct {
	decl *decl
	unit *unit
	env  *env
	vars map[*types.Var]value
	// outer holds the variables that a function literal can see.
	outer *frame
	// origin is where the function was named or written. Unlike callers, the chain of these has a cycle only in recursion.
	origin *frame
	// depth counts the calls that are open.
	depth int

	call  *activation
	jumps []jump
	// leave, in a loop over a function, ends the loop. Its argument then goes on from the frame outside.
	leave func(then func())
}

func lower(ctx context.Context, p *program, e *entry) *ir.Kernel {
	k := new(ir.Kernel)
	k.Name, k.Aliases, k.Block = e.name, e.aliases, e.block
	c := &compiler{program: p, b: ir.NewBuilder(k), region: &region{list: &k.Body}, plainEnv: newEnv(nil, nil),
		early: map[earlyKey][]value{}, statics: []*static{{}}, strings: map[string]*ir.Instr{"": {}}, blamed: map[ir.Pos]bool{}}
	for _, known := range p.problems {
		c.blamed[known.Pos] = true
	}
	c.frame = c.newFrame(e.decl, c.plainEnv)
	c.at(e.decl.pos)
	c.attempt(func() { c.kernel(e) })
	if !c.halted && ctx.Err() == nil {
		c.checkLifetimes()
	}
	return k
}

func (c *compiler) newFrame(d *decl, e *env) *frame {
	return &frame{decl: d, unit: c.units[d.file.pkg], env: e}
}

func (c *compiler) kernel(e *entry) {
	f, info := e.decl.node.(*ast.FuncDecl), c.frame.unit.info
	signature := info.Defs[f.Name].Type().(*types.Signature)
	if e.instance != nil {
		c.frame.env = newEnv(signature.TypeParams(), c.resolveAll(info.Instances[e.instanceName()].TypeArgs, c.plainEnv))
	}
	c.bindAll(signature.Params(), c.parameters(signature.Params()))
	c.statements(f.Body.List)
}

// at sets the position of what follows. A library's code keeps that of the call that led to it.
func (c *compiler) at(pos token.Pos) {
	if pos >= userBase {
		c.b.Pos = c.position(pos)
	}
}

// abandoned is the panic that gives up on a statement.
type abandoned struct{}

// note reports a problem at the present position, unless that line has one.
func (c *compiler) note(r refusal) {
	if !c.blamed[c.b.Pos] {
		c.blamed[c.b.Pos] = true
		c.problems = append(c.problems, problem{c.b.Pos, r})
	}
}

// refuse reports a problem, and gives up on the statement.
func (c *compiler) refuse(r refusal) {
	c.note(r)
	panic(abandoned{})
}

// halt reports a problem, and gives up on the kernel.
func (c *compiler) halt(r refusal) {
	c.halted = true
	c.refuse(r)
}

// abandon gives up on a statement that depends on something that has been refused.
func (c *compiler) abandon() {
	if len(c.problems) == 0 {
		c.note(refusal{"kernels cannot do this", "see the manual's page on Go kernels"})
	}
	panic(abandoned{})
}

// attempt lowers something, and carries on if that is given up, so that one compile finds every problem.
func (c *compiler) attempt(build func()) {
	frame, region, life, jumps := c.frame, c.region, c.life, c.frame.jumps
	// Into puts the builder back in this list, wherever a panic leaves it.
	c.b.Into(region.list, func() {
		defer func() {
			cause := recover()
			if cause == nil {
				return
			}
			c.frame, c.region, c.life, frame.jumps = frame, region, life, jumps
			if _, expected := cause.(abandoned); !expected && len(c.problems) == 0 {
				c.note(refusal{fmt.Sprint("internal compiler error: ", cause), "this is a fault in Kiln: please report it"})
			}
		}()
		build()
	})
}

// step counts work against the limit, and notices a cancelled job.
func (c *compiler) step() {
	if c.steps++; c.steps%256 == 0 && c.ctx.Err() != nil {
		c.halted = true
	}
	if c.halted {
		panic(abandoned{})
	}
	if c.steps+c.b.Kernel().Instrs > maxSteps {
		r := refusal{"kernel %s takes more than %d operations once its calls are inlined", "call large functions from one place, in a loop, or split the kernel"}
		c.halt(r.with(c.b.Kernel().Name, maxSteps))
	}
}

// check is one of Go's implicit checks.
func (c *compiler) check(op ir.Op, x, y *ir.Instr, format string, values ...*ir.Instr) {
	if !c.job.Unchecked {
		c.b.Check(c.b.Op(op, ir.Bool, x, y), format, values...)
	}
}

// fail ends the thread with an error.
func (c *compiler) fail(format string) {
	c.b.Check(c.b.Bool(false), format)
	c.b.Op(ir.Return, ir.Void)
}

func (c *compiler) int(n int64) *ir.Instr { return c.b.Const(ir.I64, n) }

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
	if condition.Op == ir.Const {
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

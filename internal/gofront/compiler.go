package gofront

import (
	"go/ast"
	"go/token"
	"go/types"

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
	// site is the position that the builder's stands for.
	site token.Pos
}

// frame is one inlined copy of a function's body, or of the body of a loop over a function.
type frame struct {
	decl *decl
	unit *unit
	env  *env
	vars map[*types.Var]*value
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

// lower returns the code that build makes of an entry.
func lower(p *program, e *entry, build func(*compiler)) *ir.Kernel {
	k := new(ir.Kernel)
	k.Name, k.Aliases, k.Block = e.name, e.aliases, e.block
	c := &compiler{program: p, b: ir.NewBuilder(k), region: &region{list: &k.Body}, plainEnv: newEnv(nil, nil),
		early: map[earlyKey][]value{}, statics: []*static{{}}, strings: map[string]*ir.Instr{"": {}}}
	c.frame = c.newFrame(e.decl, c.plainEnv)
	c.at(e.decl.pos)
	c.attempt(func() { build(c) })
	if !c.halted && p.ctx.Err() == nil {
		c.attempt(c.checkLifetimes) // Code with errors may lack operands.
	}
	return k
}

func (c *compiler) newFrame(d *decl, e *env) *frame {
	return &frame{decl: d, unit: c.units[d.file.pkg], env: e}
}

func (c *compiler) kernel(e *entry) {
	f, info := e.decl.node.(*ast.FuncDecl), c.frame.unit.info
	signature := info.Defs[f.Name].Type().(*types.Signature)
	c.frame.env = newEnv(signature.TypeParams(), c.typeArguments(e))
	c.bindAll(signature.Params(), c.parameters(signature.Params()))
	c.statements(f.Body.List)
}

func (c *compiler) typeArguments(e *entry) []*typ {
	if e.instance == nil {
		return nil
	}
	return c.resolveAll(c.frame.unit.info.Instances[e.instanceName()].TypeArgs, c.plainEnv)
}

// at sets the position of what follows. A library's code keeps that of the call that led to it.
func (c *compiler) at(pos token.Pos) {
	if pos >= userBase {
		c.site, c.b.Pos = pos, c.position(pos)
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
				c.note(internalError.with(cause))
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
	if c.job.Unchecked {
		return
	}
	if ok := c.b.Op(op, ir.Bool, x, y); ok.Op == ir.Const && ok.N == 0 {
		c.fail(format, values...)
	} else {
		c.b.Check(ok, format, values...)
	}
}

// fail ends the thread with an error.
func (c *compiler) fail(format string, values ...*ir.Instr) {
	c.b.Check(c.b.Bool(false), format, values...)
	c.b.Op(ir.Return, ir.Void)
}

func (c *compiler) int(n int64) *ir.Instr { return c.b.Const(ir.I64, n) }

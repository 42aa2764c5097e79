package gofront

import (
	"context"
	"go/ast"
	"go/token"
	"go/types"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/ir"
)

// Function is a Go function from scalars to a scalar, with all calls inlined.
type Function struct {
	// Code reads argument i with a Param whose N is i. It ends with a Store of the result, to nil.
	Code *ir.Kernel
	// Params and Result are numbers, bools or the narrow floats of package gpu, which the code has as their bits.
	Params []*driver.Type
	Result *driver.Type
}

var (
	notScalarFunction = refusal{"%s does not take one or more numbers and return one", "a function of elements is such as func(x, y float32) float32"}
	notScalar         = refusal{"%s is not the type of an element", "use bool, an integer, a float, gpu.Float16 or gpu.BFloat16"}
	notAlone          = refusal{"a function of elements cannot use threads, shared memory or atomics", "write a kernel"}
)

// CompileFunction compiles the function of a job that has a name, or an instance such as "F[float32]".
func CompileFunction(ctx context.Context, job *driver.Job, files driver.Files, name string) (*Function, error) {
	return withFiles(ctx, job, files, func(p *program) (f *Function, err error) {
		err = p.compile(func(roots []*pkg) { p.findFunction(roots, name) }, func(e *entry) {
			lower(p, e, func(c *compiler) { f = c.scalarFunction(e.decl, c.typeArguments(e)) })
		})
		return f, err
	})
}

func (p *program) findFunction(roots []*pkg, name string) {
	var found *decl
	for _, root := range roots {
		for _, d := range root.names[genericName(name)] {
			if d.tok != token.FUNC || !d.file.named {
				continue
			} else if found != nil {
				p.refuse(d.pos, refusal{"%s is also declared at %v", "rename one, or compile them apart"}.with(d.name(), p.position(found.pos)))
			}
			found = d
		}
	}
	switch {
	case found == nil:
		p.refuseJob(refusal{"there is no function %s", "name a function, or an instance as in F[float32]"}.with(genericName(name)))
	case name != found.name():
		p.addInstance(found, nil, name)
	case found.node.(*ast.FuncDecl).Type.TypeParams != nil:
		p.refuse(found.pos, refusal{name + " is generic", "name an instance, as in " + name + "[float32]"})
	default:
		p.entries = append(p.entries, &entry{decl: found, name: name})
	}
}

func (c *compiler) scalarFunction(d *decl, typeArgs []*typ) *Function {
	declared := c.frame.unit.info.Defs[d.names[0]].(*types.Func)
	signature := declared.Signature()
	if signature.Params().Len() == 0 || signature.Results().Len() != 1 {
		c.refuse(notScalarFunction.with(d.name()))
	} else if len(c.problems) > 0 {
		c.abandon()
	}
	c.frame.env = newEnv(signature.TypeParams(), typeArgs)
	f := &Function{Code: c.b.Kernel()}
	var args []value
	for v := range signature.Params().Variables() {
		t, described := c.scalarType(v)
		f.Params = append(f.Params, described)
		args = append(args, scalarValue(t, c.b.OpN(ir.Param, t.slots[0].scalar, int64(len(args)))))
	}
	t, described := c.scalarType(signature.Results().At(0))
	f.Result = described

	result := c.inline(c.newFrame(d, c.frame.env), signature, d.node.(*ast.FuncDecl).Body, args)[0]
	if c.b.Left() {
		// It always fails, and the check before the Return has ended the thread.
		c.cut(c.mark() - 1)
		result = c.zero(t)
	}
	c.b.Op(ir.Store, ir.Void, c.b.Const(ir.Ptr, 0), result.one())
	c.refuseThreads()
	return f
}

func (c *compiler) scalarType(v *types.Var) (*typ, *driver.Type) {
	c.at(v.Pos())
	t := c.resolve(v.Type(), c.frame.env)
	if path, name := declaredAs(t.source); t.kind != scalarKind && (path != gpuPath || name != "Float16" && name != "BFloat16") {
		c.refuse(notScalar.with(t))
	}
	return t, c.describe(t)
}

func (c *compiler) refuseThreads() {
	ir.Walk(c.b.Kernel().Body, func(in *ir.Instr) {
		shared := in.Op == ir.Address && (in.Memory.Space == ir.Shared || in.Memory.Space == ir.Dynamic)
		if shared || ir.ThreadIndex <= in.Op && in.Op <= ir.DynamicSize || in.Op.Info().Effect == ir.Syncs {
			c.b.Pos = in.Pos
			c.note(notAlone)
		}
	})
}

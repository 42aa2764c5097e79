package gofront

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/kiln/kiln/internal/ir"
)

// activation is a call that is being inlined. A kernel itself has none.
type activation struct {
	results *types.Tuple
	// exit is the block of the body, and life that of the caller.
	exit *region
	life *lifetime
	// values are those of the last return, which was in the region site.
	values  []value
	site    *region
	returns int
	// places collect the results, if they do not come from one return at the top of the body.
	places []value
}

func (c *compiler) funcValue(call func([]value) []value, home *region) value {
	return scalarValue(anyFunc, c.newStatic(&static{call: call, home: home}))
}

func (c *compiler) callExpr(e *ast.CallExpr) []value {
	info := c.frame.unit.info
	if info.Types[e.Fun].IsBuiltin() {
		return c.builtin(nameOf(e.Fun).Name, e)
	}
	c.hoist(e.Fun)
	c.hoist(e.Args...)
	if f, ok := info.Uses[nameOf(e.Fun)].(*types.Func); ok && isPrintf(f) {
		c.printf(e)
		return nil
	}
	f, args := c.expr(e.Fun), c.exprs(e.Args)
	c.at(e.Lparen)
	signature, isPlain := info.Types[e.Fun].Type.(*types.Signature)
	env := c.frame.env
	if !isPlain {
		t := c.typeOf(e.Fun)
		signature, env = t.source.Underlying().(*types.Signature), t.env
	}
	if last := signature.Params().Len() - 1; signature.Variadic() && !e.Ellipsis.IsValid() {
		args = append(args[:last:last], c.pack(c.resolve(signature.Params().At(last).Type(), env), args[last:]))
	}
	return c.invoke(f, args...)
}

// pack makes the slice of a variadic call.
func (c *compiler) pack(t *typ, args []value) value {
	if len(args) == 0 {
		return c.zero(t)
	}
	array := c.temporary(c.arrayOf(c.storable(c.elem(t)), int64(len(args))))
	for i, arg := range args {
		c.fill(&array, array.t.elementField(int64(i)), arg)
	}
	length := c.int(array.t.length)
	return scalarValue(t, array.ptr, length, length)
}

func (c *compiler) invoke(f value, args ...value) []value {
	c.step()
	s := c.statics[f.one().N]
	if c.b.Left() && s.call == nil {
		// The thread has failed on the way here.
		panic(abandoned{})
	} else if s.call == nil {
		c.refuse(refusal{"this calls a nil function", notStatic.hint})
	} else if s.home != nil && !s.home.visible() {
		c.refuse(notStatic)
	}
	return s.call(args)
}

// function returns a declared function or a method, which then takes its receiver first.
func (c *compiler) function(f *types.Func, typeArgs []*typ) value {
	d, origin := c.declOf(f), c.frame
	switch {
	case isPrintf(f):
		c.refuse(refusal{"gpu.Printf can only be called", "call it with a constant format"})
	case d.builtIn:
		return c.funcValue(func(args []value) []value { return c.primitive(f.Name(), typeArgs, args) }, nil)
	}
	signature, e := f.Origin().Signature(), c.plainEnv
	if params := signature.TypeParams(); params != nil {
		e = newEnv(params, typeArgs)
	} else if params := signature.RecvTypeParams(); params != nil {
		e = newEnv(params, typeArgs)
	}
	return c.funcValue(func(args []value) []value {
		for outer := origin; outer != nil; outer = outer.origin {
			if outer.decl == d && outer.outer == nil && sameTypes(outer.env, e) {
				c.refuse(noRecursion.with(f.Name()))
			}
		}
		callee := c.newFrame(d, e)
		callee.origin = origin
		return c.inline(callee, signature, d.node.(*ast.FuncDecl).Body, args)
	}, nil)
}

// sameTypes tells recursion from a generic function that calls another of its instances.
func sameTypes(a, b *env) bool {
	for param, t := range a.args {
		if other := b.args[param]; t.kind != other.kind || t.scalar != other.scalar || t.size != other.size {
			return false
		}
	}
	return true
}

// nested returns a frame for code that is written within another's.
func (f *frame) nested() *frame {
	return &frame{decl: f.decl, unit: f.unit, env: f.env, outer: f, origin: f}
}

func (c *compiler) closure(e *ast.FuncLit) value {
	outer := c.frame
	signature := outer.unit.info.TypeOf(e).(*types.Signature)
	return c.funcValue(func(args []value) []value { return c.inline(outer.nested(), signature, e.Body, args) }, c.region)
}

// method finds a selected method of a value, and the receiver that it takes.
func (c *compiler) method(x value, sel *types.Selection) (f, receiver value) {
	method, path := sel.Obj().(*types.Func), sel.Index()
	if c.declOf(method) == nil {
		// It is that of a constraint.
		t := x.t
		if t.kind == pointerKind {
			t = c.elem(t)
		}
		var found types.Object
		found, path, _ = types.LookupFieldOrMethod(t.source, true, method.Pkg(), method.Name())
		method = found.(*types.Func)
		c.reach(&ast.Ident{NamePos: c.site, Name: method.Name()}, c.declOf(method))
	}
	x = c.descend(x, path[:len(path)-1])
	base := x.t
	if base.kind == pointerKind {
		base = c.elem(base)
	}
	switch wantsPointer := isPointer(method.Signature().Recv().Type()); {
	case wantsPointer && base == x.t:
		x = scalarValue(pointerTo(base), c.address(x))
	case !wantsPointer && base != x.t:
		x = c.dereference(x)
	}
	return c.function(method, base.args), c.keep(x)
}

func (c *compiler) methodValue(x value, sel *types.Selection) value {
	f, receiver := c.method(x, sel)
	// Every call gets the same receiver, so none may change it.
	receiver.frozen, receiver.fresh = receiver.ptr != nil, false
	return c.funcValue(func(args []value) []value { return c.invoke(f, slices.Insert(args, 0, receiver)...) }, c.region)
}

func (c *compiler) methodExpr(sel *types.Selection) value {
	t := c.resolve(sel.Recv(), c.frame.env)
	return c.funcValue(func(args []value) []value {
		f, receiver := c.method(c.as(t, args[0]), sel)
		return c.invoke(f, append([]value{receiver}, args[1:]...)...)
	}, nil)
}

// enter makes a frame the present one.
func (c *compiler) enter(f *frame) {
	if f.depth = c.frame.depth + 1; f.depth > maxCallDepth {
		c.halt(refusal{"calls nest more than %d deep", "all calls are inlined, so no function may call itself"}.with(maxCallDepth))
	}
	c.frame = f
}

func (c *compiler) inline(callee *frame, signature *types.Signature, body *ast.BlockStmt, args []value) []value {
	caller, pos := c.frame, c.b.Pos
	call := &activation{results: signature.Results(), life: c.life}
	callee.call = call
	c.enter(callee)
	if signature.Recv() != nil {
		c.declare(signature.Recv(), args[0])
		args = args[1:]
	}
	c.bindAll(signature.Params(), args)
	for v := range call.results.Variables() {
		if v.Name() != "" {
			c.declare(v, c.zero(c.resolve(v.Type(), callee.env)))
		}
	}
	c.block(func(exit *region) {
		call.exit = exit
		c.statements(body.List)
	})
	c.b.Pos = pos
	results := c.collect(call)
	c.frame = caller
	return results
}

// collect returns the results of a call whose body has been built.
func (c *compiler) collect(call *activation) []value {
	results := make([]value, call.results.Len())
	for i := range results {
		switch {
		case call.returns == 0 && len(c.problems) > 0:
			c.abandon()
		case call.returns == 0:
			results[i] = c.zero(c.resolve(call.results.At(i).Type(), c.frame.env))
		case call.places == nil || call.returns == 1 && call.site.visible() && !call.values[i].t.large():
			results[i] = call.values[i]
		case call.places[i].ptr != nil:
			results[i] = value{t: call.places[i].t, ptr: c.b.Address(call.places[i].ptr.Memory), fresh: true}
		default:
			results[i] = c.read(call.places[i])
		}
	}
	return results
}

func (c *compiler) returnStmt(s *ast.ReturnStmt) {
	if call := c.frame.call; call != nil && call.results.Len() > 0 {
		c.deliver(call, c.returned(call.results, s.Results))
	}
	c.exit()
}

// returned evaluates the results of a return statement.
func (c *compiler) returned(results *types.Tuple, list []ast.Expr) []value {
	c.hoist(list...)
	values := c.exprs(list)
	for i := range results.Len() {
		v := results.At(i)
		t := c.resolve(v.Type(), c.frame.env)
		switch {
		case len(list) > 0:
			values[i] = c.keep(c.as(t, values[i]))
		case v.Name() == "_":
			values = append(values, c.zero(t))
		default:
			values = append(values, c.keep(c.lookup(v)))
		}
	}
	// A pointer or a closure may still see a named result.
	for i, x := range values {
		if v := results.At(i); len(list) > 0 && v.Name() != "" && v.Name() != "_" && x.t.holds&statics == 0 {
			c.write(c.lookup(v), x)
		}
	}
	return values
}

func (c *compiler) deliver(call *activation, values []value) {
	direct := call.returns == 0 && c.region == call.exit
	call.values, call.site = values, c.region
	for i, v := range values {
		if direct {
			break
		}
		if i == len(call.places) {
			place := c.place(v.t, call.life)
			place.home = nil
			call.places = append(call.places, place)
		}
		place := call.places[i]
		if place.ptr != nil {
			place.ptr = c.b.Address(place.ptr.Memory)
		}
		c.write(place, v)
	}
	call.returns++
}

// exit leaves the present function.
func (c *compiler) exit() {
	switch f := c.frame; {
	case f.leave != nil:
		f.leave(c.exit)
	case f.call != nil:
		c.breakFrom(f.call.exit)
	default:
		c.b.Op(ir.Return, ir.Void)
	}
}

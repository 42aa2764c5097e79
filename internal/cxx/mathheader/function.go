package mathheader

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/emit/clike"
	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/lower"
	"github.com/kiln/kiln/internal/scalar"
)

// A function is a template that promotes its arguments, in front of an overload for each type that they can get.

var (
	floats   = []scalar.Type{scalar.Float32, scalar.Float64}
	integers = []scalar.Type{scalar.Int32, scalar.Uint32, scalar.Int64, scalar.Uint64}
	numbers  = slices.Concat(floats, integers)
)

// classes has the types of each class's overloads, and the template of promote.h that chooses among them.
var classes = map[scalar.Class]struct {
	types   []scalar.Type
	promote string
}{
	scalar.Floats: {floats, "__floating"}, scalar.Numbers: {numbers, "__number"}, scalar.Choice: {numbers, "__number"},
	scalar.Compare: {numbers, "__number"}, scalar.Test: {numbers, "__number"},
	scalar.Integers: {integers, "__integer"}, scalar.Bits: {integers, "__integer"}, scalar.Logic: {[]scalar.Type{scalar.Bool}, "__truth"},
}

func function(f *scalar.Function) string {
	class := classes[f.Class]
	p := newPrinter()
	p.Line("namespace __code {")
	for _, t := range class.types {
		p.overload("__do_"+f.Name, f.Takes(t), func(b *ir.Builder, args []*ir.Instr) *ir.Instr { return emit(b, f, args) })
	}
	p.Line("}")
	front := newFront(f.Takes, class.promote)
	if f.Class == scalar.Compare || f.Class == scalar.Test {
		front.result = "bool"
	}
	p.Line("template <%s> __KILN_DEVICE %s %s(%s) {", front.types, front.result, f.Name, front.params)
	p.Line("return __code::__do_%s(%s);", f.Name, front.args)
	p.Line("}")
	return p.String()
}

// gradient takes a gradient and the arguments. Its first template argument is the index of one of those.
func gradient(f *scalar.Function) string {
	takes := func(t scalar.Type) []scalar.Type { return slices.Insert(f.Takes(t), 0, t) }
	front := newFront(takes, "__floating")
	p, choice := newPrinter(), ""
	p.Line("namespace __code {")
	for i, slope := range f.Slopes {
		if slope == nil {
			continue
		}
		for _, t := range floats {
			p.overload("__do_"+slope.Name, takes(t), func(b *ir.Builder, args []*ir.Instr) *ir.Instr {
				return emit(b, slope, append(args, emit(b, f, args[1:])))
			})
		}
		choice += fmt.Sprintf("_Index == %d ? __code::__do_%s(%s) : ", i, slope.Name, front.args)
	}
	p.Line("}")
	p.Line("template <unsigned _Index = 0, %s> __KILN_DEVICE %s %s(%s) {", front.types, front.result, f.Name+gradSuffix, front.params)
	p.Line(`static_assert(_Index < %d, "kiln::%s has no argument of that index");`, f.Arity, f.Name)
	p.Line("return %s0;", choice)
	p.Line("}")
	return p.String()
}

// emit leaves a result free to be fused with a sum, as C++ would.
func emit(b *ir.Builder, f *scalar.Function, args []*ir.Instr) *ir.Instr {
	result := must(scalar.Emit(b, f.Code, args...))
	if result.Op == ir.Rounded {
		return result.Args[0]
	}
	return result
}

// front has the parts of a function's template.
type front struct{ types, params, args, result string }

func newFront(takes func(scalar.Type) []scalar.Type, promote string) front {
	// The arguments that follow a float32 are the ones to promote.
	list := takes(scalar.Float32)
	var types, params, args []string
	for i, t := range list {
		if t == scalar.Float32 {
			types = append(types, fmt.Sprint("_T", i))
		}
	}
	common := "__code::" + promote + "<" + strings.Join(types, ", ") + ">"
	for i, t := range list {
		param, arg := fmt.Sprint("_T", i), fmt.Sprintf("static_cast<%s>(%s)", common, argument(i))
		if t != scalar.Float32 {
			param, arg = map[scalar.Type]string{scalar.Bool: "bool", scalar.Int32: "int"}[t], argument(i)
		}
		params, args = append(params, param+" "+argument(i)), append(args, arg)
	}
	return front{"class " + strings.Join(types, ", class "), strings.Join(params, ", "), strings.Join(args, ", "), common}
}

func argument(index int) string { return fmt.Sprint("__a", index) }

// printer prints functions. In their IR, a Load from a Param is an argument, and the Store is the return.
type printer struct{ clike.Printer }

func newPrinter() *printer {
	p := new(printer)
	p.Dialect, p.Scope = clike.CUDA, p
	return p
}

func (p *printer) overload(name string, params []scalar.Type, build func(*ir.Builder, []*ir.Instr) *ir.Instr) {
	b := ir.NewBuilder(new(ir.Kernel))
	var args []*ir.Instr
	var declared []string
	for i, t := range params {
		// Package lower keeps the Rounded of what is loaded, which here may be the caller's product.
		args = append(args, b.Op(ir.Load, t.Computed(), b.OpN(ir.Param, ir.Ptr, int64(i))))
		declared = append(declared, clike.Type(t.Computed())+" "+argument(i))
	}
	result := build(b, args)
	b.Op(ir.Store, ir.Void, b.OpN(ir.Param, ir.Ptr, int64(len(params))), result)
	k := must(lower.Run(context.Background(), b.Kernel(), lower.Config{Lanes: true, Fuse: true}))

	p.Line("__KILN_DEVICE %s %s(%s) {", clike.Type(result.Type), name, strings.Join(declared, ", "))
	seen := map[*ir.Var]bool{}
	ir.Walk(k.Body, func(in *ir.Instr) {
		if in.Var != nil && !seen[in.Var] {
			seen[in.Var] = true
			p.Define(in.Var.Type, p.Var(in.Var), "0")
		}
	})
	p.List(k.Body)
	p.Line("}")
}

func isArgument(in *ir.Instr) bool { return in.Op == ir.Load && in.Args[0].Op == ir.Param }

// Value implements clike.Scope.
func (p *printer) Value(x *ir.Instr) string {
	if isArgument(x) {
		return argument(int(x.Args[0].N))
	}
	return fmt.Sprint("__t", x.ID)
}

// Var implements clike.Scope.
func (p *printer) Var(v *ir.Var) string { return fmt.Sprint("__v", v.ID) }

// Takes implements clike.Scope.
func (p *printer) Takes(in *ir.Instr) bool {
	switch in.Op {
	case ir.Store:
		p.Line("return %s;", p.Printer.Value(in.Args[1]))
	case ir.Address:
		p.Line("alignas(%d) static const char __table%d[] = %s;", ir.Align, in.ID, clike.Quote(in.Memory.Data))
		p.Define(ir.Ptr, p.Value(in), fmt.Sprint("(ptr)__table", in.ID))
	default:
		return in.Op == ir.Param || isArgument(in)
	}
	return true
}

// must is for what cannot fail, since the tests print every function.
func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

package lower

import (
	"reflect"
	"slices"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/report"
)

// pollInterval is how many iterations a loop runs between looks at the stream's fault, which is slow to read.
const pollInterval = 1 << 12

// reporter turns Check and Print into the accesses that package report describes.
type reporter struct {
	*ir.Builder
	sites map[siteKey]int64
	// argument is the offset of the report.Argument.
	argument   int64
	keepChecks bool
	// A failing thread sets site and values, and breaks from failed.
	failed *ir.Instr
	site   *ir.Var
	values [2]*ir.Var
}

type siteKey struct {
	pos   ir.Pos
	op    ir.Op
	text  string
	types [report.MaxValues]ir.Type
}

func offsetOf[T any](field string) int64 {
	f, _ := reflect.TypeFor[T]().FieldByName(field)
	return int64(f.Offset)
}

// reportOffset is that of the report.Argument, which any one site brings.
func reportOffset(k *ir.Kernel) int64 {
	offsets, _ := (&driver.Kernel{Params: k.Params, Sites: make([]driver.Site, 1)}).Layout()
	return int64(offsets[len(k.Params)])
}

// lowerReports also returns the Block that failing threads break from, if there is one. It starts the kernel, and the rest records the failure.
func lowerReports(k *ir.Kernel, config Config) (changed bool, failed *ir.Instr) {
	var checks, prints, meets bool
	ir.Walk(k.Body, func(in *ir.Instr) {
		checks, prints, meets = checks || in.Op == ir.Check, prints || in.Op == ir.Print, meets || in.Op.Info().Effect == ir.Syncs
	})
	if !checks && !prints {
		return false, nil
	}
	r := &reporter{Builder: ir.NewBuilder(k), sites: map[siteKey]int64{}, argument: reportOffset(k), keepChecks: config.Lanes}
	r.site, r.values = r.Var(ir.U32), [2]*ir.Var{r.Var(ir.I64), r.Var(ir.I64)}
	r.Pos = k.Body[0].Pos
	r.failed = r.New(ir.Block, ir.Void)
	if checks && meets {
		r.pollInLoops(config.Converge)
	}
	ir.Walk(k.Body, r.disguise)
	ir.Rewrite(r.Builder, &k.Body, r.lower)
	if checks && !config.Lanes {
		r.Pos = r.failed.Pos
		r.Op(ir.Return, ir.Void)
		r.failed.Body, k.Body = k.Body, []*ir.Instr{r.failed}
		r.fail(config)
		failed = r.failed
	}
	return true, failed
}

// disguise makes the comparisons in a branch of mergeChecks depend on a load. An
// assembler would otherwise share them with the merged test, and slow that down.
func (r *reporter) disguise(rare *ir.Instr) {
	if rare.Op != ir.If || rare.N != ir.Rare {
		return
	}
	var zero *ir.Instr
	ir.Rewrite(r.Builder, &rare.Body, func(in *ir.Instr) {
		if zero == nil {
			zero = r.OpN(ir.Load, ir.U64, offsetOf[report.Fault]("Zero"), r.param(ir.Ptr, "Fault"))
		}
		if in.Op == ir.Check && in.Args[0].Op == ir.Lt && in.Args[0].Args[1].Type.IsInt() {
			index, bound := in.Args[0].Args[0], in.Args[0].Args[1]
			in.Args[0] = r.Op(ir.Lt, ir.Bool, index, r.Op(ir.Or, bound.Type, bound, r.Convert(bound.Type, zero)))
		}
		r.Append(in)
	})
}

func (r *reporter) lower(in *ir.Instr) {
	switch in.Op {
	case ir.Check:
		r.check(in)
	case ir.Print:
		r.print(in)
	default:
		r.Append(in)
	}
}

func (r *reporter) check(in *ir.Instr) {
	if r.keepChecks {
		in.N = r.siteOf(in, in.Args[1:])
		for i, x := range in.Args[1:] {
			in.Args[1+i] = r.word(x)
		}
		r.Append(in)
		return
	}
	leave := func() {
		r.Set(r.site, r.Const(ir.U32, r.siteOf(in, in.Args[1:])))
		for i, v := range r.values {
			if 1+i < len(in.Args) {
				r.Set(v, r.word(in.Args[1+i]))
			} else {
				r.Set(v, r.Const(v.Type, 0))
			}
		}
		r.Break(r.failed)
	}
	if ok := in.Args[0]; ok.Op == ir.Const {
		r.If(ok, nil, leave)
	} else {
		r.Into(&r.OpN(ir.If, ir.Void, ir.Rare, r.Op(ir.Not, ir.Bool, ok)).Body, leave)
	}
}

// word returns a value as ir.Eval holds it.
func (r *reporter) word(x *ir.Instr) *ir.Instr {
	switch {
	case x.Type == ir.Bool:
		return r.Op(ir.Select, ir.I64, x, r.Const(ir.I64, 1), r.Const(ir.I64, 0))
	case x.Type.IsFloat():
		x = r.Op(ir.Bitcast, x.Type.Unsigned(), x)
	}
	return r.Convert(ir.I64, x)
}

var goTypes = [...]string{
	ir.Bool: "bool", ir.I8: "int8", ir.I16: "int16", ir.I32: "int32", ir.I64: "int64",
	ir.U8: "uint8", ir.U16: "uint16", ir.U32: "uint32", ir.U64: "uint64", ir.F32: "float32", ir.F64: "float64",
}

func (r *reporter) siteOf(in *ir.Instr, values []*ir.Instr) int64 {
	key := siteKey{pos: in.Pos, op: in.Op, text: in.Text}
	site := driver.Site{File: in.Pos.File, Line: in.Pos.Line, Format: in.Text, Print: in.Op == ir.Print}
	for i, x := range values {
		key.types[i], site.Values = x.Type, append(site.Values, goTypes[x.Type])
	}
	if _, known := r.sites[key]; !known {
		k := r.Kernel()
		r.sites[key], k.Sites = int64(len(k.Sites)), append(k.Sites, site)
	}
	return r.sites[key]
}

func (r *reporter) param(t ir.Type, field string) *ir.Instr {
	return r.OpN(ir.Param, t, r.argument+offsetOf[report.Argument](field))
}

func (r *reporter) store(p *ir.Instr, offset int64, x *ir.Instr) {
	r.OpN(ir.Store, ir.Void, offset, p, r.word(x))
}

// fail fills in the stream's fault, if no other thread has. It looks before it swaps, since all may come at once.
// A compiler that runs threads in the lanes of vectors goes through a branch that no lane takes, and
// through each atomic once for every lane. It skips such a loop, if that starts with a plain load.
// For a compare-and-swap, Intel's gives each lane a variable in memory, which every block of a kernel with barriers then sets up.
// It has no fence for the host: driver 580.178 never frees the 2.7 KB that it takes to load a kernel with one.
func (r *reporter) fail(config Config) {
	fault, free := r.OpN(ir.Aligned, ir.Ptr, maxVector, r.param(ir.Ptr, "Fault")), r.Const(ir.U64, 0)
	store := func(field string, values ...*ir.Instr) {
		for i, x := range values {
			r.OpN(ir.Store, ir.Void, offsetOf[report.Fault](field)+int64(i)*x.Type.Size(), fault, x)
		}
	}
	along := func(op ir.Op) []*ir.Instr {
		return []*ir.Instr{r.OpN(op, ir.U32, 0), r.OpN(op, ir.U32, 1), r.OpN(op, ir.U32, 2)}
	}
	isFree := func(load ir.Op) *ir.Instr { return r.Op(ir.Eq, ir.Bool, r.Op(load, ir.U64, fault), free) }
	claim := func() *ir.Instr {
		if config.Masks {
			return r.Op(ir.AtomicSwap, ir.U64, fault, r.Const(ir.U64, 1))
		}
		return r.Op(ir.AtomicCAS, ir.U64, fault, free, r.Const(ir.U64, 1))
	}
	take := func() {
		r.If(r.Op(ir.Eq, ir.Bool, claim(), free), func() {
			store("Step", r.param(ir.U64, "Step"), r.param(ir.U64, "Kernel"))
			store("Values", r.Get(r.values[0]), r.Get(r.values[1]))
			site := r.Get(r.site)
			store("Site", slices.Concat([]*ir.Instr{site}, along(ir.BlockIndex), along(ir.ThreadIndex), []*ir.Instr{site})...)
		}, nil)
	}
	if !config.Converge {
		r.If(isFree(ir.AtomicLoad), take, nil)
		return
	}
	r.Loop(func(loop *ir.Instr) { r.If(isFree(ir.Load), take, func() { r.Break(loop) }) })
}

func (r *reporter) print(in *ir.Instr) {
	output := r.param(ir.Ptr, "Output")
	index := r.Op(ir.AtomicAdd, ir.U64, output, r.Const(ir.U64, 1))
	r.If(r.Op(ir.Lt, ir.Bool, index, r.Const(ir.U64, report.MaxLines)), func() {
		line, start := r.OpN(ir.Offset, ir.Ptr, int64(reflect.TypeFor[report.Line]().Size()), output, index), offsetOf[report.Output]("Lines")
		at := offsetOf[report.Line]
		r.store(line, start+at("Kernel"), r.param(ir.U64, "Kernel"))
		r.store(line, start+at("Site"), r.Const(ir.U64, r.siteOf(in, in.Args)))
		for i, x := range in.Args {
			r.store(line, start+at("Values")+8*int64(i), x)
		}
	}, nil)
}

// pollInLoops ends a thread that may be waiting for one that has failed. Such
// a loop has no counter, and reads what other threads write. A fault of an earlier
// launch ends it too: this one could not record its own, and its results count as spoilt.
func (r *reporter) pollInLoops(narrowed bool) {
	k := r.Kernel()
	homes := ir.Homes(k)
	ir.Rewrite(r.Builder, &k.Body, func(loop *ir.Instr) {
		if loop.Op == ir.Loop && mayWait(loop, homes, narrowed) {
			count, body := r.Var(ir.U32), loop.Body
			r.Set(count, r.Const(ir.U32, 0))
			loop.Body = nil
			r.Into(&loop.Body, func() {
				n := r.Op(ir.Add, ir.U32, r.Get(count), r.Const(ir.U32, 1))
				r.Set(count, n)
				r.If(r.Op(ir.Eq, ir.Bool, r.Op(ir.And, ir.U32, n, r.Const(ir.U32, pollInterval-1)), r.Const(ir.U32, 0)), func() {
					taken := r.Op(ir.AtomicLoad, ir.U64, r.param(ir.Ptr, "Fault"))
					r.If(r.Op(ir.Ne, ir.Bool, taken, r.Const(ir.U64, 0)), func() { r.Op(ir.Return, ir.Void) }, nil)
				}, nil)
			})
			loop.Body = append(loop.Body, body...)
		}
		r.Append(loop)
	})
}

// isReporting reports whether an atomic of a lowered kernel only polls for a failure, records one, or prints.
func isReporting(k *ir.Kernel, atomic *ir.Instr) bool {
	p := atomic.Args[0]
	if p.Op == ir.Aligned {
		p = p.Args[0]
	}
	return p.Op == ir.Param && p.N >= reportOffset(k)
}

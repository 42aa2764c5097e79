package interp_test

import (
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/ir"
)

// generator makes a kernel of random control flow, with meetings wherever they fall.
type generator struct {
	builder
	*rand.Rand
	values  []*ir.Instr
	vars    []*ir.Var
	targets []*ir.Instr
	// meeting is Barrier or Shuffle. Both in one kernel could deadlock.
	meeting ir.Op
	budget  int
}

func pick[T any](g *generator, list []T) T {
	// The later ones are the likelier, so that scopes are short.
	return list[max(g.IntN(len(list)), g.IntN(len(list)))]
}

func (g *generator) condition() *ir.Instr {
	return g.with(ir.Lt, g.with(ir.Rem, pick(g, g.values), 5), 1+g.IntN(3))
}

// observe folds a value into the thread's result.
func (g *generator) observe(x *ir.Instr) {
	p, i := g.pointer(0), g.thread()
	g.store(p, i, g.Op(ir.Add, ir.U32, g.with(ir.Mul, g.load(ir.U32, p, i), 31), x))
}

func (g *generator) list() {
	values, vars := g.values, g.vars
	for n := 1 + g.IntN(8); n > 0 && g.budget > 0 && !g.Left(); n-- {
		g.budget--
		g.statement()
	}
	g.values, g.vars = values, vars
}

func (g *generator) enclosed(target *ir.Instr) {
	g.targets = append(g.targets, target)
	g.list()
	g.targets = g.targets[:len(g.targets)-1]
}

func (g *generator) statement() {
	x, y := pick(g, g.values), pick(g, g.values)
	var result *ir.Instr
	switch g.IntN(16) {
	case 0, 1:
		result = g.Op(pick(g, []ir.Op{ir.Add, ir.Mul, ir.Xor, ir.Sub}), ir.U32, x, y)
	case 2:
		result = g.Convert(ir.U32, g.Convert(pick(g, []ir.Type{ir.U8, ir.I16, ir.I32, ir.I64}), x))
	case 3, 4:
		result = g.Get(pick(g, g.vars))
	case 5:
		g.Set(pick(g, g.vars), x)
	case 6:
		v := pick(g, g.vars)
		g.Set(v, g.Op(ir.Add, ir.U32, g.Get(v), x))
	case 7:
		v := g.Var(ir.U32)
		g.If(g.Op(ir.Lt, ir.Bool, x, pick(g, []*ir.Instr{y, g.u32(0), g.u32(0)})), func() { g.Set(v, x) }, func() { g.Set(v, y) })
		g.vars = append(slices.Clip(g.vars), v)
	case 8:
		g.If(g.condition(), g.list, pick(g, []func(){g.list, nil}))
	case 9:
		g.Block(g.enclosed)
	case 10:
		g.loop()
	case 11:
		g.when(g.condition(), g.leave)
	case 12:
		result = g.meet(x)
	default:
		g.observe(x)
		g.observe(g.Get(pick(g, g.vars)))
	}
	if result != nil {
		g.values = append(slices.Clip(g.values), result)
	}
}

func (g *generator) loop() {
	if len(g.targets) > 4 {
		return
	}
	g.count(g.with(ir.Rem, pick(g, g.values), 7), func(i *ir.Instr) {
		values := g.values
		g.values = append(slices.Clip(values), i)
		if g.IntN(2) == 0 {
			// An atomic whose result is used makes the loop give way to other threads.
			g.observe(g.Op(ir.AtomicLoad, ir.U32, g.element(ir.U32, g.pointer(0), g.thread())))
		}
		g.Block(g.enclosed)
		g.values = values
	})
}

func (g *generator) leave() {
	if len(g.targets) == 0 || g.IntN(8) == 0 {
		g.do(ir.Return)
	} else {
		g.Break(pick(g, g.targets))
	}
}

func (g *generator) meet(x *ir.Instr) *ir.Instr {
	if g.meeting == ir.Barrier {
		g.do(ir.Barrier)
		return nil
	}
	// Only a lane that the ballot shows to be there gives a defined value.
	offer, source := g.with(ir.Or, x, 1), g.with(ir.Rem, pick(g, g.values), 32)
	votes := g.Convert(ir.U32, g.Op(ir.Ballot, ir.U64, g.Bool(true)))
	there := g.with(ir.And, g.Op(ir.Shr, ir.U32, votes, source), 1)
	return g.Op(ir.Add, ir.U32, votes, g.Op(ir.Mul, ir.U32, there, g.Op(ir.Shuffle, ir.U32, offer, source)))
}

func randomKernel(seed uint64) *ir.Kernel {
	return build(func(b builder) {
		g := &generator{builder: b, Rand: rand.New(rand.NewPCG(seed, 3)), meeting: []ir.Op{ir.Barrier, ir.Shuffle}[seed%2], budget: 80}
		g.values = []*ir.Instr{b.thread(), b.with(ir.Shr, b.thread(), 5), b.with(ir.Add, b.block(), 3), b.with(ir.Add, b.block(), 11)}
		for _, x := range g.values[1:] {
			g.vars = append(g.vars, b.Var(ir.U32))
			b.Set(g.vars[len(g.vars)-1], x)
		}
		for g.budget > 0 {
			g.Block(g.enclosed)
		}
		g.observe(g.Get(g.vars[2]))
	})
}

// walker is the reference: it runs one thread straight from the tree.
type walker struct {
	thread       int
	values, vars []int64
	result       *uint32
	// warp holds the offers of the last meeting, and 0 for a lane that was not there.
	warp *[32]int64
	wait func(offer int64) bool
}

// list returns the Break or Return that ended it, if one did.
func (w *walker) list(body []*ir.Instr) *ir.Instr {
	for _, in := range body {
		var left *ir.Instr
		switch in.Op {
		case ir.If:
			left = w.list([][]*ir.Instr{in.Else, in.Body}[w.values[in.Args[0].ID]])
		case ir.Block:
			left = w.list(in.Body)
		case ir.Loop:
			for left == nil {
				left = w.list(in.Body)
			}
		case ir.Break, ir.Return:
			return in
		default:
			w.values[in.ID] = w.instr(in)
		}
		if left != nil && left.Target != in {
			return left
		}
	}
	return nil
}

func (w *walker) instr(in *ir.Instr) (result int64) {
	var x [3]int64
	for i, arg := range in.Args {
		x[i] = w.values[arg.ID]
	}
	switch in.Op {
	case ir.Const:
		return in.N
	case ir.ThreadIndex:
		return int64(w.thread)
	case ir.BlockIndex, ir.Param, ir.Offset, ir.Barrier:
	case ir.Get:
		return w.vars[in.Var.ID]
	case ir.Set:
		w.vars[in.Var.ID] = x[0]
	case ir.Load, ir.AtomicLoad:
		return int64(*w.result)
	case ir.Store:
		*w.result = uint32(x[1])
	case ir.Shuffle:
		w.wait(x[0])
		return w.warp[x[1]]
	case ir.Ballot:
		w.wait(x[0])
		for lane, vote := range w.warp {
			result |= vote << lane
		}
	default:
		return ir.Eval(in.Op, in.Type, in.Args[0].Type, x[0], x[1], x[2])
	}
	return result
}

// walkWarp runs the threads that have the results, each up to its next meeting in turn.
func walkWarp(k *ir.Kernel, first int, results []uint32) {
	var warp [32]int64
	var threads []func() (int64, bool)
	for i := range results {
		next, _ := iter.Pull(func(wait func(int64) bool) {
			w := walker{first + i, make([]int64, k.Instrs), make([]int64, len(k.Vars)), &results[i], &warp, wait}
			w.list(k.Body)
		})
		threads = append(threads, next)
	}
	for running := true; running; {
		var offers [32]int64
		for i, next := range threads {
			offers[i], _ = next()
		}
		warp, running = offers, offers != [32]int64{}
	}
}

func TestRandomControlFlowAgreesWithThreadsRunAlone(t *testing.T) {
	const threads = 75
	r := newRig(t)
	got, address := zeros[uint32](r, threads)
	debugged := 0
	for seed := range uint64(800) {
		k, want := randomKernel(seed), make([]uint32, threads)
		for first := 0; first < threads; first += 32 {
			walkWarp(k, first, want[first:min(first+32, threads)])
		}
		clear(got)
		// In a kernel that only shuffles, all that the debugger can find is threads that step around a shuffle.
		r.debug = seed%4 == 1
		fault := r.load(k).try(1, threads, address)
		if r.debug && strings.Contains(fault, "divergent warp operation") {
			clear(got)
			r.debug = false
			fault = r.load(k).try(1, threads, address)
		}
		if fault != "" || !slices.Equal(got, want) {
			t.Fatalf("seed %d gives\n%v %s, want\n%v\n%v", seed, got, fault, want, k)
		}
		if r.debug {
			debugged++
		}
	}
	if debugged < 20 {
		t.Errorf("only %d kernels ran to their end under the debugger", debugged)
	}
}

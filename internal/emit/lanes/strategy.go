package lanes

import (
	"slices"

	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/lower"
)

const (
	// maxLocal is the most Local memory of a thread with which a block's threads still run side by side.
	maxLocal = 1024
	// minThreads is the smallest declared block that is worth vectorising.
	minThreads = 4
	// scatterCost is a scattered access in operations on vectors.
	scatterCost = 5
	// maxPoll is the most operations in a turn of a counted loop that is taken for a wait.
	maxPoll = 32
)

// analyse chooses how a kernel is run.
func analyse(k *ir.Kernel, spins map[*ir.Instr]bool, scalar bool) *analysis {
	a := &analysis{k: k, homes: ir.Homes(k), live: liveness{}, spins: spins}
	a.live.before(k.Body, noVars, true)
	for _, m := range k.Memories {
		if m.Space == ir.Local {
			a.localSize += roundUp(m.Size, ir.Align)
		}
	}
	small := k.Block != [3]int{} && k.Block[0] < minThreads
	a.patient = len(a.spins) > 0
	a.scalar = scalar || a.patient || a.localSize > maxLocal || small
	a.restart(nil)
	if !a.scalar {
		a.unmasked = map[*ir.Instr]bool{}
		ir.Walk(k.Body, func(in *ir.Instr) {
			if isAccess(in) && a.pattern(in) == scattered || in.Op == ir.Check && a.kind(in.Args[0]) == varying {
				a.unmasked[in] = true
			}
		})
		a.restart(a.loneLoops())
	}
	if !a.patient && a.overtakes(k.Body, false, false) {
		a.patient, a.scalar = true, true
		a.restart(nil)
	}
	return a
}

func (a *analysis) restart(lone []*ir.Instr) {
	a.spreads, a.places, a.apart = make([]spread, a.k.Instrs), make([]placement, a.k.Instrs), make([]bool, len(a.k.Vars))
	for _, c := range lone {
		a.places[c.ID] = alone
	}
	a.settle()
}

// findSpins returns the loops that may be waiting for what another thread does atomically.
// In plain code, which is not optimised, a wait with a count cannot be told from work.
func findSpins(k *ir.Kernel, plain bool) map[*ir.Instr]bool {
	spins, openEnded := map[*ir.Instr]bool{}, lower.OpenEnded(k)
	ir.Walk(k.Body, func(loop *ir.Instr) {
		if loop.Op != ir.Loop {
			return
		}
		own := retried(loop)
		looks := func(x *ir.Instr) bool { return x.Op.IsAtomic() && x != own && !lower.Reports(k, x) }
		if ir.Contains(loop.Body, func(in *ir.Instr) bool { return slices.ContainsFunc(in.Args, looks) }) &&
			(plain || slices.Contains(openEnded, loop) || onlyPolls(loop)) {
			spins[loop] = true
		}
	})
	return spins
}

// onlyPolls reports whether a loop does little but look at a fixed place, until it leaves.
func onlyPolls(loop *ir.Instr) bool {
	var turn []*ir.Instr
	for _, in := range loop.Body {
		if in.Op != ir.If || !ir.Leaves(in.Body) || len(in.Else) > 0 {
			ir.Walk([]*ir.Instr{in}, func(each *ir.Instr) { turn = append(turn, each) })
		}
	}
	polls := func(in *ir.Instr) bool {
		return (in.Op == ir.AtomicLoad || in.Op == ir.AtomicSwap || in.Op == ir.AtomicCAS) && !slices.Contains(turn, in.Args[0])
	}
	return len(turn) <= maxPoll && slices.ContainsFunc(turn, polls) && !slices.ContainsFunc(turn, isAccess)
}

// retried returns the AtomicCAS of a loop that goes round again only if another thread has just changed the memory.
func retried(loop *ir.Instr) *ir.Instr {
	bare := func(x *ir.Instr) *ir.Instr {
		for x.Op == ir.Bitcast || x.Op == ir.Rounded || x.Op == ir.Convert && x.Type.IsInt() && x.Args[0].Type.IsInt() && x.Type.Size() == x.Args[0].Type.Size() {
			x = x.Args[0]
		}
		return x
	}
	at := slices.IndexFunc(loop.Body, func(in *ir.Instr) bool { return in.Op == ir.AtomicCAS })
	if at < 0 {
		return nil
	}
	swap := loop.Body[at]
	expected := bare(swap.Args[1])
	var leaves, renews bool
	for _, in := range loop.Body[at:] {
		if in.Op == ir.If && in.Args[0].Op == ir.Eq && ir.Leaves(in.Body) {
			x, y := bare(in.Args[0].Args[0]), bare(in.Args[0].Args[1])
			leaves = leaves || x == swap && y == expected || x == expected && y == swap
		}
		renews = renews || in.Op == ir.Set && in.Var == expected.Var && bare(in.Args[0]) == swap
	}
	if leaves && renews {
		return swap
	}
	return nil
}

// overtakes reports whether threads might wait at the end of a construct with work still to do,
// while others in it are at a barrier that should wait for them. Followed says that there is such work after the list.
func (a *analysis) overtakes(body []*ir.Instr, waiting, followed bool) bool {
	acts := func(in *ir.Instr) bool { return in.Op == ir.Store || in.Op.Info().Effect == ir.Syncs }
	for i, in := range slices.Backward(body) {
		switch {
		case (in.Op == ir.Barrier || in.Op == ir.WarpBarrier) && waiting:
			return true
		case in.Op >= ir.If && a.places[in.ID] <= parted:
			inner := waiting || a.places[in.ID] == parted && (followed || meets(in.Body) && meets(in.Else))
			if a.overtakes(in.Body, inner, followed || in.Op == ir.Loop) || a.overtakes(in.Else, inner, followed) {
				return true
			}
		}
		followed = followed || ir.Contains(body[i:i+1], acts)
	}
	return false
}

func meets(body []*ir.Instr) bool {
	return ir.Contains(body, func(in *ir.Instr) bool { return in.Op.Meets() })
}

// loneLoops lists the loops that are quicker for one thread at a time, each with as much around it as its exits need.
func (a *analysis) loneLoops() (lone []*ir.Instr) {
	ir.Walk(a.k.Body, func(loop *ir.Instr) {
		if loop.Op != ir.Loop || retried(loop) == nil && !a.scatters(loop) {
			return
		}
		for c := loop; c != nil && !meets([]*ir.Instr{c}); c = a.homes[c.ID] {
			if a.standsAlone(c) {
				lone = append(lone, c)
				return
			}
		}
	})
	return lone
}

// scatters reports whether a loop would spend its time on what neighbouring threads cannot do together.
func (a *analysis) scatters(loop *ir.Instr) bool {
	balance := 0
	streams := ir.Contains(loop.Body, func(in *ir.Instr) bool {
		switch {
		case isAccess(in) && a.pattern(in) == scattered, noVectorForm(in) && a.kind(in) == varying:
			balance -= scatterCost
		case isAccess(in):
			return a.pattern(in) != single
		case (in.Op == ir.Min || in.Op == ir.Max) && in.Type.IsFloat() && a.kind(in) == varying:
			// Outside a vector, Go's rule for NaN and zeros takes a long chain of instructions.
			balance += scatterCost
		case in.Op.Info().Effect == ir.Pure && a.kind(in) == varying:
			balance++
		}
		return false
	})
	return !streams && balance < 0
}

func roundUp(n, to int64) int64 { return (n + to - 1) / to * to }

package lanes

import (
	"slices"

	"github.com/kiln/kiln/internal/ir"
)

// prepare rewrites a kernel so that more of its values are seen to follow the thread's index.
func prepare(k *ir.Kernel) {
	b := ir.NewBuilder(k)
	accesses := make([]int, len(k.Vars))
	ir.Walk(k.Body, func(in *ir.Instr) {
		if in.Var != nil {
			accesses[in.Var.ID]++
		}
	})
	bases := map[*ir.Var]*ir.Instr{}
	findBases(k.Body, accesses, bases)
	ir.Rewrite(b, &k.Body, func(in *ir.Instr) {
		switch {
		case in.Op == ir.If:
			joinGuards(b, in)
		case in.Op == ir.Offset:
			in.Args[1] = b.Convert(ir.I64, in.Args[1])
		case in.Op == ir.Get && bases[in.Var] != nil:
			in.Op, in.Var, in.Args = ir.Add, nil, []*ir.Instr{bases[in.Var], b.Get(in.Var)}
		case in.Op == ir.Set && bases[in.Var] == in.Args[0]:
			in.Args[0] = b.Const(in.Var.Type, 0)
		case in.Op == ir.Set && bases[in.Var] != nil:
			// One term of the sum was the variable, and is now its base plus its progress.
			terms := slices.Clone(in.Args[0].Args)
			i := slices.IndexFunc(terms, func(x *ir.Instr) bool { return x.Op == ir.Add && x.Args[1].Var == in.Var })
			terms[i] = terms[i].Args[1]
			in.Args[0] = b.Op(ir.Add, in.Var.Type, terms...)
		}
		b.Append(in)
	})
}

// findBases finds the counters that are set before a loop and only added to within it. Each is
// made to count from 0, so that all threads can share it though they started apart.
func findBases(body []*ir.Instr, accesses []int, bases map[*ir.Var]*ir.Instr) {
	starts := map[*ir.Var]*ir.Instr{}
	for _, in := range body {
		switch {
		case in.Op == ir.Set && in.Var.Type.IsInt() && in.Args[0].Op != ir.Const:
			starts[in.Var] = in.Args[0]
		case in.Op == ir.Loop && len(starts) > 0:
			uses, sets := map[*ir.Var]int{}, map[*ir.Var][]*ir.Instr{}
			inside := map[*ir.Instr]bool{}
			ir.Walk(in.Body, func(each *ir.Instr) {
				if starts[each.Var] == nil {
					return
				}
				if uses[each.Var]++; each.Op == ir.Set {
					sets[each.Var] = append(sets[each.Var], each.Args[0])
				}
				inside[each] = true
			})
			for v, to := range sets {
				isOwn := func(x *ir.Instr) bool { return inside[x] && x.Var == v }
				if uses[v] == accesses[v.ID]-1 && len(to) == 1 && to[0].Op == ir.Add && isOwn(to[0].Args[0]) != isOwn(to[0].Args[1]) {
					bases[v] = starts[v]
				}
			}
		}
		if in.Op >= ir.If {
			findBases(in.Body, accesses, bases)
			findBases(in.Else, accesses, bases)
		}
	}
}

// maxGuard is the most operations that are done needlessly to test two conditions at once.
const maxGuard = 12

// joinGuards makes one If of an If that holds only another.
func joinGuards(b *ir.Builder, outer *ir.Instr) {
	if len(outer.Else) > 0 || len(outer.Body) == 0 || len(outer.Body) > maxGuard {
		return
	}
	inner, rest := outer.Body[len(outer.Body)-1], outer.Body[:len(outer.Body)-1]
	if inner.Op != ir.If || len(inner.Else) > 0 || slices.ContainsFunc(rest, func(in *ir.Instr) bool { return in.Op.Info().Effect > ir.Pure }) {
		return
	}
	for _, in := range rest {
		b.Append(in)
	}
	outer.Args[0], outer.Body = b.Op(ir.And, ir.Bool, outer.Args[0], inner.Args[0]), inner.Body
}

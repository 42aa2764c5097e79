package lower

import (
	"slices"

	"github.com/kiln/kiln/internal/ir"
)

// fuse turns each sum that has a product as an operand into an FMA.
func fuse(k *ir.Kernel) (changed bool) {
	b := ir.NewBuilder(k)
	rewrite(b, &k.Body, func(in *ir.Instr) {
		if (in.Op == ir.Add || in.Op == ir.Sub) && in.Type.IsFloat() {
			// The later product is the one that is least likely to be needed by itself.
			side := truth(in.Args[1].Op == ir.Mul && (in.Args[0].Op != ir.Mul || in.Args[1].ID > in.Args[0].ID))
			if product, term := in.Args[side], in.Args[1-side]; product.Op == ir.Mul {
				factor := product.Args[0]
				if in.Op == ir.Sub && side == 0 {
					term = b.Op(ir.Neg, in.Type, term)
				} else if in.Op == ir.Sub {
					factor = b.Op(ir.Neg, in.Type, factor)
				}
				in.Op, in.Args, changed = ir.FMA, append(in.Args[:0], factor, product.Args[1], term), true
			}
		}
		b.Append(in)
	})
	sweep(k)
	return changed
}

// scheduleChecks moves checks above the loads before them. A load cannot start
// until the branch of its check is passed, so loads that alternate with checks
// would wait for each other, and could not be merged into wide ones.
func scheduleChecks(k *ir.Kernel) bool {
	// held marks the instructions that have been put off, and set the variables that those set.
	held, set := make([]bool, k.Instrs), map[*ir.Var]bool{}
	var schedule func(body []*ir.Instr)
	schedule = func(body []*ir.Instr) {
		var later []*ir.Instr
		out := body[:0]
		flush := func() {
			for _, in := range later {
				out, held[in.ID], set[in.Var] = append(out, in), false, false
			}
			later = later[:0]
		}
		for _, in := range body {
			waits := slices.ContainsFunc(in.Args, func(arg *ir.Instr) bool { return held[arg.ID] })
			switch effect := in.Op.Info().Effect; {
			case in.Op == ir.Load || in.Op == ir.Set || effect == ir.Pure && waits:
				later, held[in.ID], set[in.Var] = append(later, in), true, true
				continue
			case waits || in.Op == ir.Get && set[in.Var] || effect > ir.Reads && in.Op != ir.Check:
				flush()
			}
			schedule(in.Body)
			schedule(in.Else)
			out = append(out, in)
		}
		flush()
	}
	schedule(k.Body)
	return true
}

package lower

import "github.com/kiln/kiln/internal/ir"

// unscaleRoots drops the scaling with which gmath.Rsqrt keeps subnormals from an instruction that may flush them.
func unscaleRoots(k *ir.Kernel) (changed bool) {
	ir.Walk(k.Body, func(in *ir.Instr) {
		if root := scaled(in, 0x1p12); root != nil && root.Op == ir.Rsqrt {
			operand := unwrap(root.Args[0])
			if x := scaled(operand, 0x1p24); x != nil && operand.Args[0] == in.Args[0] {
				in.Op, in.Args, changed = ir.Rsqrt, append(in.Args[:0], x), true
			}
		}
	})
	if changed {
		Prune(k)
	}
	return changed
}

// scaled returns x, if an instruction chooses between x*factor and x.
func scaled(in *ir.Instr, factor float64) *ir.Instr {
	if in.Op != ir.Select || in.Type != ir.F32 {
		return nil
	}
	product, x := in.Args[1], in.Args[2]
	if product.Op != ir.Mul || product.Args[0] != x || product.Args[1].Op != ir.Const || ir.FloatOf(ir.F32, product.Args[1].N) != factor {
		return nil
	}
	return x
}

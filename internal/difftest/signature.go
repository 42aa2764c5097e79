package difftest

import (
	"fmt"

	"github.com/kiln/kiln/internal/ir"
)

// Types lists a set.
func Types(set ir.TypeSet) (types []ir.Type) {
	for t := ir.Void; t <= ir.Ptr; t++ {
		if set.Has(t) {
			types = append(types, t)
		}
	}
	return types
}

// Signature is an operation with its types. Operands that it lacks are Void.
type Signature struct {
	Op       ir.Op
	Result   ir.Type
	Operands [3]ir.Type
}

func (s Signature) String() string {
	return fmt.Sprintf("%v %v of %v", s.Op, s.Result, s.Operands[:len(s.Op.Info().Operands)])
}

// Eval is ir.Eval.
func (s Signature) Eval(a, b, c int64) int64 { return ir.Eval(s.Op, s.Result, s.Operands[0], a, b, c) }

// Signatures lists every Pure operation on numbers and bools that the IR's table allows.
func Signatures() (all []Signature) {
	for op := range ir.Ops {
		info := op.Info()
		if info.Effect != ir.Pure {
			continue
		}
		for _, result := range Types(info.Result &^ (1 << ir.Ptr)) {
			for _, first := range Types(resolve(info.Operands[0], result, ir.Void) &^ (1 << ir.Ptr)) {
				s := Signature{op, result, [3]ir.Type{first}}
				for i, set := range info.Operands[1:] {
					s.Operands[1+i] = Types(resolve(set, result, first))[0]
				}
				if op != ir.Bitcast || first.Size() == result.Size() {
					all = append(all, s)
				}
			}
		}
	}
	return all
}

func resolve(set ir.TypeSet, result, first ir.Type) ir.TypeSet {
	switch set {
	case ir.Same:
		return 1 << result
	case ir.AsFirst:
		return 1 << first
	}
	return set
}

package ir

import (
	"errors"
	"fmt"

	"github.com/kiln/kiln/internal/report"
)

// Verify checks a kernel's types and scopes.
func Verify(k *Kernel) error {
	v := verifier{k, make([]*Instr, k.Instrs), make([]bool, k.Instrs)}
	if err := v.list(k.Body); err != nil {
		return fmt.Errorf("invalid IR in %s: %w", k.Name, err)
	}
	return nil
}

type verifier struct {
	kernel *Kernel
	// visible holds, by ID, the results that may be used and the targets that are open.
	visible []*Instr
	seen    []bool
}

func (v *verifier) sees(in *Instr) bool {
	return in != nil && int(in.ID) < len(v.visible) && v.visible[in.ID] == in
}

func (v *verifier) list(body []*Instr) error {
	for i, in := range body {
		err := v.instr(in)
		if err == nil && in.Op >= Break && i != len(body)-1 {
			err = errors.New("it is not the last of its list")
		}
		if err != nil {
			return fmt.Errorf("%v: %v %v: %w", in.Pos, in.Op, in.Type, err)
		}
		v.visible[in.ID], v.seen[in.ID] = in, true
		for _, inner := range [...][]*Instr{in.Body, in.Else} {
			if err := v.list(inner); err != nil {
				return err
			}
		}
		if in.Type == Void {
			v.visible[in.ID] = nil
		}
	}
	for _, in := range body {
		v.visible[in.ID] = nil
	}
	return nil
}

func (v *verifier) instr(in *Instr) error {
	if err := v.operands(in); err != nil {
		return err
	}
	switch k := v.kernel; {
	case int(in.ID) >= len(v.seen) || v.seen[in.ID]:
		return errors.New("its ID is not its own")
	case !in.Op.Info().Result.Has(in.Type):
		return errors.New("it has no such result")
	case in.Op == Const && in.N != Wrap(in.Type, in.N):
		return errors.New("its value does not fit")
	case in.Op == Bitcast && in.Type.Size() != in.Args[0].Type.Size():
		return errors.New("the sizes differ")
	case ThreadIndex <= in.Op && in.Op <= GridSize && uint64(in.N) > 2:
		return errors.New("there is no such axis")
	case (in.Op == Get || in.Op == Set) && (in.Var == nil || !holds(k.Vars, in.Var.ID, in.Var)):
		return errors.New("its variable is not the kernel's")
	case in.Op == Get && in.Var.Type != in.Type, in.Op == Set && in.Var.Type != in.Args[0].Type:
		return fmt.Errorf("its variable is %v", in.Var.Type)
	case in.Op == Address && (in.Memory == nil || !holds(k.Memories, in.Memory.ID, in.Memory)):
		return errors.New("its memory is not the kernel's")
	case in.Op == Break && (!v.sees(in.Target) || in.Target.Op != Loop && in.Target.Op != Block):
		return errors.New("its target does not enclose it")
	case len(in.Body) > 0 && (in.Op < If || in.Op > Block), len(in.Else) > 0 && in.Op != If:
		return errors.New("it encloses instructions")
	}
	return nil
}

func holds[T comparable](list []T, i int32, item T) bool {
	return int(i) < len(list) && list[i] == item
}

func (v *verifier) operands(in *Instr) error {
	want := in.Op.Info().Operands
	if extra := len(in.Args) - len(want); extra < 0 || extra > map[Op]int{Check: 2, Print: report.MaxValues}[in.Op] {
		return fmt.Errorf("it has %d operands", len(in.Args))
	}
	for i, arg := range in.Args {
		if !v.sees(arg) {
			return fmt.Errorf("operand %d is not visible", i)
		}
		allowed := numbers | boolean
		if i < len(want) {
			allowed = want[i]
		}
		switch allowed {
		case Same:
			allowed = 1 << in.Type
		case AsFirst:
			allowed = 1 << in.Args[0].Type
		}
		if !allowed.Has(arg.Type) {
			return fmt.Errorf("operand %d is %v", i, arg.Type)
		}
	}
	return nil
}

package clike

import (
	"maps"

	"github.com/kiln/kiln/internal/ir"
)

// Language is a table for whole kernels, in a language where the code is that of one thread and the device runs many.
//
// Its templates have more words than a dialect's. $S is the qualifier of the memory that the first operand points
// to. For an input along an axis, $A is the axis as x, y or z, and $N as a number. Of an Offset, $N is the step.
type Language struct {
	// dialect has the inputs, atomics and operations that meet other threads too: all but Const, Param, Length and Address.
	dialect *Dialect
	// open prints a kernel up to its first statement, and close what follows its last. A nil close prints a brace.
	open, close func(k *kernel)
	// param returns an expression for a Param or a Length. A pointer may have any type.
	param func(k *kernel, in *ir.Instr) string
	// memories declares each kind, in a kernel's outermost block, as something that converts to a pointer.
	// $0 is the name, $1 the size and $2 a table's contents as a string. They start at multiples of ir.Align.
	memories map[ir.Space]string
	// qualifiers, such as "__global ", are for a language whose pointers have address spaces. Dynamic counts as
	// Shared. A pointer that may be in several has none.
	qualifiers map[ir.Space]string
	// vector is the type of $0 values of $T that are loaded and stored at once, with the values in an
	// array named at. If it is empty, each is accessed on its own.
	vector string
	// direct says that an input which is a plain name, such as threadIdx.x, has its exact type and needs no temporary.
	direct bool
	// short, if not empty, names a function through which each computed I16 goes.
	short string
	// loop, if not empty, is a line before each loop.
	loop string
	// unlike, if not empty, is a line that keeps a compiler from merging the sides of the If that chooses a kernel's body.
	// It should leave no instruction: one that is run for each lane of a vector would cost more than a short body.
	unlike string
}

// Options are the settings of a module.
type Options struct {
	// LineInfo gives each statement the place of its source, for profilers. Otherwise comments do, for people.
	LineInfo bool
}

// Prelude starts every module.
func (l *Language) Prelude() string { return l.dialect.Prelude }

// Module prints kernels that package lower has prepared, after the prelude.
func (l *Language) Module(kernels []*ir.Kernel, options Options) []byte {
	text := []byte(l.Prelude())
	for _, k := range kernels {
		text = append(append(text, '\n'), l.Kernel(k, options)...)
	}
	return text
}

// with returns a dialect with another prelude, and with more operations or other spellings of some.
func (d *Dialect) with(prelude string, ops map[ir.Op]string) *Dialect {
	extended := *d
	extended.Prelude, extended.ops = prelude, maps.Clone(d.ops)
	maps.Copy(extended.ops, ops)
	return &extended
}

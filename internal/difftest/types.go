package difftest

import (
	"fmt"
	"slices"

	"github.com/kiln/kiln/internal/ir"
)

type kind int

const (
	integerKind kind = iota
	floatKind
	complexKind
	boolKind
	structKind
	arrayKind
	sliceKind
	pointerKind
)

// typ is a Go type. Two are the same if their names are.
type typ struct {
	name string
	kind kind
	// scalar is the type of a number, or of its parts.
	scalar ir.Type
	elem   *typ
	length int
	fields []variable
}

func integer(name string, t ir.Type) *typ { return &typ{name: name, scalar: t} }
func sliceOf(t *typ) *typ                 { return &typ{name: "[]" + t.name, kind: sliceKind, elem: t} }
func pointerTo(t *typ) *typ               { return &typ{name: "*" + t.name, kind: pointerKind, elem: t} }

func arrayOf(n int, t *typ) *typ {
	return &typ{name: fmt.Sprintf("[%d]%s", n, t.name), kind: arrayKind, elem: t, length: n}
}

var (
	intType, uint64Type  = integer("int", ir.I64), integer("uint64", ir.U64)
	int8Type, uint8Type  = integer("int8", ir.I8), integer("uint8", ir.U8)
	int16Type, int32Type = integer("int16", ir.I16), integer("int32", ir.I32)
	uint16Type           = integer("uint16", ir.U16)
	uint32Type           = integer("uint32", ir.U32)
	float32Type          = &typ{name: "float32", kind: floatKind, scalar: ir.F32}
	float64Type          = &typ{name: "float64", kind: floatKind, scalar: ir.F64}
	complex64Type        = &typ{name: "complex64", kind: complexKind, scalar: ir.F32}
	boolType             = &typ{name: "bool", kind: boolKind}

	// The library declares these two. A record has no padding and no floats, so its bytes can be compared.
	recordType = &typ{name: "record", kind: structKind, fields: []variable{
		{name: "x", t: int32Type}, {name: "y", t: int32Type}, {name: "half", t: arrayOf(2, int16Type)}, {name: "raw", t: arrayOf(4, uint8Type)},
	}}
	mixedType = &typ{name: "mixed", kind: structKind, fields: []variable{
		{name: "tag", t: int8Type}, {name: "n", t: intType}, {name: "ok", t: boolType}, {name: "f", t: arrayOf(2, float32Type)}, {name: "z", t: complex64Type},
	}}

	integers = []*typ{
		intType, int8Type, int16Type, int32Type, integer("int64", ir.I64), integer("level", ir.I16),
		integer("uint", ir.U64), uint8Type, uint16Type, uint32Type, uint64Type,
	}
	scalars = append(slices.Clone(integers),
		float32Type, float32Type, float64Type, float64Type, complex64Type, &typ{name: "complex128", kind: complexKind, scalar: ir.F64}, boolType, boolType)
	// elements are those of buffers.
	elements = []*typ{int32Type, int32Type, uint32Type, float32Type, float32Type, float64Type, intType, uint8Type, int8Type, int16Type, recordType}
)

// size is that of an element of a buffer.
func (t *typ) size() int {
	if t == recordType {
		return 16
	}
	return int(t.scalar.Size())
}

// holds reports whether a value of type part can be reached from one of type t.
func (t *typ) holds(part *typ) bool {
	return t.name == part.name || t.elem != nil && t.elem.holds(part) ||
		slices.ContainsFunc(t.fields, func(f variable) bool { return f.t.holds(part) })
}

type variable struct {
	name string
	t    *typ
	// least is the length that a slice is sure to have.
	least int
	// fixed forbids assigning to the variable itself, and table also to its parts.
	fixed, table bool
	// unsure says that a pointer may be nil.
	unsure bool
	// buffer says that a slice is in a buffer.
	buffer bool
}

var scalarParams = []variable{
	{name: "e", t: int8Type}, {name: "x", t: float32Type}, {name: "y", t: float64Type}, {name: "q", t: uint64Type},
	{name: "p", t: int32Type}, {name: "m", t: intType, fixed: true}, {name: "n", t: intType, fixed: true},
}

func tables() []variable {
	return []variable{
		{name: "primes", t: arrayOf(8, int32Type), fixed: true, table: true},
		{name: "weights", t: arrayOf(4, float32Type), fixed: true, table: true},
	}
}

func (g *generator) scalarType() *typ {
	if t := pick(g, g.favourites...); t != recordType && g.chance(85) {
		return t
	}
	return pick(g, scalars...)
}

func (g *generator) integerType() *typ {
	if t := g.scalarType(); t.kind == integerKind {
		return t
	}
	return pick(g, integers...)
}

// valueType picks a type that holds no pointer.
func (g *generator) valueType() *typ {
	switch n := g.IntN(40); {
	case n < 5:
		return arrayOf(pick(g, 2, 3, 4, 4, 8, shortest, 40), g.scalarType())
	case n == 5:
		return arrayOf(2, pick(g, arrayOf(3, g.scalarType()), mixedType))
	case n < 9:
		return pick(g, recordType, mixedType)
	}
	return g.scalarType()
}

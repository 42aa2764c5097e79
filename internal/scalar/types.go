// Package scalar is what arrays do to one element: their types, and their functions as IR.
package scalar

import "github.com/kiln/kiln/internal/ir"

// Type is that of an array's elements.
type Type uint8

// The types.
const (
	Bool Type = iota
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float16
	BFloat16
	Float32
	Float64
)

var types = [...]struct {
	name           string
	stored, inside ir.Type
}{
	Bool: {"bool", ir.Bool, ir.Bool},
	Int8: {"int8", ir.I8, ir.I8}, Int16: {"int16", ir.I16, ir.I16}, Int32: {"int32", ir.I32, ir.I32}, Int64: {"int64", ir.I64, ir.I64},
	Uint8: {"uint8", ir.U8, ir.U8}, Uint16: {"uint16", ir.U16, ir.U16}, Uint32: {"uint32", ir.U32, ir.U32}, Uint64: {"uint64", ir.U64, ir.U64},
	Float16: {"float16", ir.U16, ir.F32}, BFloat16: {"bfloat16", ir.U16, ir.F32},
	Float32: {"float32", ir.F32, ir.F32}, Float64: {"float64", ir.F64, ir.F64},
}

func (t Type) String() string { return types[t].name }

// Size is in bytes.
func (t Type) Size() int { return int(t.Stored().Size()) }

// Stored is the form of an element in memory.
func (t Type) Stored() ir.Type { return types[t].stored }

// Computed is its form in a kernel, where the 16-bit floats are F32s that may not have been rounded yet.
func (t Type) Computed() ir.Type { return types[t].inside }

// IsFloat reports whether the type is one of the four floats.
func (t Type) IsFloat() bool { return t >= Float16 }

package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kiln/kiln/driver"
)

const addressSize = 8

// scalars are the types that can be written, under NumPy's names for them.
var scalars = []*driver.Type{
	scalar("bool", driver.Bool, 1),
	scalar("int8", driver.Int, 1), scalar("int16", driver.Int, 2), scalar("int32", driver.Int, 4), scalar("int64", driver.Int, 8),
	scalar("uint8", driver.Uint, 1), scalar("uint16", driver.Uint, 2), scalar("uint32", driver.Uint, 4), scalar("uint64", driver.Uint, 8),
	scalar("float16", driver.Float, 2), scalar("float32", driver.Float, 4), scalar("float64", driver.Float, 8),
	scalar("bfloat16", driver.BFloat16, 2), scalar("float8e4m3", driver.Float8E4M3, 1), scalar("float8e5m2", driver.Float8E5M2, 1),
}

var void = &driver.Type{Kind: driver.Void, Name: "void"}

func scalar(name string, kind driver.Kind, size int) *driver.Type {
	return &driver.Type{Kind: kind, Name: name, Size: size, Align: size}
}

// namedScalar returns nil for an unknown name.
func namedScalar(name string) *driver.Type {
	for _, s := range scalars {
		if s.Name == name {
			return s
		}
	}
	return nil
}

// scalarName returns the name among scalars of a type's encoding, or "".
func scalarName(t *driver.Type) string {
	for _, s := range scalars {
		if agrees(s, t) {
			return s.Name
		}
	}
	return ""
}

// agrees reports whether a scalar can be read as the one that a kernel wants.
func agrees(given, wanted *driver.Type) bool {
	return given.Size == wanted.Size && (given.Kind == wanted.Kind || wanted.Kind == driver.Word && isInteger(given))
}

func isInteger(t *driver.Type) bool {
	return t.Kind == driver.Int || t.Kind == driver.Uint || t.Kind == driver.Word
}

func isFloat(t *driver.Type) bool {
	return t.Kind == driver.Float || t.Kind == driver.BFloat16 || t.Kind == driver.Float8E4M3 || t.Kind == driver.Float8E5M2
}

func isReference(t *driver.Type) bool { return t.Kind == driver.Address || t.Kind == driver.Slice }

func isCompound(t *driver.Type) bool { return t.Kind == driver.Struct || t.Kind == driver.Array }

// isUntyped reports whether at most a type's size is known. PTX's types start
// with a dot, and its integers may hold anything.
func isUntyped(t *driver.Type) bool {
	return t.Kind == driver.Void || t.Kind == driver.Opaque || t.Kind == driver.Word && strings.HasPrefix(t.Name, ".")
}

// complexOf returns the type of complex numbers whose parts are floats of a size.
func complexOf(size int) *driver.Type {
	part := namedScalar(fmt.Sprint("float", 8*size))
	return &driver.Type{
		Kind: driver.Struct, Name: fmt.Sprint("complex", 16*size), Size: 2 * size, Align: size,
		Fields: []driver.Field{{Name: "real", Type: part}, {Name: "imag", Offset: size, Type: part}},
	}
}

func isComplex(t *driver.Type) bool {
	part, lanes := uniform(t)
	return lanes == 2 && part.Kind == driver.Float && part.Size >= 4 &&
		(t.Name == fmt.Sprint("complex", 8*t.Size) || len(t.Fields) == 2 && t.Fields[0].Name == "real" && t.Fields[1].Name == "imag")
}

func memberCount(t *driver.Type) int { return max(t.Len, len(t.Fields)) }

// member returns a field of a struct, or an element of an array. Its name is a suffix, such as ".x" or "[0]".
func member(t *driver.Type, i int) driver.Field {
	if t.Kind == driver.Array {
		return driver.Field{Name: fmt.Sprintf("[%d]", i), Offset: i * t.Elem.Size, Type: t.Elem}
	}
	f := t.Fields[i]
	f.Name = "." + cmp.Or(f.Name, fmt.Sprint(i))
	return f
}

// innermost returns the element of an array of any rank, or else t.
func innermost(t *driver.Type) *driver.Type {
	for t.Kind == driver.Array {
		t = t.Elem
	}
	return t
}

// uniform returns the one scalar that fills a type, and how often. For any other type, lanes is 0.
func uniform(t *driver.Type) (part *driver.Type, lanes int) {
	switch t.Kind {
	case driver.Array:
		part, lanes = uniform(t.Elem)
		return part, lanes * t.Len
	case driver.Struct:
		for _, f := range t.Fields {
			next, n := uniform(f.Type)
			if n == 0 || part != nil && (next.Kind != part.Kind || next.Size != part.Size) {
				return nil, 0
			}
			part, lanes = next, lanes+n
		}
		if lanes == 0 || lanes*part.Size != t.Size {
			return nil, 0
		}
		return part, lanes
	}
	if scalarName(t) == "" {
		return nil, 0
	}
	return t, 1
}

// describe gives a type's name in the source, and NumPy's where that differs.
func describe(t *driver.Type) string {
	name := strings.TrimPrefix(t.Name, "const ")
	switch part, lanes := uniform(t); {
	case lanes == 0 || name == scalarName(part):
		return name
	case name == fmt.Sprint("complex", 8*t.Size):
		return name
	case isComplex(t):
		return fmt.Sprintf("%s (complex%d)", name, 8*t.Size)
	case lanes == 1:
		return fmt.Sprintf("%s (%s)", name, scalarName(part))
	default:
		return fmt.Sprintf("%s (%d of %s)", name, lanes, scalarName(part))
	}
}

// Package npy reads and writes NumPy's .npy files, of versions 1 to 3.
//
// It takes arrays of bools, integers, floats and complex numbers, in either byte
// order and either axis order. An array has at most 64 axes and 256 GiB, and a file must fit in the host's memory.
package npy

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/internal/prim"
)

const (
	maxAxes = 64
	maxSize = min(256<<30, math.MaxInt)
)

// Type is an element type, under NumPy's name for it.
type Type string

// The element types.
const (
	Bool       Type = "bool"
	Int8       Type = "int8"
	Int16      Type = "int16"
	Int32      Type = "int32"
	Int64      Type = "int64"
	Uint8      Type = "uint8"
	Uint16     Type = "uint16"
	Uint32     Type = "uint32"
	Uint64     Type = "uint64"
	Float16    Type = "float16"
	Float32    Type = "float32"
	Float64    Type = "float64"
	Complex64  Type = "complex64"
	Complex128 Type = "complex128"
)

// code is how a header spells a type: a letter for its kind, and its size.
type code struct {
	kind byte
	size int
}

var codes = map[Type]code{
	Bool: {'b', 1},
	Int8: {'i', 1}, Int16: {'i', 2}, Int32: {'i', 4}, Int64: {'i', 8},
	Uint8: {'u', 1}, Uint16: {'u', 2}, Uint32: {'u', 4}, Uint64: {'u', 8},
	Float16: {'f', 2}, Float32: {'f', 4}, Float64: {'f', 8},
	Complex64: {'c', 8}, Complex128: {'c', 16},
}

func (c code) String() string { return fmt.Sprintf("%c%d", c.kind, c.size) }

// Size returns the bytes of one element, or 0 if t is none of the constants.
func (t Type) Size() int { return codes[t].size }

// Array is the content of a file.
type Array struct {
	Type Type
	// Shape has no axes for a single value.
	Shape []int
	// Data holds the elements, little-endian, with the last axis varying fastest.
	Data []byte
}

// Element is the Go form of a [Type].
type Element interface {
	bool | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 |
		gpu.Float16 | float32 | float64 | complex64 | complex128
}

func typeOf[T Element]() Type {
	if t := reflect.TypeFor[T](); t.Kind() != reflect.Struct {
		return Type(t.Name())
	}
	return Float16
}

// bytesOf views values as bytes. Every machine that Kiln runs on is little-endian.
func bytesOf[T Element](values []T) []byte {
	return prim.Reinterpret[byte](values)
}

// Of returns an array that shares the memory of values. With no shape it has one axis.
func Of[T Element](values []T, shape ...int) *Array {
	if shape == nil {
		shape = []int{len(values)}
	}
	return &Array{typeOf[T](), slices.Clone(shape), bytesOf(values)}
}

// Values returns a copy of an array's elements, which must be of type T.
func Values[T Element](a *Array) ([]T, error) {
	if err := a.check(); err != nil {
		return nil, fmt.Errorf("npy: %w", err)
	}
	if want := typeOf[T](); a.Type != want {
		return nil, fmt.Errorf("npy: the array holds %s, not %s", a.Type, want)
	}
	values := make([]T, len(a.Data)/a.Type.Size())
	copy(bytesOf(values), a.Data)
	return values, nil
}

// check reports whether the fields agree with each other.
func (a *Array) check() error {
	if a == nil {
		return errors.New("the array is nil")
	}
	size, err := dataSize(a.Type, a.Shape)
	if err == nil && size != len(a.Data) {
		return fmt.Errorf("%s of shape %v takes %d bytes, and the array has %d", a.Type, a.Shape, size, len(a.Data))
	}
	return err
}

func dataSize(t Type, shape []int) (int, error) {
	size := t.Size()
	switch {
	case size == 0:
		return 0, fmt.Errorf("unknown element type %q", t)
	case len(shape) > maxAxes:
		return 0, fmt.Errorf("the shape has %d axes, and the limit is %d", len(shape), maxAxes)
	}
	// An axis of length zero does not excuse the others, which callers may loop over.
	for _, n := range shape {
		if n < 0 {
			return 0, fmt.Errorf("the shape %v has a negative length", shape)
		}
		if n > maxSize/size {
			return 0, fmt.Errorf("%s of shape %v is past the limit of %d GiB", t, shape, maxSize>>30)
		}
		size *= max(n, 1)
	}
	if slices.Contains(shape, 0) {
		return 0, nil
	}
	return size, nil
}

package abi

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/kiln/kiln/driver"
)

// Encoder writes Go values of one type as a device's type. It is a plan, not a
// closure, so that the values do not escape to the heap.
//
// H is the header of buffers: a buffer of E is a *struct{ _ [0]*E; H }.
type Encoder[H any] struct {
	// From is the Go type, which is nil for the value nil.
	From reflect.Type
	to   *driver.Type
	form form
	// kind is that of From, where it is a scalar.
	kind  driver.Kind
	parts []part[H]
}

type form int

const (
	null form = iota
	scalar
	exact  // a scalar that has the device's type already
	single // a float64 for a float32, as a constant is
	word   // an int or an int64 for an int32
	buffer
	raw // a slice of Raw
	complexPair
	fields   // a part for each field of a Go struct
	elements // a part for each element of a Go array
	indirect // one part, for what a pointer leads to
)

type part[H any] struct {
	*Encoder[H]
	// name is that of the device's member.
	name          string
	index, offset int
}

// Frame receives encoded values.
type Frame[H any] struct {
	// Bytes must start as zeros.
	Bytes []byte
	// Buffers are those met so far. Their addresses are the caller's to write.
	Buffers []Slot[H]
}

// Slot is the place of a buffer's address in a frame.
type Slot[H any] struct {
	Header H
	Offset int
	// Pointee is the type that the kernel sees at the address.
	Pointee *driver.Type
	// Slice says that the number of such values goes after the address.
	Slice bool
}

// NewEncoder checks that values of a Go type can be passed as a device's type.
func NewEncoder[H any](from reflect.Type, to *driver.Type) (*Encoder[H], error) {
	e := &Encoder[H]{From: from, to: loosened(to)}
	header := reflect.TypeFor[H]()
	if from == reflect.TypeFor[[]Raw]() {
		e.form = raw
		return e, nil
	}
	if to.Kind == driver.Slice {
		return e, e.planSlice()
	}
	if from == nil || from == pointerType || bufferElement(from, header) != nil {
		return e, e.planAddress()
	}
	// Go puts a large value on the heap to make it an interface, but not one whose address is given.
	if from.Kind() == reflect.Pointer && isCompound(from.Elem()) && (to.Kind == driver.Struct || to.Kind == driver.Array || to.Kind == driver.Opaque) {
		inner, err := NewEncoder[H](from.Elem(), to)
		e.form, e.parts = indirect, []part[H]{{Encoder: inner}}
		return e, err
	}
	host, err := describe(from, header)
	switch {
	case to.Kind == driver.Address:
		return nil, errors.New("it takes a *kiln.Buffer, a kiln.Pointer or nil")
	case err != nil:
		return nil, err
	case to.Kind == driver.Opaque && host.Size != to.Size:
		return nil, fmt.Errorf("only its size is known, %d bytes, and %v has %d; pass a value of the exact type", to.Size, from, host.Size)
	case to.Kind == driver.Opaque, isWide(to.Kind, to.Size) && host.Size == to.Size:
		e.to = host
	}
	if e.kind = scalarKind(from); e.kind != "" {
		if e.form = scalar; e.kind == e.to.Kind && host.Size == e.to.Size && host.Size >= 4 {
			e.form = exact
		} else if e.kind == e.to.Kind && host.Size == 8 && e.to.Size == 4 {
			e.form = cmp.Or(map[driver.Kind]form{driver.Float: single, driver.Int: word}[e.kind], scalar)
		}
		if e.to.Kind == driver.Struct || e.to.Kind == driver.Array {
			return nil, errors.New("it takes a struct or an array")
		}
		return e, nil
	}
	return e, e.planParts(host)
}

func isCompound(t reflect.Type) bool { return t.Kind() == reflect.Struct || t.Kind() == reflect.Array }

func (e *Encoder[H]) planAddress() error {
	if e.to.Kind != driver.Address {
		if e.to.Size != addressSize || e.to.Kind != driver.Word && e.to.Kind != driver.Opaque {
			return errors.New("it is not a pointer")
		}
		e.to = voidPointer
	}
	switch e.From {
	case nil:
		e.form = null
	case pointerType:
		e.form, e.kind = scalar, driver.Address
	default:
		e.form = buffer
		return Matches(bufferElement(e.From, reflect.TypeFor[H]()), e.to.Elem)
	}
	return nil
}

func (e *Encoder[H]) planSlice() error {
	switch e.From {
	case nil:
		return nil
	case spanType:
		e.to = spanLayout
		return e.planParts(spanLayout)
	}
	element := bufferElement(e.From, reflect.TypeFor[H]())
	switch {
	case element == nil:
		return errors.New("it takes a *kiln.Buffer or nil; kiln.Upload makes one of a Go slice")
	case e.to.Elem.Size == 0:
		return fmt.Errorf("no buffer holds %s, which has no size", e.to.Elem.Name)
	}
	e.form = buffer
	return Matches(element, e.to.Elem)
}

// members lists the fields of a struct, or the elements of an array.
func members(t *driver.Type) []driver.Field {
	if t.Kind != driver.Array {
		return t.Fields
	}
	list := make([]driver.Field, t.Len)
	for i := range list {
		list[i] = driver.Field{Name: fmt.Sprint(i), Offset: i * t.Elem.Size, Type: t.Elem}
	}
	return list
}

func (e *Encoder[H]) planParts(host *driver.Type) error {
	if e.to.Kind != driver.Struct && e.to.Kind != driver.Array {
		return errors.New("it takes a number")
	}
	theirs := members(e.to)
	if n := max(host.Len, len(host.Fields)); n != len(theirs) {
		return fmt.Errorf("it has %d members and %v has %d", len(theirs), e.From, n)
	}
	if err := sameOrder(host, e.to); err != nil {
		return err
	}
	var member func(i int) (index int, t reflect.Type)
	switch e.From.Kind() {
	case reflect.Struct:
		named := namedFields(e.From)
		e.form, member = fields, func(i int) (int, reflect.Type) { return named[i].Index[0], named[i].Type }
	case reflect.Array:
		e.form, member = elements, func(i int) (int, reflect.Type) { return i, e.From.Elem() }
	default:
		e.form, member = complexPair, func(i int) (int, reflect.Type) { return i, reflect.TypeFor[float64]() }
	}
	for i, m := range theirs {
		index, from := member(i)
		inner, err := NewEncoder[H](from, m.Type)
		if err != nil {
			return fmt.Errorf("member %s (%s): %w", m.Name, m.Type.Name, err)
		}
		e.parts = append(e.parts, part[H]{inner, m.Name, index, m.Offset})
	}
	return nil
}

// sameOrder refuses structs that have the same field names in another order,
// since fields are paired by position.
func sameOrder(host, device *driver.Type) error {
	if host.Kind == driver.Array && device.Kind == driver.Array {
		return sameOrder(host.Elem, device.Elem)
	}
	if len(host.Fields) != len(device.Fields) {
		return nil
	}
	names := func(t *driver.Type) (list []string) {
		for _, f := range t.Fields {
			list = append(list, strings.ToLower(strings.ReplaceAll(f.Name, "_", "")))
		}
		return list
	}
	ours, theirs := names(host), names(device)
	if !slices.Equal(ours, theirs) && slices.Equal(slices.Sorted(slices.Values(ours)), slices.Sorted(slices.Values(theirs))) {
		return fmt.Errorf("the fields of %s must be in the order of %s: %s", host.Name, device.Name, strings.Join(theirs, ", "))
	}
	for i, f := range host.Fields {
		if err := sameOrder(f.Type, device.Fields[i].Type); err != nil {
			return err
		}
	}
	return nil
}

// Encode writes a value of type From at an offset of the frame.
func (e *Encoder[H]) Encode(f *Frame[H], offset int, v reflect.Value) error {
	switch e.form {
	case single:
		if x := v.Float(); math.Abs(x) <= math.MaxFloat32 {
			binary.LittleEndian.PutUint32(f.Bytes[offset:], math.Float32bits(float32(x)))
			return nil
		}
	case word:
		if n := v.Int(); n == int64(int32(n)) {
			binary.LittleEndian.PutUint32(f.Bytes[offset:], uint32(n))
			return nil
		}
	case exact:
		copyNumber(f.Bytes[offset:offset+e.to.Size], v)
		return nil
	case buffer:
		if header := (*H)(v.UnsafePointer()); header != nil {
			f.Buffers = slices.Grow(f.Buffers, 1)[:len(f.Buffers)+1]
			slot := &f.Buffers[len(f.Buffers)-1]
			slot.Header, slot.Offset, slot.Pointee, slot.Slice = *header, offset, e.to.Elem, e.to.Kind == driver.Slice
		}
		return nil
	default:
	}
	return e.encodeOther(f, offset, v)
}

// encodeOther is kept out of Encode, whose code has to share the processor's cache with a driver's.
func (e *Encoder[H]) encodeOther(f *Frame[H], offset int, v reflect.Value) error {
	switch e.form {
	case scalar, single, word:
		return convert(f.Bytes[offset:offset+e.to.Size], e.to, e.kind, v)
	case raw:
		if v.Len() != e.to.Size {
			return fmt.Errorf("it has %d bytes, and the value has %d", e.to.Size, v.Len())
		}
		copy(f.Bytes[offset:], unsafe.Slice((*byte)(v.UnsafePointer()), e.to.Size))
	case indirect:
		if v.IsNil() {
			return errors.New("the pointer is nil")
		}
		return e.parts[0].Encode(f, offset, v.Elem())
	case complexPair:
		for i, x := range [2]float64{real(v.Complex()), imag(v.Complex())} {
			p := e.parts[i]
			if err := store(f.Bytes[offset+p.offset:][:p.to.Size], p.to, number{float: x, kind: driver.Float}); err != nil {
				return fmt.Errorf("member %s: %w", p.name, err)
			}
		}
	case fields, elements:
		for _, p := range e.parts {
			var member reflect.Value
			if e.form == fields {
				member = v.Field(p.index)
			} else {
				member = v.Index(p.index)
			}
			if err := p.Encode(f, offset+p.offset, member); err != nil {
				return fmt.Errorf("member %s: %w", p.name, err)
			}
		}
	}
	return nil
}

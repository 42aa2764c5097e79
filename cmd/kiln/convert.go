package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/kiln/kiln/driver"
)

// converter gives written values their types. A path names the part of an
// argument that is at hand: it is empty, or a suffix such as ".data" or "[1].x".
type converter struct {
	random *rand.Rand
	// limit bounds the bytes of one array.
	limit int64
	// inGo says that the kernel is, so that a pointer must have a value to point to.
	inGo bool
	// place puts an array on the device, for a pointer to pointee.
	place func(path string, a *hostArray, pointee *driver.Type) (driver.Pointer, error)
}

// at says which part of an argument an error is about.
func at(path string, err error) error {
	if err == nil || path == "" {
		return err
	}
	return fmt.Errorf("at %s: %w", path, err)
}

// encode writes one value of a type to dst, which holds zeros.
func (c *converter) encode(dst []byte, t *driver.Type, v *value, path string) error {
	switch {
	case isReference(t):
		return c.encodeAddress(dst, t, v, path)
	case isUntyped(t) && t.Size == addressSize && (v.isArray() || v.form == nullForm):
		return c.encodeAddress(dst, &driver.Type{Kind: driver.Address, Elem: void}, v, path)
	case v.form == nullForm:
		return at(path, fmt.Errorf("%s is not a pointer, so it cannot be null", describe(t)))
	case v.form == numberForm && !isCompound(t):
		return at(path, parseScalar(dst, t, v.text))
	case v.form == numberForm || v.form == listForm && isCompound(t) && len(v.items) != memberCount(t):
		return at(path, fmt.Errorf("%s takes a list of %d members", describe(t), memberCount(t)))
	case v.form == listForm && isCompound(t):
		for i := range v.items {
			m := member(t, i)
			if err := c.encode(dst[m.Offset:][:m.Type.Size], m.Type, &v.items[i], path+m.Name); err != nil {
				return err
			}
		}
		return nil
	case v.form == listForm && !isUntyped(t):
		return at(path, fmt.Errorf("%s takes a number, not a list", describe(t)))
	}
	a, err := c.array(innermost(t), v, path)
	if err != nil {
		return err
	}
	if len(a.data) != t.Size {
		return at(path, fmt.Errorf("%s has %d bytes, and the value has %d", describe(t), t.Size, len(a.data)))
	}
	copy(dst, a.data)
	return nil
}

// encodeAddress writes a pointer or a slice.
func (c *converter) encodeAddress(dst []byte, t *driver.Type, v *value, path string) error {
	pointee := t.Elem
	if v.form == nullForm {
		return nil
	}
	if !v.isArray() {
		return at(path, fmt.Errorf("a %s takes a list such as [1,2,3], zeros(N), rand(N), null or a .npy file, not a number", t.Kind))
	}
	if c.inGo && pointee.Size == 0 {
		return at(path, fmt.Errorf("%s has no size, so only null can be passed", pointee.Name))
	}
	a, err := c.array(pointee, v, path)
	if err != nil {
		return err
	}
	if t.Kind == driver.Slice {
		storeBits(dst[addressSize:], uint64(len(a.data)/pointee.Size))
	} else if c.inGo && len(a.data) < pointee.Size {
		return at(path, fmt.Errorf("the value is too short for one %s", describe(pointee)))
	}
	address, err := c.place(path, a, pointee)
	storeBits(dst[:addressSize], uint64(address))
	return at(path, err)
}

// array makes values that can be read as elem.
func (c *converter) array(elem *driver.Type, v *value, path string) (a *hostArray, err error) {
	switch {
	case v.form == fileForm:
		if a, err = readArray(v.text); err == nil {
			err = withRoundingHint(a.fits(elem, v.text), a, elem, v.text)
		}
	case v.form == castForm:
		if a, err = c.cast(namedScalar(v.text), &v.items[0]); err == nil {
			err = a.fits(elem, "the value")
		}
	case isUntyped(elem) && (elem.Size == 0 || v.form != zerosForm):
		err = errors.New("the type of its elements is not known; give one, as in float32([1,2,3]) or int32(zeros(8))")
	case v.form == zerosForm || v.form == randForm:
		if a, err = c.zeros(elem, v.shape); err == nil && v.form == randForm {
			fillRandom(a.data, elem, c.random)
		}
	default:
		return c.inline(elem, v, path)
	}
	return a, at(path, err)
}

func withRoundingHint(err error, a *hostArray, wanted *driver.Type, file string) error {
	if part, lanes := uniform(wanted); err != nil && lanes > 0 && isFloat(part) && isFloat(a.elem) && !agrees(a.elem, part) {
		return fmt.Errorf("%w; to convert it, write '%s(%s)'", err, scalarName(part), file)
	}
	return err
}

// cast is array, except that a file of floats is rounded to the type.
func (c *converter) cast(to *driver.Type, v *value) (*hostArray, error) {
	if v.form != fileForm {
		return c.array(to, v, "")
	}
	a, err := readArray(v.text)
	if err != nil {
		return nil, err
	}
	if isFloat(a.elem) && isFloat(to) {
		return a, a.round(to)
	}
	return a, a.fits(to, v.text)
}

func (c *converter) zeros(elem *driver.Type, shape []int) (*hostArray, error) {
	size := int64(elem.Size)
	for _, n := range shape {
		if int64(n) > c.limit/size {
			return nil, fmt.Errorf("%s of shape %v is larger than the device's %s", describe(elem), shape, humanize.IBytes(uint64(c.limit)))
		}
		size *= int64(max(n, 1))
	}
	if slices.Contains(shape, 0) {
		size = 0
	}
	return &hostArray{elem, shape, make([]byte, size)}, nil
}

// inline converts nested lists. Vectors may also be written as one flat list of their numbers.
func (c *converter) inline(elem *driver.Type, v *value, path string) (*hostArray, error) {
	wanted := elem
	if part, lanes := uniform(elem); lanes > 0 && len(v.items) > 0 && v.items[0].form == numberForm && !isElement(v, elem) {
		elem = part
	}
	var shape []int
	for list := v; list.form == listForm && isAxis(list, elem, len(shape)); list = &list.items[0] {
		if shape = append(shape, len(list.items)); len(list.items) == 0 {
			break
		}
	}
	a, err := c.zeros(elem, shape)
	if err == nil && elem != wanted && !divides(wanted.Size/elem.Size, shape) {
		err = fmt.Errorf("%d numbers do not divide into values of %s", len(v.items), describe(wanted))
	}
	if err != nil {
		return nil, at(path, err)
	}
	return a, c.fill(a.data, elem, shape, v, path)
}

// isAxis reports whether a list at some depth holds values of elem, rather than being one.
func isAxis(list *value, elem *driver.Type, depth int) bool {
	switch {
	case isReference(elem):
		return depth == 0
	case isCompound(elem):
		return !isElement(list, elem) && (len(list.items) == 0 || list.items[0].form == listForm)
	}
	return true
}

// isElement reports whether a value has the outline of a type.
func isElement(v *value, t *driver.Type) bool {
	if v.form != listForm || isReference(t) {
		return v.form != numberForm || !isCompound(t) && !isReference(t)
	}
	if !isCompound(t) || len(v.items) != memberCount(t) {
		return false
	}
	for i := range v.items {
		if !isElement(&v.items[i], member(t, i).Type) {
			return false
		}
	}
	return true
}

func (c *converter) fill(dst []byte, elem *driver.Type, shape []int, v *value, path string) error {
	if len(shape) == 0 {
		return c.encode(dst, elem, v, path)
	}
	if v.form != listForm || len(v.items) != shape[0] {
		return at(path, fmt.Errorf("each row must be a list of %d, as the first is", shape[0]))
	}
	for i := range v.items {
		size := len(dst) / shape[0]
		if err := c.fill(dst[i*size:][:size], elem, shape[1:], &v.items[i], fmt.Sprintf("%s[%d]", path, i)); err != nil {
			return err
		}
	}
	return nil
}

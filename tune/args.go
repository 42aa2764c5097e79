package tune

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/driver"
)

// arguments relates a job's Args to the memory that they reach.
type arguments struct {
	given  []any
	arrays []*array
	// direct has, for each argument that is itself a buffer or an address, where that points.
	direct map[int]reference
}

type reference struct {
	*array
	offset, size int
}

func findArguments(job *Job, dev *kiln.Device) (*arguments, error) {
	g := &arguments{given: job.Args, direct: map[int]reference{}}
	for i, given := range job.Arrays {
		if _, err := g.add(given, dev); err != nil {
			return nil, fmt.Errorf("array %s: %w", cmp.Or(given.Name, given.Variable, fmt.Sprint(i)), err)
		}
	}
	// Buffers go first, since an address may point into one.
	for _, addresses := range []bool{false, true} {
		for i, arg := range job.Args {
			if err := g.walk(dev, i, reflect.ValueOf(arg), true, addresses); err != nil {
				return nil, fmt.Errorf("argument %d: %w", i, err)
			}
		}
	}
	// A copy can stand in for an array only if nothing else points to it.
	tables := slices.ContainsFunc(g.arrays, func(a *array) bool { return a.layout.addresses })
	for _, a := range g.arrays {
		a.inPlace = a.Variable == "" && (a.inPlace || tables || len(g.positions(a)) == 0 || slices.ContainsFunc(g.arrays, a.overlaps))
	}
	return g, nil
}

func (g *arguments) add(given Array, dev *kiln.Device) (*array, error) {
	if !isBuffer(given.Buffer) {
		return nil, errors.New("it has no Buffer")
	}
	a := &array{Array: given, user: given.Buffer.Bytes(), layout: layoutOf(cmp.Or(given.Elem, given.Buffer.Elem()))}
	a.size = a.user.Len()
	switch {
	case a.user.Device() != dev:
		return nil, errors.New("the buffer is of another device")
	case a.size%a.layout.size != 0:
		return nil, fmt.Errorf("its %d bytes are no whole number of elements of %d", a.size, a.layout.size)
	case !slices.Contains([]Role{"", Input, Output, Scratch}, a.Role):
		return nil, fmt.Errorf("the role %q is none of input, output and scratch", a.Role)
	case a.Want == nil:
	case a.Role == Scratch:
		return nil, errors.New("scratch memory is not checked, so no values can be wanted of it")
	case !isBuffer(a.Want) || a.Want.Bytes().Len() != a.size:
		return nil, fmt.Errorf("the wanted values must have its size, %d bytes", a.size)
	}
	g.arrays = append(g.arrays, a)
	return a, nil
}

func isBuffer(b Buffer) bool {
	return b != nil && b.Bytes() != nil && !reflect.ValueOf(b.Bytes()).Elem().IsZero()
}

// walk notes either the buffers or the addresses in argument i.
func (g *arguments) walk(dev *kiln.Device, i int, v reflect.Value, whole, addresses bool) (err error) {
	var r reference
	switch {
	case !v.IsValid() || v.IsZero():
	case v.Type().Implements(reflect.TypeFor[Buffer]()):
		if !addresses {
			r, err = g.locateBuffer(dev, v)
		}
	case v.Type() == reflect.TypeFor[kiln.Pointer]():
		if r = g.locate(kiln.Pointer(v.Uint()), 1); r.array == nil && addresses {
			err = errors.New("it points to memory that could not be restored between runs; list that among the Arrays")
		}
	case v.Type() == reflect.TypeFor[kiln.Span]():
		if v.FieldByName("Len").Int() > 0 {
			return g.walk(dev, i, v.FieldByName("Start"), whole, addresses)
		}
	case v.Kind() == reflect.Struct:
		for n := range v.NumField() {
			err = cmp.Or(err, g.walk(dev, i, v.Field(n), false, addresses))
		}
	case v.Kind() == reflect.Array:
		for n := range v.Len() {
			err = cmp.Or(err, g.walk(dev, i, v.Index(n), false, addresses))
		}
	}
	if r.array != nil && whole {
		g.direct[i] = r
	} else if r.array != nil {
		r.inPlace, r.Name = true, cmp.Or(r.Name, fmt.Sprint("a member of argument ", i))
	}
	return err
}

func (g *arguments) locateBuffer(dev *kiln.Device, v reflect.Value) (r reference, err error) {
	if !v.CanInterface() {
		return r, errors.New("a buffer in an unexported field could not be restored between runs; export the field")
	}
	b := v.Interface().(Buffer)
	if !isBuffer(b) || b.Bytes().Len() == 0 {
		return r, nil
	}
	if r = g.locate(b.Bytes().Pointer(), b.Bytes().Len()); r.array == nil {
		r.array, err = g.add(Array{Buffer: b}, dev)
	}
	return r, err
}

// locate finds the array that holds a range. An empty array holds its own address.
func (g *arguments) locate(start kiln.Pointer, size int) reference {
	for _, least := range []int{0, 1} {
		for _, a := range g.arrays {
			if offset := int(start - a.user.Pointer()); a.Variable == "" && offset >= 0 && offset <= max(a.size, least)-size {
				return reference{a, offset, size}
			}
		}
	}
	return reference{size: size}
}

// overlaps leaves out the values of a variable, which no kernel sees.
func (a *array) overlaps(b *array) bool {
	return a != b && b.Variable == "" &&
		a.user.Pointer() < b.user.Pointer()+kiln.Pointer(b.size) && b.user.Pointer() < a.user.Pointer()+kiln.Pointer(a.size)
}

// positions lists the arguments that point into an array.
func (g *arguments) positions(a *array) (list []int) {
	for i := range g.given {
		if g.direct[i].array == a {
			list = append(list, i)
		}
	}
	return list
}

// of returns the arguments for a kernel, with copies in place of the caller's buffers.
func (g *arguments) of(kernel *kiln.Kernel, stream *kiln.Stream) ([]any, error) {
	// Addresses are passed unchecked, so the given arguments go through a launch of no threads.
	if err := kernel.Launch(kiln.For(0).On(stream), g.given...); err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err)
	}
	args, params := slices.Clone(g.given), kernel.Params()
	for i, r := range g.direct {
		r.Name = cmp.Or(r.Name, params[i].Name, fmt.Sprint("argument ", i))
		if r.Elem != nil && r.offset == 0 && !r.layout.suits(params[i].Type.Elem) {
			return nil, fmt.Errorf("%s holds %s, and the kernel takes %s", r.Name, r.Elem.Name, params[i].Type.Name)
		}
		start := r.work.Pointer() + kiln.Pointer(r.offset)
		if span, ok := args[i].(kiln.Span); ok {
			args[i] = kiln.Span{Start: start, Len: span.Len}
		} else if t := params[i].Type; t.Kind == driver.Slice {
			args[i] = kiln.Span{Start: start, Len: r.size / t.Elem.Size}
		} else {
			args[i] = start
		}
	}
	return args, nil
}

// mayBlank reports whether an array may be an output that is safe to fill with NaNs. Anything else may
// hold an index or a lock, which would make even a right kernel fault or hang.
func (g *arguments) mayBlank(a *array, kernel *kiln.Kernel) bool {
	positions := g.positions(a)
	unread := len(positions) > 0 && !a.inPlace
	for _, i := range positions {
		pointee := kernel.Params()[i].Type.Elem
		if pointee != nil && pointee.Const {
			return false
		}
		unread = unread && pointee != nil && pointee.Unread
	}
	return a.Role == "" && a.size > 0 && (unread || a.layout.onlyFloats() && uniform(a.inputs, 0))
}

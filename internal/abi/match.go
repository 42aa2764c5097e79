package abi

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/kiln/kiln/driver"
)

// run is a row of like scalars with no gaps.
type run struct {
	kind                driver.Kind
	offset, size, count int
}

func (r run) end() int { return r.offset + r.size*r.count }

func (r run) String() string {
	return fmt.Sprintf("%d-byte %s at offset %d", r.size, r.kind, r.offset)
}

// flatten appends the scalars of a type that lies at an offset.
func flatten(runs []run, t *driver.Type, offset int) []run {
	switch t.Kind {
	case driver.Struct:
		for _, f := range t.Fields {
			runs = flatten(runs, f.Type, offset+f.Offset)
		}
		return runs
	case driver.Array:
		if r, ok := uniform(t.Elem); ok && t.Len > 0 {
			return extend(runs, run{r.kind, offset, r.size, r.count * t.Len})
		}
		for i := range t.Len {
			runs = flatten(runs, t.Elem, offset+i*t.Elem.Size)
		}
		return runs
	}
	return extend(runs, run{loosened(t).Kind, offset, t.Size, 1})
}

// loosened lets an enumeration have either sign, since not every compiler tells which it has.
func loosened(t *driver.Type) *driver.Type {
	if len(t.Values) == 0 || t.Kind != driver.Int && t.Kind != driver.Uint {
		return t
	}
	word := *t
	word.Kind = driver.Word
	return &word
}

// isWide reports whether a type is an integer of more than 64 bits, for which Go has only a struct or an array.
func isWide(kind driver.Kind, size int) bool {
	return size > 8 && (kind == driver.Int || kind == driver.Uint || kind == driver.Word)
}

func extend(runs []run, r run) []run {
	if n := len(runs) - 1; n >= 0 && runs[n].kind == r.kind && runs[n].size == r.size && runs[n].end() == r.offset {
		runs[n].count += r.count
		return runs
	}
	return append(runs, r)
}

// uniform reports whether one run fills a type.
func uniform(t *driver.Type) (run, bool) {
	if runs := flatten(nil, t, 0); len(runs) == 1 && runs[0].offset == 0 && runs[0].end() == t.Size {
		return runs[0], true
	}
	return run{}, false
}

// agrees reports whether a scalar in Go's memory can be read as one of the device's.
func agrees(host, device run) bool {
	integer := host.kind == driver.Int || host.kind == driver.Uint
	return host.size == device.size && (host.kind == device.kind || device.kind == driver.Word && integer)
}

// Raw is a byte of no type.
type Raw byte

// Matches checks that memory which holds Go values of one type can be read as
// the device's type. Scalars also match a vector or an array of themselves.
func Matches(element reflect.Type, device *driver.Type) error {
	host, err := describe(element, nil)
	if err != nil || device.Size == 0 || element == reflect.TypeFor[Raw]() {
		return err
	}
	if r, ok := uniform(device); ok && scalarKind(element) != "" {
		if r.kind == driver.Opaque && r.size == host.Size || agrees(run{kind: host.Kind, size: host.Size}, r) {
			return nil
		}
		if r.size != host.Size {
			return fmt.Errorf("its elements are %v, not %s: they have %d bytes, not %d", element, device.Name, host.Size, r.size)
		}
		return fmt.Errorf("its elements are %v, not %s", element, device.Name)
	}
	if host.Size != device.Size {
		return fmt.Errorf("%v has %d bytes and %s has %d; blank fields (_) can pad a Go struct", element, host.Size, device.Name, device.Size)
	}
	theirs := flatten(nil, device, 0)
	if slices.ContainsFunc(theirs, func(r run) bool { return r.kind == driver.Opaque || isWide(r.kind, r.size) }) {
		return nil
	}
	if err := sameOrder(host, device); err != nil {
		return err
	}
	if slices.ContainsFunc(theirs, func(r run) bool { return r.offset%r.size != 0 || device.Size%r.size != 0 }) {
		return fitsPacked(flatten(nil, host, 0), theirs, host.Name, device.Name)
	}
	return sameRuns(flatten(nil, host, 0), theirs, host.Name, device.Name)
}

// fitsPacked is sameRuns for a packed struct, whose members Go cannot all place. Bytes stand for any of them.
func fitsPacked(ours, theirs []run, host, device string) error {
	for _, r := range ours {
		for ; r.count > 0 && (r.kind != driver.Uint || r.size > 1); r.offset, r.count = r.offset+r.size, r.count-1 {
			if !slices.ContainsFunc(theirs, func(d run) bool {
				return agrees(r, d) && d.offset <= r.offset && r.offset < d.end() && (r.offset-d.offset)%d.size == 0
			}) {
				return fmt.Errorf("%s lacks the %v of %s; in a packed struct, an array of bytes can stand for any member", device, r, host)
			}
		}
	}
	return nil
}

func sameRuns(ours, theirs []run, host, device string) error {
	for len(ours) > 0 && len(theirs) > 0 {
		if ours[0].offset != theirs[0].offset || !agrees(ours[0], theirs[0]) {
			return fmt.Errorf("%s has a %v where %s has a %v", host, ours[0], device, theirs[0])
		}
		n := min(ours[0].count, theirs[0].count)
		ours, theirs = skip(ours, n), skip(theirs, n)
	}
	if len(theirs) > 0 {
		return fmt.Errorf("%s lacks the %v of %s", host, theirs[0], device)
	}
	if len(ours) > 0 {
		return fmt.Errorf("%s lacks the %v of %s", device, ours[0], host)
	}
	return nil
}

// skip drops n scalars from the first run.
func skip(runs []run, n int) []run {
	runs[0].offset += n * runs[0].size
	if runs[0].count -= n; runs[0].count == 0 {
		return runs[1:]
	}
	return runs
}

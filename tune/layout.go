package tune

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/tune/internal/compare"
)

// floats has the default relative tolerance of each type. That of the wide
// ones covers a long sum in another order, and that of the others a rounding or two.
var floats = []struct {
	kind     driver.Kind
	size     int
	format   compare.Format
	relative float64
}{
	{driver.Float, 8, compare.Float64, 1e-12},
	{driver.Float, 4, compare.Float32, 1e-4},
	{driver.Float, 2, compare.Float16, 2e-3},
	{driver.BFloat16, 2, compare.BFloat16, 1.6e-2},
	{driver.Float8E4M3, 1, compare.Float8E4M3, 0.125},
	{driver.Float8E5M2, 1, compare.Float8E5M2, 0.25},
}

// layout is the numbers in an array's elements. Padding is in none of its fields.
type layout struct {
	size      int
	fields    []field
	addresses bool
}

// field is a run of numbers of one type.
type field struct {
	compare.Rule
	name          string
	offset, count int
	signed        bool
}

func layoutOf(t *driver.Type) *layout {
	l := &layout{size: max(t.Size, 1)}
	l.add(t, "", 0, 1)
	return l
}

func (l *layout) add(t *driver.Type, name string, offset, count int) {
	switch t.Kind {
	case driver.Array:
		l.add(t.Elem, name, offset, count*t.Len)
		return
	case driver.Struct:
		for i := range count {
			for _, f := range t.Fields {
				l.add(f.Type, name+"."+f.Name, offset+i*t.Size+f.Offset, 1)
			}
		}
		return
	}
	l.addresses = l.addresses || t.Kind == driver.Address || t.Kind == driver.Slice
	f := field{Rule: compare.Rule{Size: int32(t.Size)}, name: name, offset: offset, count: count, signed: t.Kind == driver.Int}
	if t.Size < 1 || t.Size > 8 {
		f.Size, f.count, f.signed = 1, count*max(t.Size, 1), false
	}
	for _, each := range floats {
		if each.kind == t.Kind && each.size == t.Size {
			f.Format, f.Relative = each.format, each.relative
		}
	}
	if count > 0 {
		l.fields = append(l.fields, f)
	}
}

// numbers yields the place of each number in a range of whole elements, with its field.
func (l *layout) numbers(start, end int) iter.Seq2[int, *field] {
	return func(yield func(int, *field) bool) {
		for at := start; at < end; at += l.size {
			for i := range l.fields {
				f := &l.fields[i]
				for n := range f.count {
					if !yield(at+f.offset+n*int(f.Size), f) {
						return
					}
				}
			}
		}
	}
}

func (f *field) load(data []byte, at int) uint64 {
	if at+8 <= len(data) {
		return binary.LittleEndian.Uint64(data[at:]) & f.Blank()
	}
	var word [8]byte
	copy(word[:], data[at:])
	return binary.LittleEndian.Uint64(word[:]) & f.Blank()
}

func (f *field) text(bits uint64) string {
	switch unused := 64 - 8*f.Size; {
	case f.Format == compare.Float64:
		return fmt.Sprint(f.Format.Decode(bits))
	case f.Format != compare.Exact:
		return fmt.Sprint(float32(f.Format.Decode(bits)))
	case f.signed:
		return fmt.Sprint(int64(bits<<unused) >> unused)
	}
	return fmt.Sprint(bits)
}

// suits reports whether a pointee starts with the same kind of number, as float4 does for float, or has no known type.
func (l *layout) suits(pointee *driver.Type) bool {
	if pointee == nil || pointee.Kind == driver.Void || pointee.Kind == driver.Opaque {
		return true
	}
	other := layoutOf(pointee).fields
	return len(other) == 0 || len(l.fields) == 0 || other[0].Format == l.fields[0].Format && other[0].Size == l.fields[0].Size
}

func (l *layout) onlyFloats() bool {
	return !slices.ContainsFunc(l.fields, func(f field) bool { return f.Format == compare.Exact })
}

// fit sets the tolerances for a reference. A sum that cancels has an error of the size of its terms, so the
// default allows for the size of a typical value too. That is the median, which a few huge ones do not move,
// or the median of the distinct ones if that is less, which one huge value that fills most of the array does not.
func (l *layout) fit(want []byte, given *Tolerance) {
	const samples = 4096
	elements := len(want) / l.size
	for i := range l.fields {
		f := &l.fields[i]
		if given != nil {
			f.Absolute, f.Relative = given.Absolute, given.Relative
		}
		if given != nil || f.Format == compare.Exact {
			continue
		}
		var sizes []float64
		// An odd step does not stay in one column of a matrix whose width is a power of two.
		for n, step := 0, elements*f.count/samples|1; n < elements*f.count; n += step {
			x := math.Abs(f.Format.Decode(f.load(want, n/f.count*l.size+f.offset+n%f.count*int(f.Size))))
			if x > 0 && !math.IsInf(x, 0) {
				sizes = append(sizes, x)
			}
		}
		if slices.Sort(sizes); len(sizes) > 0 {
			typical := median(sizes)
			f.Absolute = f.Relative * min(typical, median(slices.Compact(sizes)))
		}
	}
}

func median(sorted []float64) float64 { return sorted[(len(sorted)-1)/2] }

// strictest returns one rule that accepts no more than the fields' own do.
func (l *layout) strictest() compare.Rule {
	exact := compare.Rule{Size: 1}
	if len(l.fields) == 0 {
		return exact
	}
	rule := l.fields[0].Rule
	for _, f := range l.fields {
		if f.Format != rule.Format || f.Format == compare.Exact || (f.offset|l.size)%int(f.Size) != 0 {
			return exact
		}
		rule.Absolute = min(rule.Absolute, f.Absolute)
	}
	return rule
}

// mismatch finds the first number that does not agree. If all do, f is nil.
func (l *layout) mismatch(got, want []byte) (at int, f *field) {
	for start, step := 0, l.size*max(4096/l.size, 1); start < len(got); start += step {
		end := min(start+step, len(got))
		if bytes.Equal(got[start:end], want[start:end]) {
			continue
		}
		for at, f := range l.numbers(start, end) {
			if !f.Agree(f.load(got, at), f.load(want, at)) {
				return at, f
			}
		}
	}
	return 0, nil
}

// place names a number, as in "[3].x".
func (l *layout) place(at int, f *field) string {
	text := fmt.Sprintf("[%d]%s", at/l.size, f.name)
	if f.count > 1 {
		text += fmt.Sprintf("[%d]", (at%l.size-f.offset)/int(f.Size))
	}
	return text
}

package npy_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln/npy"
)

// FuzzRead holds that what is read is whole, ends where the array does, and is written back as itself.
func FuzzRead(f *testing.F) {
	f.Add(dict("<f4", "(2,)"), []byte("12345678"), byte(1))
	f.Add(`{u"shape": (2L, 1, 2L), 'descr': '>c8', 'fortran_order': True}`, bytes.Repeat([]byte("abcde"), 7), byte(2))
	f.Add(dict("?", "()"), []byte{7}, byte(3))
	f.Fuzz(func(t *testing.T, header string, data []byte, version byte) {
		r := bytes.NewReader(append(start(version, header), data...))
		a, err := npy.Read(r)
		if err != nil {
			return
		}
		if len(a.Data)+r.Len() != len(data) {
			t.Errorf("%d bytes of %d are read, and %d are left", len(a.Data), len(data), r.Len())
		}
		var saved bytes.Buffer
		if _, err := a.WriteTo(&saved); err != nil {
			t.Fatal(err)
		}
		if again, err := npy.Read(&saved); err != nil || !reflect.DeepEqual(again, a) {
			t.Errorf("%v comes back as %v: %v", a, again, err)
		}
	})
}

// start is a file up to its data.
func start(version byte, header string) []byte {
	length := binary.LittleEndian.AppendUint32(nil, uint32(len(header)))
	if version == 1 {
		length = length[:2]
	}
	return slices.Concat([]byte("\x93NUMPY"), []byte{version, 0}, length, []byte(header))
}

// columnMajor returns the place of an element where the first axis varies fastest.
func columnMajor(i int, shape []int) (at int) {
	for _, n := range slices.Backward(shape) {
		at, i = at*n+i%n, i/n
	}
	return at
}

// FuzzLayouts saves an array in each version, byte order and axis order, element by element.
func FuzzLayouts(f *testing.F) {
	kinds := strings.Fields("i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16")
	for kind := range kinds {
		f.Add(uint8(kind), []byte{2, 3, 1, 4})
	}
	f.Fuzz(func(t *testing.T, kind uint8, lengths []byte) {
		descr, size, count, shape, tuple := kinds[int(kind)%len(kinds)], 0, 1, []int{}, ""
		_, _ = fmt.Sscan(descr[1:], &size)
		for _, n := range lengths[:min(len(lengths), 5)] {
			shape, count, tuple = append(shape, int(n%5)), count*int(n%5), fmt.Sprint(tuple, n%5, ",")
		}
		part := size
		if descr[0] == 'c' {
			part /= 2
		}
		want := make([]byte, count*size)
		for i := range want {
			want[i] = byte(i*7 + i>>8)
		}
		for form := range 12 {
			version, order, fortran := byte(form%3+1), "<>"[form/3%2], form >= 6
			data := make([]byte, len(want))
			for i := range count {
				at := i
				if fortran {
					at = columnMajor(i, shape)
				}
				for b := range size {
					to := b
					if order == '>' {
						to = b/part*part + part - 1 - b%part
					}
					data[at*size+to] = want[i*size+b]
				}
			}
			header := fmt.Sprintf("{'descr': '%c%s', 'fortran_order': %s, 'shape': (%s)}\n", order, descr, map[bool]string{true: "True", false: "False"}[fortran], tuple)
			if a, err := npy.Read(bytes.NewReader(append(start(version, header), data...))); err != nil || !bytes.Equal(a.Data, want) || !slices.Equal(a.Shape, shape) {
				t.Fatalf("version %d, %s: got %v, %v", version, header, a, err)
			}
		}
	})
}

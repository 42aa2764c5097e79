package array_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/kiln/kiln/array"
	"github.com/kiln/kiln/npy"
)

func TestEveryTypeIsSavedAndLoaded(t *testing.T) {
	dev, path := sharedDevice(t), filepath.Join(t.TempDir(), "a.npy")
	for each := range array.Float64 + 1 {
		succeed(t, array.From(dev, []uint8{1, 1, 0, 0, 1, 0}, 2, 3).Cast(each).Transpose().Save(path))
		if each == array.BFloat16 {
			each = array.Float32
		}
		holds(t, array.Load(dev, path), each.String()+"[3,2]", 1, 0, 1, 1, 0, 0)
	}
	succeed(t, counting(dev, 3).Sum().Save(path))
	holds(t, array.Load(dev, path), "float32[]", 3)
	succeed(t, counting(dev, 2, 0).Save(path))
	holds(t, array.Load(dev, path), "float32[2,0]")
}

func TestLoadTakesBigEndianColumns(t *testing.T) {
	dev, path := sharedDevice(t), filepath.Join(t.TempDir(), "a.npy")
	if err := array.Load(dev, path).Err(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
	header := "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 2), }"
	succeed(t, os.WriteFile(path, fmt.Appendf(nil, "\x93NUMPY\x01\x00\x76\x00%-117s\n\x00\x01\x00\x02\x01\x00\xff\xff", header), 0o600))
	holds(t, array.Load(dev, path), "int16[2,2]", 1, 256, 2, -1)
	refused(t, array.FromNPY(dev, npy.Of([]complex64{1})).Err(), "complex64")
	refused(t, array.FromNPY(dev, npy.Of([]int8{1}, 2)).Err(), "cannot take the shape [2]")
}

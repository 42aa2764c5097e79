package array

import (
	"context"
	"errors"
	"fmt"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/hostmem"
	"github.com/kiln/kiln/npy"
)

// Load returns the array in a .npy file.
func Load(at kiln.Place, path string) *Array {
	file, err := npy.ReadFile(path)
	if err != nil {
		return invalid("load", err)
	}
	return FromNPY(at, file)
}

// FromNPY returns an array that holds a copy of a file's content, which is not of complex numbers.
func FromNPY(at kiln.Place, file *npy.Array) *Array {
	if file == nil {
		return invalid("load", errors.New("the file is nil"))
	}
	t, ok := typeNamed(string(file.Type))
	if !ok {
		return invalid("load", fmt.Errorf("arrays cannot hold the type %q", file.Type))
	}
	return upload("load", at, t, file.Data, file.Shape)
}

func typeNamed(name string) (Type, bool) {
	for t := range Float64 + 1 {
		if t.String() == name {
			return t, true
		}
	}
	return 0, false
}

// NPY evaluates the array, waits for it, and returns it as the content of a .npy file.
// NumPy has no bfloat16, so that becomes float32, which is exact.
func (a *Array) NPY(ctx context.Context) (*npy.Array, error) {
	if a.Type() == BFloat16 {
		a = a.Cast(Float32)
		defer a.Close()
	}
	w := begin("save", a)
	if w.fail(checkRoom(a)); w.err != nil {
		return nil, w.end()
	}
	file := &npy.Array{Type: npy.Type(a.Type().String()), Shape: a.Shape(), Data: hostmem.Make[byte](a.Size() * a.Type().Size())}
	w.read(ctx, w.input(a), file.Data)
	if err := w.end(); err != nil {
		return nil, err
	}
	return file, nil
}

// Save writes [Array.NPY] to a file, which appears whole or not at all.
func (a *Array) Save(path string) error {
	file, err := a.NPY(context.Background())
	if err != nil {
		return err
	}
	return npy.WriteFile(path, file)
}

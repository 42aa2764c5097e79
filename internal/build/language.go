package build

import (
	"slices"

	"github.com/kiln/kiln/driver"
)

var languages = map[driver.Language]struct{ extension, kernelHint string }{
	driver.CUDA: {".cu", "A kernel is a __global__ function. A template needs its instances named, such as k<float>."},
	driver.Go: {".go", "A kernel is an exported function whose first parameter is a gpu.Thread. " +
		"A generic one needs its instances named, such as Sum[float32]."},
}

// goImage returns a copy of an image of Go kernels, with its parameters as a launch needs them.
func goImage(image driver.Image) *driver.Image {
	image.Kernels = slices.Clone(image.Kernels)
	for i := range image.Kernels {
		k := &image.Kernels[i]
		k.Params = slices.Clone(k.Params)
		for j, p := range k.Params {
			k.Params[j] = driver.Param{Name: p.Name, Type: withoutBlanks(*p.Type), Language: driver.Go}
		}
	}
	return &image
}

// withoutBlanks leaves out blank fields, which are padding in the host's structs too.
func withoutBlanks(t driver.Type) *driver.Type {
	if t.Elem != nil {
		t.Elem = withoutBlanks(*t.Elem)
	}
	var fields []driver.Field
	for _, f := range t.Fields {
		if f.Type = withoutBlanks(*f.Type); f.Name != "_" {
			fields = append(fields, f)
		}
	}
	t.Fields = fields
	return &t
}

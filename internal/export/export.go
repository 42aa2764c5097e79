// Package export writes the C that lets a program without Kiln call kernels compiled for the CPU.
package export

import (
	"errors"

	"github.com/kiln/kiln/driver"
)

// Wrap returns a function for each of the image's kernels, and a header that declares them.
// The code is C and C++, to be appended to a source that holds entry.Header and defines the
// kernels' data. The name is Job.Name.
//
// Two exports may have kernels of one name and still be linked into one program, so the source
// must define its kernels' data with __attribute__((weak)), and all else with internal linkage.
// The code reaches the data through local aliases. It includes no file, and needs only libc.
func Wrap(image *driver.Image, name string) (code, header string, err error) {
	return "", "", errors.New("kernels cannot be exported yet")
}

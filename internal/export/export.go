// Package export writes the C that lets a program without Kiln call kernels compiled for the CPU.
package export

import (
	"errors"

	"github.com/kiln/kiln/driver"
)

// Wrap returns a function for each of the image's kernels, and a header that declares them.
// The code is C and C++, to be appended to a source that holds entry.Header and defines the
// kernels' data. The name is Job.Name.
func Wrap(image *driver.Image, name string) (code, header string, err error) {
	return "", "", errors.New("kernels cannot be exported yet")
}

package gpu

import (
	"fmt"
	"strconv"
)

// Printf prints as fmt.Printf does. In a kernel the format is a constant, the values
// are numbers or bools, and the host prints the text when it next waits for the stream.
func Printf(format string, args ...any) { fmt.Printf(format, args...) }

// String prints the value as a float32. It is for the host only.
func (x Float16) String() string { return decimal(x.Float32()) }

// String prints the value as a float32. It is for the host only.
func (x BFloat16) String() string { return decimal(x.Float32()) }

// String prints the value as a float32. It is for the host only.
func (x Float8E4M3) String() string { return decimal(x.Float32()) }

// String prints the value as a float32. It is for the host only.
func (x Float8E5M2) String() string { return decimal(x.Float32()) }

func decimal(x float32) string { return strconv.FormatFloat(float64(x), 'g', -1, 32) }
